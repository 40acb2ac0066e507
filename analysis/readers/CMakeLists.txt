add_library(DeepTileReaders STATIC
  Body.cpp
  Constants.cpp
  Contraction.cpp
  CpuFeatures.cpp
  CpuQuota.cpp
  Decisions.cpp
  HostCaches.cpp
  LoopSpace.cpp
  Neighbours.cpp
  PinReader.cpp
  ProblemReader.cpp
  TargetReader.cpp)
deep_tile_use_mlir(DeepTileReaders)
target_link_libraries(DeepTileReaders PUBLIC DeepTileModel)
