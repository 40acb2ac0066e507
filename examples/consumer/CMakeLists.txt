# A compiler of one's own that links DeepTile's passes in. It takes an installed
# DeepTile if there is one, and otherwise fetches DEEP_TILE_REPOSITORY.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C CXX)

set(DEEP_TILE_REPOSITORY "" CACHE STRING "The git URL of DeepTile")

include(FetchContent)
FetchContent_Declare(DeepTile
  GIT_REPOSITORY "${DEEP_TILE_REPOSITORY}"
  GIT_TAG main
  FIND_PACKAGE_ARGS 0.1 CONFIG)
FetchContent_MakeAvailable(DeepTile)

add_executable(consumer Consumer.cpp)
target_link_libraries(consumer PRIVATE DeepTile::Passes)
