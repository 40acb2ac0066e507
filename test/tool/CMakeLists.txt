add_executable(DeepTileJitTests BufferTest.cpp KernelTest.cpp)
target_link_libraries(DeepTileJitTests PRIVATE DeepTileJit GTest::gtest_main)
add_test(NAME jit COMMAND DeepTileJitTests)
