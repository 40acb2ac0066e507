target_sources(DeepTilePasses PRIVATE
  ApproximateMath.cpp
  CheckCpu.cpp
  DistributeThreads.cpp
  ForkThreads.cpp
  Halves.cpp
  LegalizeRuntime.cpp
  LibraryNames.cpp
  Lower.cpp
  LowerHalves.cpp
  Lowering.cpp
  OutlineNests.cpp
  Outliner.cpp
  PlanMemory.cpp
  PrepareExport.cpp
  SplitFunctions.cpp)
