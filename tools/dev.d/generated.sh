# shellcheck shell=bash
# Runs generated code under a checker: address, memory, thread or valgrind.
#
# A *case* is three files: CASE.mlir, CASE.options for the pipeline, and CASE.in
# for test/execution/Driver.c. The differential tester draws random ones.

# draw_cases COUNT [OPTION]...: writes that many contractions and whole programs, several to
# a case, and sets `cases`. DEEP_TILE_SEED draws others.
draw_cases() {
  build default DeepTile deep-tile-differential
  mkdir -p "$work/cases"
  build/bin/deep-tile-differential --seed="${DEEP_TILE_SEED:-1}" --dump="$work/cases" \
    --cases="$1" "${@:2}"
  cases=("$work"/cases/*.mlir)
  cases=("${cases[@]%.mlir}")
}

# Makes a case of test/checks/kernels/NAME.mlir, and prints its path. Each has
# one result and one argument, both 95x601xf32. It is for `cpu`, if that is set.
fixed_case() {
  cp "test/checks/kernels/$1.mlir" "$work"
  echo "threads=2 cpu=${cpu:-native}" >"$work/$1.options"
  python3 - >"$work/$1.in" <<'END'
import struct, sys
size = 95 * 601 * 4
sys.stdout.buffer.write(struct.pack("11q", 1, 1, 2, size, 2, size, 0, 95, 601, 601, 1) + bytes(size))
END
  echo "$work/$1"
}

# link_case CHECKER CASE DRIVER: builds CASE.exe. It is not optimized, since the
# optimizer may remove a faulty access that another compiler would keep.
link_case() {
  local checker=$1 case=$2 driver=$3 passes=(-passes=verify) flags=(-march=native)
  if [[ $checker != valgrind ]]; then
    # A sanitizer skips functions without its attribute.
    passes=(-passes=forceattrs "-force-attribute=sanitize_$checker")
    flags+=("-fsanitize=$checker")
  fi
  # TSan does not see accesses wider than 16 bytes.
  [[ $checker != thread ]] || passes[0]+=',function(scalarizer<load-store>)'

  mlir-opt-22 --load-pass-plugin=build/lib/libDeepTile.so \
    --deep-tile-pipeline="$(<"$case.options")" "$case.mlir" |
    mlir-translate-22 --mlir-to-llvmir | opt-22 "${passes[@]}" -o "$case.bc" &&
    clang-22 "${flags[@]}" -fopenmp -fuse-ld=lld -rdynamic -Wno-override-module \
      "$case.bc" "$driver" -lm -o "$case.exe"
}

# run_case CHECKER CASE [DRIVER]
run_case() {
  local checker=$1 case=$2 launcher=()
  link_case "$checker" "$case" "${3:-test/execution/Driver.c}" || die "cannot build $case.mlir"
  case $checker in
    # Archer tells TSan how the uninstrumented OpenMP runtime synchronizes.
    thread) launcher=(env TSAN_OPTIONS=ignore_noninstrumented_modules=1
      "OMP_TOOL_LIBRARIES=$llvm_prefix/lib/libarcher.so") ;;
    valgrind) launcher=("${valgrind[@]}") ;;
  esac
  OMP_NUM_THREADS=8 OMP_WAIT_POLICY=passive "${launcher[@]}" "$case.exe" <"$case.in" >/dev/null
}

# Runs a fixed case and the drawn ones, which must all be clean.
run_cases() {
  local case
  for case in "$(fixed_case sound)" "${cases[@]}"; do
    run_case "$1" "$case" || die "$case.mlir fails under $1"
  done
  echo "generated code: $((${#cases[@]} + 1)) modules are clean under $1"
}

# kernel_canary CHECKER NAME REPORT [DRIVER]
kernel_canary() {
  must_report "$2 in generated code" "$3" run_case "$1" "$(fixed_case "$2")" "${@:4}"
}
