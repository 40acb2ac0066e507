add_library(DeepTileJit STATIC
  Buffer.cpp CInterface.cpp Compare.cpp ElementType.cpp Emit.cpp Kernel.cpp
  LargeConstants.cpp Module.cpp Results.cpp
  Reference.cpp Signature.cpp Text.cpp)
deep_tile_use_mlir(DeepTileJit)
target_link_libraries(DeepTileJit PUBLIC DeepTilePasses)

find_file(DEEP_TILE_OPENMP_LIBRARY NAMES libomp.so.5 libomp.so
  HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
set_property(SOURCE Kernel.cpp PROPERTY COMPILE_DEFINITIONS
  DEEP_TILE_OPENMP_LIBRARY="${DEEP_TILE_OPENMP_LIBRARY}"
  DEEP_TILE_BF16_LIBRARY="$<TARGET_FILE:mlir_float16_utils>")
