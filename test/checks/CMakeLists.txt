add_executable(deep-tile-model-canary EXCLUDE_FROM_ALL ModelCanary.cpp)
target_link_libraries(deep-tile-model-canary PRIVATE GTest::gtest_main)
if(DEEP_TILE_MODEL_ONLY)
  return()
endif()

add_library(DeepTileCanary MODULE EXCLUDE_FROM_ALL PassCanary.cpp)
deep_tile_use_mlir(DeepTileCanary)

add_executable(deep-tile-static-opt EXCLUDE_FROM_ALL StaticOpt.cpp PassCanary.cpp)
deep_tile_use_mlir(deep-tile-static-opt)
target_link_libraries(deep-tile-static-opt PRIVATE DeepTilePasses)

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh
  ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} ${LLVM_TOOLS_BINARY_DIR})
