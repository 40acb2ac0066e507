add_executable(DeepTileJitTests BufferTest.cpp HostTest.cpp KernelTest.cpp)
target_link_libraries(DeepTileJitTests PRIVATE DeepTileJit GTest::gtest_main)
add_test(NAME jit COMMAND DeepTileJitTests)

# Its own copies of the sources carry the fuzzer's instrumentation.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(tools ${PROJECT_SOURCE_DIR}/tools)
  set(fuzzing -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr
    -fno-sanitize-recover=all)
  add_executable(DeepTileNpyFuzzer NpyFuzzer.cpp ${tools}/deep-tile/Npy.cpp
    ${tools}/jit/Buffer.cpp ${tools}/jit/Compare.cpp ${tools}/jit/ElementType.cpp)
  target_compile_options(DeepTileNpyFuzzer PRIVATE ${fuzzing})
  target_link_options(DeepTileNpyFuzzer PRIVATE ${fuzzing})
  target_link_libraries(DeepTileNpyFuzzer PRIVATE LLVM)
  set(fuzzer $<TARGET_FILE:DeepTileNpyFuzzer>)
endif()

# Debian's NumPy belongs to Debian's Python, which may not be first in PATH.
find_program(DEEP_TILE_NUMPY_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME tool COMMAND ${DEEP_TILE_NUMPY_PYTHON} -B -m unittest discover
  -s ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST tool PROPERTY ENVIRONMENT
  DEEP_TILE=$<TARGET_FILE:deep-tile> NPY_FUZZER=${fuzzer}
  OPENMP_LIBRARY=${DEEP_TILE_OPENMP_LIBRARY} LLVM_BIN=${LLVM_TOOLS_BINARY_DIR})
