# shellcheck shell=bash
# Formatting and static checks, on the given files or on all that git tracks.

need_linters() {
  need_packages clang-format-22 clang-tidy-22 shellcheck
  local prefix=$cache/linters-1
  if [[ ! -x $prefix/bin/actionlint ]]; then
    command -v micromamba >/dev/null ||
      die "install micromamba, which fetches ruff, mypy and actionlint from conda-forge"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
      ruff=0.16 mypy=2.3 actionlint=1.7
  fi
  PATH=$PATH:$prefix/bin
}

# on_files REGEX COMMAND...: runs COMMAND on those of `files` that match, if any.
on_files() {
  local regex=$1 matches
  shift
  mapfile -t matches < <(printf '%s\n' "${files[@]}" | grep -E "$regex")
  ((${#matches[@]} == 0)) || "$@" "${matches[@]}" || failed+=("$1")
}

# clang-tidy reads the build's compile commands, generated and precompiled headers.
tidy() {
  build default DeepTilePrecompiled DeepTile{Passes,TransformOps}IncGen
  [[ " $*" != *' bench/'* ]] || tools/dev bench build
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p build
}

lint() {
  need_linters
  local files=("$@") failed=()
  (($#)) || mapfile -t files < <(git ls-files)
  on_files '\.(c|cpp|h)$' clang-format-22 --dry-run --Werror
  on_files '\.py$' ruff format --check --quiet
  on_files '\.py$' ruff check --quiet
  on_files '^(bench|examples|tools)/.*\.py$' mypy
  on_files '^test/.*\.sh$|(^|/)(dev|run)$' shellcheck --external-sources --check-sourced
  on_files '^\.github/workflows/' actionlint
  on_files '\.cpp$' tidy
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
}
