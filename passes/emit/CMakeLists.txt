target_sources(DeepTilePasses PRIVATE
  Access.cpp
  Cover.cpp
  EmitKernelsPass.cpp
  Evaluator.cpp
  Kernel.cpp
  Map.cpp
  MultiplyAdd.cpp
  Shuffles.cpp
  SignTables.cpp
  Tile.cpp)
