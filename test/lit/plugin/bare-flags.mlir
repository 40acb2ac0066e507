// A pass is a bare flag, with options, in its place among other flags.
// RUN: %deep-tile-opt %s --cse --deep-tile-contraction-op=threads=3 --symbol-dce \
// RUN:   --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=PASS
// PASS:      builtin.module(
// PASS-NEXT:   cse,
// PASS-NEXT:   deep-tile-contraction-op{{.*}}threads=3
// PASS-NEXT:   symbol-dce
// PASS:      deep_tile.nest

// RUN: %deep-tile-opt %s --cse --deep-tile-contraction-op -o /dev/null \
// RUN:   --mlir-print-ir-before=deep-tile-contraction-op \
// RUN:   --mlir-print-ir-after=deep-tile-contraction-op 2>&1 | FileCheck %s --check-prefix=PRINT
// PRINT:     IR Dump Before {{.*}}deep-tile-contraction-op
// PRINT-NOT: deep_tile.nest
// PRINT:     IR Dump After {{.*}}deep-tile-contraction-op
// PRINT:     deep_tile.nest

// So is the pipeline.
// RUN: %deep-tile-opt %s --cse --deep-tile-pipeline=threads=1 --symbol-dce \
// RUN:   --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER:      builtin.module(
// ORDER-NEXT:   cse,
// ORDER:        deep-tile-contraction-op{{.*}}threads=1
// ORDER:        symbol-dce{{$}}
// ORDER-NEXT: )
// ORDER:      llvm.func @product

// The bare flag and --pass-pipeline give the same IR.
// RUN: %deep-tile-opt %s --deep-tile-pipeline=threads=2 -o %t.bare
// RUN: %deep-tile-opt %s --pass-pipeline='builtin.module(deep-tile-pipeline{threads=2})' \
// RUN:   | diff - %t.bare

// Loading the plugin twice is harmless.
// RUN: %deep-tile-opt --load-pass-plugin=%plugin %s --deep-tile-pipeline=threads=2 \
// RUN:   | diff - %t.bare

// A flag's options are parsed.
// RUN: not %deep-tile-opt %s --deep-tile-pipeline=colour=red 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: no such option colour

// RUN: %deep-tile-opt --help | FileCheck %s --check-prefix=HELP
// HELP:     --deep-tile-pipeline
// HELP-NOT: deep-tile-registered-passes

func.func @product(%a: memref<8x8xf32>, %b: memref<8x8xf32>, %c: memref<8x8xf32>) {
  linalg.matmul ins(%a, %b : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}
