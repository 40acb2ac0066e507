#!/usr/bin/env bash
# usage: install.sh SOURCE_DIR BUILD_DIR CXX LLVM_BIN_DIR
# Installs, moves the tree, and does the main job with each of its three parts.
set -euo pipefail
source_dir=$1 build_dir=$2 cxx=$3 llvm=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build_dir" --prefix installed >/dev/null
prefix="$work/moved here"
mv installed "$prefix"
if grep -rIF -e "$source_dir/" -e "$build_dir/" -e "$work/installed" "$prefix"/lib*; then
  echo "the installed package names a folder outside itself" >&2
  exit 1
fi
examples=$prefix/share/doc/DeepTile/examples

"$llvm/mlir-opt" --load-pass-plugin="$(find "$prefix" -name libDeepTile.so)" \
  --deep-tile-pipeline=threads=2 "$examples/matmul.mlir" -o plugin.mlir
"$llvm/mlir-translate" --mlir-to-llvmir plugin.mlir -o matmul.ll
"$llvm/clang" -O2 -march=native -fopenmp -Wno-override-module \
  matmul.ll "$source_dir/tools/dev.d/demo.c" -lm -o matmul
./matmul

"$prefix/bin/deep-tile" run "$examples/matmul.mlir"

cmake -S "$examples/consumer" -B consumer -G Ninja --log-level=WARNING \
  -DCMAKE_CXX_COMPILER="$cxx" -DCMAKE_PREFIX_PATH="$prefix"
cmake --build consumer
consumer/consumer "$examples/matmul.mlir" | diff --ignore-blank-lines - plugin.mlir
