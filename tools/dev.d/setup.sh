# shellcheck shell=bash
# Installs what a command needs, and builds a CMake preset.

die() {
  echo "tools/dev: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian 12 packages that are missing. On another
# system it names them, and trusts that their equivalents are there.
need_packages() {
  if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
    echo "tools/dev: install your system's equivalents of these Debian 12 packages: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

need_toolchain() {
  need_packages cmake ninja-build g++ git python3 clang-22 lld-22 llvm-22-dev \
    llvm-22-tools libmlir-22-dev mlir-22-tools libomp-22-dev libclang-rt-22-dev \
    libgtest-dev libgmock-dev qemu-user
}

# build PRESET [TARGET]...
build() {
  local preset=$1 folder=build-$1
  shift
  need_toolchain
  [[ -f ${folder%-default}/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}

# run_tests PRESET [CTEST_OPTION]...
run_tests() {
  need_packages python3-numpy libc6-dev-arm64-cross libgcc-12-dev-arm64-cross
  build "$1"
  ctest --parallel "$(nproc)" --preset "$@"
}
