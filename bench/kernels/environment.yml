channels: [conda-forge]
dependencies:
  - onednn=3.13.*=omp*
  - openblas=0.3.*=*openmp*
  - libxsmm=1.17 # The package of 2.0 needs a newer glibc than Debian 12's.
  # Points libgomp at LLVM's OpenMP, so that every contender shares one thread pool.
  - _openmp_mutex=*=*_llvm
  # For the reference results and the chart.
  - python=3.12
  - numpy=2
  - ml_dtypes
  - matplotlib-base
