add_library(DeepTile MODULE BareFlags.cpp Plugin.cpp)
deep_tile_use_mlir(DeepTile)
target_link_libraries(DeepTile PRIVATE DeepTilePasses)
set_property(SOURCE Plugin.cpp PROPERTY
  COMPILE_DEFINITIONS DEEP_TILE_VERSION="${PROJECT_VERSION}")

# mlir-opt carries on without a plugin that it cannot load, so a missing symbol
# has to fail the link instead.
target_link_options(DeepTile PRIVATE LINKER:-z,defs)
