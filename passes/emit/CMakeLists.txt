target_sources(DeepTilePasses PRIVATE
  Access.cpp
  Cover.cpp
  EmitKernelsPass.cpp
  Evaluator.cpp
  families/Broadcast.cpp
  families/Dot.cpp
  families/SignTables.cpp
  Kernel.cpp
  Map.cpp
  MultiplyAdd.cpp
  Shuffles.cpp
  Tile.cpp)
