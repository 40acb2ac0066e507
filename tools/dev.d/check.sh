# shellcheck shell=bash
# The jobs of `tools/dev check`. docs/checks.md says what each one sees.
#
# A *canary* is a planted fault from test/checks. A job runs its canaries as it
# runs the product, and fails unless it reports them.

readonly valgrind=(valgrind --quiet --error-exitcode=99 --partial-loads-ok=no --leak-check=full
  '--show-leak-kinds=definite,indirect' '--errors-for-leak-kinds=definite,indirect')

# must_report CANARY REGEX COMMAND...: COMMAND must fail, and print REGEX.
must_report() {
  local canary=$1 regex=$2 log=$work/canary.log
  shift 2
  if ("$@") &>"$log" || ! grep -qE "$regex" "$log"; then
    cat "$log"
    die "the canary '$canary' was not reported as '$regex'"
  fi
  echo "caught: $canary"
}

# run_canary_pass FAULT OPT...
run_canary_pass() {
  "${@:2}" --pass-pipeline="builtin.module(canary{fault=$1})" /dev/null
}

# compile_batch OUTPUT OPT...: runs the pipeline on the inputs of all lit tests,
# in one process, and then on each of `cases`.
compile_batch() {
  local output=$1 case status=0
  shift
  find test/lit -name '*.mlir' -print0 | sort -z |
    xargs -0 sed --separate "\$a// -----" >"$work/lit.mlir"
  # Some of these inputs are meant to be refused, which gives status 1.
  "$@" --deep-tile-pipeline --split-input-file "$work/lit.mlir" >"$output" 2>"$output.log" ||
    status=$?
  if ((status > 1)) || ! grep -q llvm.func "$output"; then
    grep -vE '^( |within split at|$)' "$output.log" | tail -n 100
    die "the pipeline ended with status $status on the lit inputs; see $output.log"
  fi
  for case in "${cases[@]}"; do
    "$@" --deep-tile-pipeline="$(<"$case.options")" "$case.mlir" >>"$output" ||
      die "the pipeline fails on $case.mlir"
  done
}

# Fails if COMMAND does, or if anything below it wrote an ASan report, even a
# process that a lit test expects to fail.
without_asan_reports() {
  local status=0
  rm -f "$work"/report.*
  ("$@") || status=$?
  if compgen -G "$work/report.*" >/dev/null; then
    cat "$work"/report.*
    return 1
  fi
  return $status
}

check_asan() {
  build asan DeepTile DeepTileCanary deep-tile-unit-tests

  # Our half of LLVM's bump allocator would poison what MLIR's half then hands out.
  local asan=(env "LD_PRELOAD=$(clang-22 -print-file-name="libclang_rt.asan-$(uname -m).so")"
    "ASAN_OPTIONS=allow_user_poisoning=0:handle_abort=1:log_path=$work/report")
  local opt=("${asan[@]}" mlir-opt-22)
  local product=("${opt[@]}" "--load-pass-plugin=$PWD/build-asan/lib/libDeepTile.so")
  local canary
  for canary in use-after-erase:heap-use-after-free leak:'detected memory leaks' \
    overflow:'signed integer overflow' assertion:ABRT; do
    must_report "${canary%:*} in a pass" "${canary#*:}" without_asan_reports run_canary_pass \
      "${canary%:*}" "${opt[@]}" --load-pass-plugin=build-asan/lib/libDeepTileCanary.so
  done
  without_asan_reports build-asan/bin/deep-tile-lit test/lit --param opt="${product[*]@Q}"
  draw_cases 100
  without_asan_reports compile_batch "$work/batch" "${product[@]}"

  kernel_canary address overrun 'READ of size 32'
  kernel_canary address leak 'Direct leak'
  run_cases address

  without_asan_reports "${asan[@]}" build-asan/bin/deep-tile-unit-tests --gtest_brief
}

check_msan() {
  draw_cases 100
  kernel_canary memory unfilled use-of-uninitialized-value
  run_cases memory

  need_msan_libcxx
  build msan deep-tile-unit-tests deep-tile-model-canary
  must_report 'an unset field in the model' use-of-uninitialized-value \
    build-msan/bin/deep-tile-model-canary
  build-msan/bin/deep-tile-unit-tests --gtest_brief
}

check_tsan() {
  draw_cases 60
  kernel_canary thread race 'data race'
  run_cases thread
  kernel_canary thread shared-scratch 'data race' test/checks/Callers.c
  run_case thread "$(fixed_case sound)" test/checks/Callers.c
}

check_valgrind() {
  need_packages valgrind
  build default DeepTileCanary
  # Valgrind cannot run AVX-512 or VNNI.
  local cpu=x86-64-v3
  [[ $(uname -m) == x86_64 ]] || cpu=cortex-a53
  draw_cases 16 --dump-cpu=$cpu
  local opt=("${valgrind[@]}" mlir-opt-22 --mlir-disable-threading)
  local canary
  for canary in use-after-erase-in-mlir:'Invalid read' uninitialized:'uninitialised value' \
    leak:'definitely lost'; do
    must_report "${canary%:*} in a pass" "${canary#*:}" run_canary_pass \
      "${canary%:*}" "${opt[@]}" --load-pass-plugin=build/lib/libDeepTileCanary.so
  done
  compile_batch "$work/batch" "${opt[@]}" --load-pass-plugin=build/lib/libDeepTile.so

  kernel_canary valgrind overrun 'Invalid read'
  kernel_canary valgrind unfilled 'uninitialised byte'
  kernel_canary valgrind leak 'definitely lost'
  run_cases valgrind
}

# same_ir PLUGIN COMMAND...: COMMAND, given an output file and an mlir-opt, must
# write the same with clang's build of PLUGIN as with g++'s.
same_ir() {
  local folder
  for folder in build build-gcc; do
    "${@:2}" "$work/$folder.mlir" mlir-opt-22 --load-pass-plugin="$folder/lib/lib$1.so"
  done
  diff --brief "$work"/build{,-gcc}.mlir
}

write_argument_order() { run_canary_pass argument-order "${@:2}" -o "$1"; }

check_gcc() {
  run_tests gcc
  build gcc DeepTileCanary
  build default DeepTileCanary
  must_report 'IR that depends on the order of arguments' differ \
    same_ir DeepTileCanary write_argument_order
  draw_cases 100
  same_ir DeepTile compile_batch
}

check_msan-full() {
  need_toolchain
  need_msan_mlir
  build msan-full deep-tile-static-opt
  local opt=(env MSAN_OPTIONS=exitcode=99 build-msan-full/bin/deep-tile-static-opt) canary
  for canary in use-after-erase-in-mlir uninitialized; do
    must_report "$canary in a pass" use-of-uninitialized-value run_canary_pass "$canary" "${opt[@]}"
  done
  draw_cases 100
  compile_batch "$work/batch" "${opt[@]}"
}

check() {
  declare -F "check_${1:-}" >/dev/null ||
    die "the jobs are asan, msan, tsan, valgrind, gcc and msan-full"
  local work=$PWD/build/checks/$1 cases
  rm -rf "$work"
  mkdir -p "$work"
  "check_$1"
  echo "check $1 passed"
}
