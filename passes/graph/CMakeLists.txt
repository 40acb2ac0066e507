target_sources(DeepTilePasses PRIVATE
  Bufferize.cpp
  Deallocation.cpp
  Decompose.cpp
  ExposeCopies.cpp
  Fuse.cpp
  Graph.cpp
  MarkEpilogues.cpp
  RowGroups.cpp
  Softmax.cpp
  TileRows.cpp)
