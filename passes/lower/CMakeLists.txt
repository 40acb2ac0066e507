target_sources(DeepTilePasses PRIVATE
  ApproximateMath.cpp
  DistributeThreads.cpp
  LegalizeRuntime.cpp
  OutlineNests.cpp
  PlanMemory.cpp
  PrepareExport.cpp)
