// DEFINE: %{fuse} = --convert-elementwise-to-linalg --deep-tile-decompose --deep-tile-fuse --deep-tile-mark-epilogues
// DEFINE: %{tile} = --deep-tile-tile-rows="threads=2 cpu=znver3 triple=x86_64-linux-gnu l2-cache-size=524288"
// RUN: %deep-tile-opt %s %{fuse} %{tile} --deep-tile-bufferize --cse --canonicalize | FileCheck %s

// The scores exist for one block of one head, and are divided only after the
// second product, which is computed in the result.
// CHECK-LABEL: func @attention
// CHECK: memref.alloc() {{.*}} memref<4x1024x32xf32>
// CHECK-NEXT: scf.forall ({{.*}}) = (0, 0) to (4, 1024) step (1, [[ROWS:[0-9]+]])
// CHECK: memref.alloc() {{.*}} memref<1x[[ROWS]]x1024xf32>
// CHECK-NOT: memref.alloc{{.*}}x1024xf32>
// CHECK: math.exp
// CHECK-NOT: {{arith.divf|memref.alloc.*x1024xf32}}
// CHECK: arith.mulf
// CHECK: deep_tile.epilogue
// CHECK: arith.divf
// CHECK-NOT: memref.copy
func.func @attention(%q: tensor<4x1024x32xf32>, %k: tensor<4x32x1024xf32>, %v: tensor<4x1024x32xf32>) -> tensor<4x1024x32xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x1024x1024xf32>
  %scores = linalg.batch_matmul ins(%q, %k : tensor<4x1024x32xf32>, tensor<4x32x1024xf32>)
              outs(%zeros : tensor<4x1024x1024xf32>) -> tensor<4x1024x1024xf32>
  %empty = tensor.empty() : tensor<4x1024x1024xf32>
  %weights = linalg.softmax dimension(2) ins(%scores : tensor<4x1024x1024xf32>)
               outs(%empty : tensor<4x1024x1024xf32>) -> tensor<4x1024x1024xf32>
  %start = arith.constant dense<0.0> : tensor<4x1024x32xf32>
  %y = linalg.batch_matmul ins(%weights, %v : tensor<4x1024x1024xf32>, tensor<4x1024x32xf32>)
         outs(%start : tensor<4x1024x32xf32>) -> tensor<4x1024x32xf32>
  return %y : tensor<4x1024x32xf32>
}

// CHECK-LABEL: func @chain
// CHECK: scf.forall ({{.*}}) = (0) to (128) step (64)
// CHECK: memref.alloc() {{.*}} memref<64x512xf32>
// CHECK-NOT: scf.forall
func.func @chain(%x: tensor<128x512xf32>) -> tensor<128x512xf32> {
  %w = arith.constant dense<0.5> : tensor<512x512xf32>
  %zeros = arith.constant dense<0.0> : tensor<128x512xf32>
  %first = linalg.matmul ins(%x, %w : tensor<128x512xf32>, tensor<512x512xf32>) outs(%zeros : tensor<128x512xf32>) -> tensor<128x512xf32>
  %hidden = math.tanh %first : tensor<128x512xf32>
  %y = linalg.matmul ins(%hidden, %w : tensor<128x512xf32>, tensor<512x512xf32>) outs(%zeros : tensor<128x512xf32>) -> tensor<128x512xf32>
  return %y : tensor<128x512xf32>
}

// With so few rows, each thread should read half the weights instead.
// CHECK-LABEL: func @few_rows
// CHECK-NOT: scf.forall
func.func @few_rows(%x: tensor<16x512xf32>) -> tensor<16x512xf32> {
  %w = arith.constant dense<0.5> : tensor<512x512xf32>
  %zeros = arith.constant dense<0.0> : tensor<16x512xf32>
  %first = linalg.matmul ins(%x, %w : tensor<16x512xf32>, tensor<512x512xf32>) outs(%zeros : tensor<16x512xf32>) -> tensor<16x512xf32>
  %y = linalg.matmul ins(%first, %w : tensor<16x512xf32>, tensor<512x512xf32>) outs(%zeros : tensor<16x512xf32>) -> tensor<16x512xf32>
  return %y : tensor<16x512xf32>
}
