name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    name: ${{ matrix.command }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        # msan-full builds MLIR, so it runs weekly and on request.
        command: >-
          ${{ fromJSON(contains(fromJSON('["schedule", "workflow_dispatch"]'), github.event_name)
          && '["check msan-full"]'
          || '["test", "demo", "lint", "check asan", "check msan", "check tsan", "check valgrind", "check gcc"]') }}
    steps:
      - name: Install what the actions need
        run: apt-get update && apt-get install -y bzip2 ca-certificates git zstd
      - uses: actions/checkout@v4
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: matrix.command == 'lint'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - if: startsWith(matrix.command, 'check msan')
        uses: actions/cache@v4
        with:
          path: ~/.cache/deep-tile
          key: ${{ matrix.command }}-${{ hashFiles('tools/dev.d/instrumented.sh') }}
      - run: tools/dev ${{ matrix.command }}
