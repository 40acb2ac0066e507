# shellcheck shell=bash
# MSan reports falsely on memory that uninstrumented code wrote, so its jobs need
# their own libc++ and MLIR. Both are built from Debian's source, and cached.

readonly llvm_source=$cache/llvm-source
readonly msan_libcxx=$cache/msan-libcxx
readonly msan_mlir=$cache/msan-mlir

# The parts of LLVM and MLIR that the pipeline links.
readonly msan_mlir_libraries=(
  LLVM{X86,AArch64}{Desc,Info} MLIR{OptLib,DLTIDialect,MLProgramDialect,ControlFlowToSCF}
  MLIR{ArithValueBounds,TensorInferType}OpInterfaceImpl
  MLIR{ControlFlow,Linalg,Math}Transforms
  MLIR{Arith,Complex,ControlFlow,Func,Index,Math,MemRef,OpenMP,UB}ToLLVM
  MLIR{AffineToStandard,BufferizationToMemRef,ComplexToStandard,ConvertToLLVMPass}
  MLIR{MathToFuncs,MathToLibm,ReconcileUnrealizedCasts,SCFToControlFlow,VectorToLLVMPass}
)

# Those depend on some 700 files that the pipeline never calls, which are left
# out. Should it start to, the link fails.
never_called='^lib/(Analysis|AsmParser|Bitcode|Frontend|IRReader|Object|ProfileData|TextAPI)'
never_called+='|^lib/(Transforms|DebugInfo/(DWARF/CMakeFiles|[^D]))'
never_called+='|MLIR(GPU|LLVMIRTransforms|NVGPU|NVVM|Quant|Tosa)'

# Fetches through a private copy of apt's state, so the system's stays as it is.
need_llvm_source() {
  [[ -d $llvm_source ]] && return
  need_packages xz-utils
  local work=$cache/apt
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list"
    -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$work/lists"
    -o "Dir::Cache=$work" -o APT::Sandbox::User=root)
  rm -rf "$work"
  mkdir -p "$work/lists/partial" "$work/source"
  as_root apt-get update -qq
  # shellcheck disable=SC2016 # apt expands these fields.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
    sort -u >"$work/sources.list"
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" source --download-only llvm-toolchain-22)
  tar -xf "$work"/*.orig.tar.xz -C "$work/source" --strip-components=1 \
    --exclude='*/llvm/test' --exclude='*/libcxx/test' --wildcards --no-wildcards-match-slash \
    '*/'{cmake,libc,libcxx,libcxxabi,llvm,mlir,runtimes,third-party}
  mv "$work/source" "$llvm_source"
  rm -rf "$work"
}

need_msan_libcxx() {
  [[ -d $msan_libcxx ]] && return
  need_llvm_source
  local build=$msan_libcxx-build
  cmake -S "$llvm_source/runtimes" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_{C,ASM}_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
    -DCMAKE_INSTALL_PREFIX="$build/installed" -DLLVM_USE_SANITIZER=Memory \
    -DLLVM_ENABLE_RUNTIMES='libcxx;libcxxabi' -DLIBCXXABI_USE_LLVM_UNWINDER=OFF \
    -D{LIBCXX,LIBCXXABI}_ENABLE_SHARED=OFF -DLIBCXX_ENABLE_STATIC_ABI_LIBRARY=ON \
    -D{LLVM,LIBCXX,LIBCXXABI}_INCLUDE_TESTS=OFF -DLIBCXX_INCLUDE_BENCHMARKS=OFF \
    -DCMAKE_INSTALL_MESSAGE=NEVER
  cmake --build "$build" --target install
  mv "$build/installed" "$msan_libcxx"
  rm -rf "$build"
}

# Builds $msan_mlir/libAll.a. An interrupted build resumes where it stopped.
need_msan_mlir() {
  need_msan_libcxx
  cp -u cmake/PrecompileInMLIR.cmake "$cache"
  [[ -f $msan_mlir/build.ninja ]] ||
    cmake -S "$llvm_source/llvm" -B "$msan_mlir" -G Ninja --log-level=WARNING \
      -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE=-O0 \
      -DCMAKE_C_FLAGS=-fsanitize=memory \
      -DCMAKE_CXX_FLAGS="-fsanitize=memory -nostdinc++ -isystem $msan_libcxx/include/c++/v1" \
      -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=lld -stdlib=libc++ -L$msan_libcxx/lib" \
      -DCMAKE_PROJECT_LLVM_INCLUDE="$cache/PrecompileInMLIR.cmake" \
      -DLLVM_ENABLE_PROJECTS=mlir -DLLVM_TARGETS_TO_BUILD='X86;AArch64' \
      -DLLVM_ENABLE_{ASSERTIONS,RTTI,LIBCXX}=ON -DLLVM_DISABLE_ASSEMBLY_FILES=ON \
      -DLLVM_ENABLE_{WARNINGS,ZLIB,ZSTD,LIBXML2,LIBEDIT}=OFF \
      -DLLVM_INCLUDE_{TESTS,BENCHMARKS,EXAMPLES}=OFF \
      -DLLVM_NATIVE_TOOL_DIR="$llvm_prefix/bin" \
      -DLLVM_{,HEADERS_}TABLEGEN="$llvm_prefix/bin/llvm-tblgen" \
      -DMLIR_TABLEGEN="$llvm_prefix/bin/mlir-tblgen" \
      -DMLIR_LINALG_ODS_YAML_GEN="$llvm_prefix/bin/mlir-linalg-ods-yaml-gen"
  (
    cd "$msan_mlir"
    mapfile -t objects < <(ninja -t inputs "${msan_mlir_libraries[@]}" |
      grep '\.o$' | grep -vE "$never_called")
    ninja -j "$(nproc)" "${objects[@]}"
    rm -f libAll.a
    llvm-ar-22 qcsT libAll.a "${objects[@]}"
  )
}
