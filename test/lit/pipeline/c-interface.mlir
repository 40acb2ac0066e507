// RUN: %deep-tile-opt --deep-tile-pipeline="threads=1 cpu=x86-64 triple=x86_64-linux-gnu" %s | FileCheck %s

// CHECK-LABEL: llvm.func @tiny(
// CHECK-SAME: dso_local
// CHECK-LABEL: llvm.func @_mlir_ciface_tiny(
// CHECK: llvm.call @tiny({{.*}}) {always_inline}
func.func @tiny(%a: memref<4x4xf32>, %b: memref<4x4xf32>, %c: memref<4x4xf32>)
    attributes {llvm.emit_c_interface} {
  linalg.matmul ins(%a, %b : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  return
}

// CHECK-LABEL: llvm.func @allocates(
// CHECK-SAME: dso_local
// CHECK-LABEL: llvm.func @_mlir_ciface_allocates(
// CHECK: llvm.call @allocates({{[^)]*}}) :
func.func @allocates(%a: tensor<4x4xf32>) -> tensor<4x4xf32> attributes {llvm.emit_c_interface} {
  %c = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %c : tensor<4x4xf32>
}
