set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name DeepTile
  EXTRA_INCLUDES ${PROJECT_SOURCE_DIR} ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(DeepTilePassesIncGen)

add_library(DeepTilePasses STATIC Pipeline.cpp)
add_dependencies(DeepTilePasses DeepTilePassesIncGen)
deep_tile_use_mlir(DeepTilePasses)
target_link_libraries(DeepTilePasses PUBLIC DeepTileReaders)

# Each folder adds its sources to DeepTilePasses.
add_subdirectory(graph)
add_subdirectory(nest)
add_subdirectory(emit)
add_subdirectory(lower)
