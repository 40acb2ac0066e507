target_sources(DeepTilePasses PRIVATE
  ApproximateMath.cpp
  DistributeThreads.cpp
  ExpandArithmetic.cpp
  ExposeCopies.cpp
  LegalizeRuntime.cpp
  OutlineNests.cpp
  PlanMemory.cpp
  PrepareExport.cpp)
