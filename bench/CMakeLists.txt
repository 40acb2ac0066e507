# The timing harness: the only target that links oneDNN, OpenBLAS or libxsmm.
# bench/run installs them and sets DEEP_TILE_PEERS.

set(DEEP_TILE_PEERS "" CACHE PATH "The prefix that holds the benchmark's peers")
find_package(benchmark REQUIRED)

add_executable(deep-tile-bench EXCLUDE_FROM_ALL
  harness/Blas.cpp
  harness/Main.cpp
  harness/OneDnn.cpp
  harness/Peak.cpp)
target_include_directories(deep-tile-bench SYSTEM PRIVATE ${DEEP_TILE_PEERS}/include)
# Optimized in every build type, since the peak and the batch loops are timed.
target_compile_options(deep-tile-bench PRIVATE -O2 -march=native -ffp-contract=fast -fopenmp)
target_link_libraries(deep-tile-bench PRIVATE DeepTileJit benchmark::benchmark)
# The peers bring the OpenMP runtime that all contenders share, and need a
# newer libstdc++ than the system's.
foreach(library dnnl openblas xsmm omp stdc++)
  target_link_libraries(deep-tile-bench PRIVATE ${DEEP_TILE_PEERS}/lib/lib${library}.so)
endforeach()
