// RUN: %deep-tile-opt --load-dialect-plugin=%plugin %s --transform-interpreter \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// The example schedule and then the pipeline give a threaded, vectorized kernel.
// RUN: %deep-tile-opt --load-dialect-plugin=%plugin %S/../../../examples/matmul.mlir \
// RUN:   --transform-preload-library=transform-library-paths=%S/../../../examples/schedule.mlir \
// RUN:   --transform-interpreter --deep-tile-pipeline=threads=2 | FileCheck %s --check-prefix=EXAMPLE
// EXAMPLE-DAG: llvm.call @GOMP_parallel
// EXAMPLE-DAG: llvm.intr.{{fma|fmuladd}}{{.*}}vector

// The handles reach the new loops and the tile op, and other ops stay.
// CHECK-LABEL: func @chosen
// CHECK:         scf.forall
// CHECK:           scf.for
// CHECK:             linalg.{{.*}}test.tile
// CHECK:           } {{{.*}}test.loop
// CHECK:         } {{{.*}}test.loop
// CHECK-NOT:     linalg.matmul
// CHECK:         linalg.matvec
func.func @chosen(%a: tensor<256x256xf32>, %c: tensor<256x256xf32>, %x: tensor<256xf32>)
    -> tensor<256xf32> {
  %0 = linalg.matmul {MThreads = 2} ins(%a, %a : tensor<256x256xf32>, tensor<256x256xf32>)
      outs(%c : tensor<256x256xf32>) -> tensor<256x256xf32>
  %1 = linalg.matvec ins(%0, %x : tensor<256x256xf32>, tensor<256xf32>)
      outs(%x : tensor<256xf32>) -> tensor<256xf32>
  return %1 : tensor<256xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %loops, %tiles = transform.deep_tile.contraction %op {threads = 2, fast_math = true}
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.annotate %loops "test.loop" : !transform.any_op
    transform.annotate %tiles "test.tile" : !transform.any_op
    transform.yield
  }
}

// -----

// One handle may hold a chain, with a shared fill that another handle holds,
// dynamic sizes and a single row. Every returned op must be alive.
// CHECK-LABEL: func @several
// CHECK-NOT:     linalg.matmul ins
// CHECK:         test.tile
// CHECK-NOT:     linalg.matmul ins
// CHECK:         return
func.func @several(%a: tensor<?x40xf32>, %b: tensor<40x40xf32>, %c: tensor<?x40xf32>,
                   %row: tensor<1x40xf32>) -> (tensor<?x40xf32>, tensor<1x40xf32>) {
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%c : tensor<?x40xf32>) -> tensor<?x40xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x40xf32>, tensor<40x40xf32>)
      outs(%zeros : tensor<?x40xf32>) -> tensor<?x40xf32>
  %1 = linalg.matmul ins(%0, %b : tensor<?x40xf32>, tensor<40x40xf32>)
      outs(%zeros : tensor<?x40xf32>) -> tensor<?x40xf32>
  %2 = linalg.matmul ins(%row, %b : tensor<1x40xf32>, tensor<40x40xf32>)
      outs(%row : tensor<1x40xf32>) -> tensor<1x40xf32>
  return %1, %2 : tensor<?x40xf32>, tensor<1x40xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %fill = transform.structured.match ops{["linalg.fill"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %ops = transform.structured.match ops{["linalg.matmul"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %loops, %tiles = transform.deep_tile.contraction %ops
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.annotate %fill "test.fill" : !transform.any_op
    transform.annotate %loops "test.loop" : !transform.any_op
    transform.annotate %tiles "test.tile" : !transform.any_op
    transform.yield
  }
}

// -----

func.func @not_a_contraction(%a: memref<8xf32>, %b: memref<8xf32>) {
  // expected-note @below {{this op is not one}}
  linalg.copy ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.copy"]} in %root
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{expects contractions}}
    %loops, %tiles = transform.deep_tile.contraction %op
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @bad_setting(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{threads}}
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %loops, %tiles = transform.deep_tile.contraction %op {threads = -1}
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    // expected-error @below {{has no setting "thread"}}
    %loops, %tiles = transform.deep_tile.contraction %root {thread = 2}
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
