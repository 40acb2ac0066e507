find_program(DEEP_TILE_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(DEEP_TILE_QEMU qemu-aarch64 REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(DeepTileTestSupport STATIC ${support})
deep_tile_use_mlir(DeepTileTestSupport)
target_link_libraries(DeepTileTestSupport PUBLIC DeepTileJit DeepTileReaders)
set_property(SOURCE support/Process.cpp PROPERTY COMPILE_DEFINITIONS
  DEEP_TILE_CLANG="${DEEP_TILE_CLANG}"
  DEEP_TILE_DRIVER="${CMAKE_CURRENT_SOURCE_DIR}/Driver.c"
  DEEP_TILE_OPENMP_LIBRARY="${DEEP_TILE_OPENMP_LIBRARY}"
  DEEP_TILE_QEMU="${DEEP_TILE_QEMU}")

add_executable(deep-tile-differential Differential.cpp)
target_link_libraries(deep-tile-differential PRIVATE DeepTileTestSupport)
foreach(kind contractions programs)
  add_test(NAME differential-${kind}
    COMMAND deep-tile-differential --only=${kind} --cases=200)
  # Teams as large as the plans ask for, on any machine.
  set_property(TEST differential-${kind} PROPERTY ENVIRONMENT OMP_NUM_THREADS=8)
  add_test(NAME back-ends-${kind}
    COMMAND deep-tile-differential --only=${kind} --back-ends)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *Test.cpp)
add_executable(DeepTileExecutionTests ${tests})
target_link_libraries(DeepTileExecutionTests PRIVATE
  DeepTileTestSupport GTest::gmock GTest::gtest_main)
# The tests only describe programs, so optimizing them would save no time.
target_compile_options(DeepTileExecutionTests PRIVATE -O0)
target_precompile_headers(DeepTileExecutionTests PRIVATE
  <gmock/gmock.h> <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h>
  <complex> <random>)
gtest_discover_tests(DeepTileExecutionTests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
set_property(SOURCE PipelineTest.cpp PROPERTY COMPILE_DEFINITIONS
  DEEP_TILE_GRAPHS="${CMAKE_CURRENT_SOURCE_DIR}/Graphs.mlir")
