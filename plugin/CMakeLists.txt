set(LLVM_TARGET_DEFINITIONS TransformOps.td)
mlir_tablegen(TransformOps.h.inc -gen-op-decls EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
mlir_tablegen(TransformOps.cpp.inc -gen-op-defs EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(DeepTileTransformOpsIncGen)

add_library(DeepTileTransformOps STATIC TransformOps.cpp)
add_dependencies(DeepTileTransformOps DeepTileTransformOpsIncGen)
deep_tile_use_mlir(DeepTileTransformOps)
target_link_libraries(DeepTileTransformOps PUBLIC DeepTilePasses)

add_library(DeepTile MODULE BareFlags.cpp Plugin.cpp)
deep_tile_use_mlir(DeepTile)
target_link_libraries(DeepTile PRIVATE DeepTileTransformOps)
set_property(SOURCE Plugin.cpp PROPERTY
  COMPILE_DEFINITIONS DEEP_TILE_VERSION="${PROJECT_VERSION}")

# mlir-opt carries on without a plugin that it cannot load, so a missing symbol
# has to fail the link instead.
target_link_options(DeepTile PRIVATE LINKER:-z,defs)
