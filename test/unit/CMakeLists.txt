add_executable(deep-tile-unit-tests
  CostTest.cpp PlanTest.cpp PlannerTest.cpp Samples.cpp ScheduleTest.cpp)
target_link_libraries(deep-tile-unit-tests PRIVATE DeepTileModel GTest::gtest_main)
add_test(NAME unit COMMAND deep-tile-unit-tests)
