target_sources(DeepTilePasses PRIVATE
  ConstantPacker.cpp
  ContractionOpPass.cpp
  Cursor.cpp
  DeepTiling.cpp
  Finisher.cpp
  Lookahead.cpp
  NestBuilder.cpp
  Product.cpp
  Scratch.cpp
  Tags.cpp
  TileOps.cpp)
