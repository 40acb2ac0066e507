channels: [conda-forge]
dependencies:
  - onednn=3.13.*=omp*
  - openblas=0.3.*=*openmp*
  - libxsmm=2.0
  # Points libgomp at LLVM's OpenMP, so that every contender shares one thread pool.
  - _openmp_mutex=*=*_llvm
