cmake_minimum_required(VERSION 3.25)
project(DeepTile
  VERSION 0.1.0
  DESCRIPTION "Compiles MLIR linalg contractions to fast CPU code"
  LANGUAGES C CXX)

option(DEEP_TILE_MODEL_ONLY "Build only the MLIR-free model and its unit tests" OFF)
option(DEEP_TILE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DEEP_TILE_BUILD_BENCHMARKS "Build the benchmarks, which need oneDNN" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# -fPIC is spelled out because POSITION_INDEPENDENT_CODE would give executables
# -fPIE, and they could then not share the libraries' precompiled header.
add_compile_options(-fPIC -Wall -Wextra -Wno-unused-parameter)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

if(DEEP_TILE_MODEL_ONLY)
  add_subdirectory(analysis/model)
else()
  include(cmake/UseMLIR.cmake)
  add_subdirectory(analysis)
  add_subdirectory(passes)
  add_subdirectory(plugin)
  add_subdirectory(tools)
  include(cmake/Install.cmake)
endif()

# The checks build without optimization to save time, but the planner's search
# would then take minutes under a sanitizer.
target_compile_options(DeepTileModel PRIVATE $<$<CONFIG:None>:-O1>)

if(DEEP_TILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(DEEP_TILE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
