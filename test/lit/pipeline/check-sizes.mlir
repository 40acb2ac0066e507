// RUN: %deep-tile-opt %s --deep-tile-check-sizes | FileCheck %s

// Sizes are traced to the arguments, and each pair is compared once, before any work.
// CHECK-LABEL: func @two_layers
// CHECK-COUNT-3: cf.assert
// CHECK-NOT: cf.assert
// CHECK: linalg.matmul
// CHECK-NOT: cf.assert
// CHECK: return
func.func @two_layers(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>, %y: tensor<?x8xf32>, %z: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %a = linalg.matmul ins(%x, %w : tensor<?x8xf32>, tensor<8x8xf32>) outs(%y : tensor<?x8xf32>) -> tensor<?x8xf32>
  %b = linalg.matmul ins(%x, %w : tensor<?x8xf32>, tensor<8x8xf32>) outs(%a : tensor<?x8xf32>) -> tensor<?x8xf32>
  %c = linalg.matmul ins(%b, %w : tensor<?x8xf32>, tensor<8x8xf32>) outs(%z : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

// A check on what only a branch assumes stays in that branch.
// CHECK-LABEL: func @in_a_branch
// CHECK-NOT: cf.assert
// CHECK: scf.if
// CHECK: cf.assert
func.func @in_a_branch(%x: memref<?xf32>, %y: memref<4xf32>, %go: i1) {
  scf.if %go {
    %four = memref.cast %x : memref<?xf32> to memref<4xf32>
    memref.copy %four, %y : memref<4xf32> to memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @static
// CHECK-NEXT: tensor.extract_slice
// CHECK-NEXT: return
func.func @static(%x: tensor<8xf32>) -> tensor<3xf32> {
  %y = tensor.extract_slice %x[1] [3] [2] : tensor<8xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}
