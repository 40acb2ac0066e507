target_sources(DeepTilePasses PRIVATE
  ApproximateMath.cpp
  DistributeThreads.cpp
  ExpandArithmetic.cpp
  LegalizeRuntime.cpp
  Lowering.cpp
  OutlineNests.cpp
  PlanMemory.cpp
  PrepareExport.cpp)
