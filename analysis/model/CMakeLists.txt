add_library(DeepTileModel STATIC
  Cost.cpp
  Footprints.cpp
  Instruction.cpp
  KernelCost.cpp
  Plan.cpp
  Planner.cpp
  PlanSpace.cpp
  Prefetch.cpp
  Problem.cpp
  RegisterTile.cpp
  Schedule.cpp
  Seeds.cpp
  Target.cpp
  Traffic.cpp
  Variants.cpp)
