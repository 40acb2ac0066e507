add_executable(deep-tile
  Arguments.cpp CNames.cpp Check.cpp Compile.cpp Explain.cpp Failure.cpp
  Files.cpp Main.cpp Npy.cpp Outputs.cpp Picture.cpp Run.cpp
  Shapes.cpp Survey.cpp Timing.cpp Tune.cpp Wording.cpp)
deep_tile_use_mlir(deep-tile)
target_link_libraries(deep-tile PRIVATE DeepTileJit)
set_source_files_properties(Main.cpp PROPERTIES COMPILE_DEFINITIONS
  DEEP_TILE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(Compile.cpp PROPERTIES COMPILE_DEFINITIONS
  DEEP_TILE_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang")
