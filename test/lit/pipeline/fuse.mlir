// RUN: %deep-tile-opt %s --convert-elementwise-to-linalg --deep-tile-fuse --deep-tile-mark-epilogues \
// RUN:   --mlir-print-local-scope --mlir-print-debuginfo | FileCheck %s

// The plan and the location outlive the transpose, the broadcast and the loss
// of the unit dimension.
// CHECK-LABEL: func @linear
// CHECK-NOT: linalg.generic
// CHECK: linalg.fill
// CHECK-NEXT: linalg.generic {{.*}}-> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>]{{.*}} %arg1 : tensor<8x16xf32>, tensor<32x16xf32>) {{.*}}KBlock = 4
// CHECK: } -> tensor<8x32xf32> loc("layer")
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: linalg.generic {{.*}}deep_tile.epilogue
// CHECK: math.tanh
// CHECK-NEXT: arith.mulf
// CHECK-NOT: linalg.generic
func.func @linear(%x: tensor<1x8x16xf32>, %w: tensor<32x16xf32>) -> tensor<1x8x32xf32> {
  %e0 = tensor.empty() : tensor<16x32xf32>
  %turned = linalg.transpose ins(%w : tensor<32x16xf32>) outs(%e0 : tensor<16x32xf32>) permutation = [1, 0]
  %e1 = tensor.empty() : tensor<1x16x32xf32>
  %batch = linalg.broadcast ins(%turned : tensor<16x32xf32>) outs(%e1 : tensor<1x16x32xf32>) dimensions = [0]
  %zeros = arith.constant dense<0.0> : tensor<1x8x32xf32>
  %product = linalg.batch_matmul {KBlock = 4} ins(%x, %batch : tensor<1x8x16xf32>, tensor<1x16x32xf32>)
               outs(%zeros : tensor<1x8x32xf32>) -> tensor<1x8x32xf32> loc("layer")
  %gate = math.tanh %product : tensor<1x8x32xf32>
  %y = arith.mulf %gate, %product : tensor<1x8x32xf32>
  return %y : tensor<1x8x32xf32>
}

// CHECK-LABEL: func @grouped_dequantization
// CHECK: linalg.generic {{.*}} tensor<4x16x32xi4>, tensor<4x32xf32>)
// CHECK: arith.uitofp
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK-NOT: linalg.generic
func.func @grouped_dequantization(%x: tensor<8x64xf32>, %w: tensor<4x16x32xi4>, %scale: tensor<4x32xf32>,
                                  %out: tensor<8x32xf32>) -> tensor<8x32xf32> {
  %empty = tensor.empty() : tensor<4x16x32xf32>
  %scales = linalg.broadcast ins(%scale : tensor<4x32xf32>) outs(%empty : tensor<4x16x32xf32>) dimensions = [1]
  %real = arith.uitofp %w : tensor<4x16x32xi4> to tensor<4x16x32xf32>
  %scaled = arith.mulf %real, %scales : tensor<4x16x32xf32>
  %flat = tensor.collapse_shape %scaled [[0, 1], [2]] : tensor<4x16x32xf32> into tensor<64x32xf32>
  %y = linalg.matmul ins(%x, %flat : tensor<8x64xf32>, tensor<64x32xf32>) outs(%out : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}

// Neither a costly producer nor the layer before's epilogue joins a body.
// CHECK-LABEL: func @kept_apart
// CHECK: math.exp
// CHECK-NEXT: linalg.yield
// CHECK: deep_tile.epilogue
// CHECK: arith.negf
// CHECK-NEXT: linalg.yield
// CHECK: arith.mulf
func.func @kept_apart(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %powers = math.exp %x : tensor<8x8xf32>
  %first = linalg.matmul ins(%powers, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  %negated = arith.negf %first : tensor<8x8xf32>
  %y = linalg.matmul ins(%negated, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// CHECK-LABEL: func @two_results
// CHECK: %[[BOTH:.*]]:2 = linalg.generic {{.*}}deep_tile.epilogue
// CHECK: return %[[BOTH]]#0, %[[BOTH]]#1
func.func @two_results(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %product = linalg.matmul ins(%x, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  %sum = arith.addf %product, %w : tensor<8x8xf32>
  %y = math.erf %sum : tensor<8x8xf32>
  return %sum, %y : tensor<8x8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: func @transposed_result
// CHECK: %[[Y:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<4x8xf32>)
// CHECK-NOT: linalg.generic
// CHECK: return %[[Y]]
func.func @transposed_result(%x: tensor<8x2xf32>, %w: tensor<2x4xf32>) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8x4xf32>
  %product = linalg.matmul ins(%x, %w : tensor<8x2xf32>, tensor<2x4xf32>) outs(%zeros : tensor<8x4xf32>) -> tensor<8x4xf32>
  %empty = tensor.empty() : tensor<4x8xf32>
  %y = linalg.transpose ins(%product : tensor<8x4xf32>) outs(%empty : tensor<4x8xf32>) permutation = [1, 0]
  return %y : tensor<4x8xf32>
}

// Fusing a value that is read in two ways would double the body at each step.
// CHECK-LABEL: func @read_in_two_ways
// CHECK-COUNT-2: arith.addf
// CHECK-NOT: arith.addf
// CHECK: return
func.func @read_in_two_ways(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %e = tensor.empty() : tensor<8x8xf32>
  %xt = linalg.transpose ins(%x : tensor<8x8xf32>) outs(%e : tensor<8x8xf32>) permutation = [1, 0]
  %y = linalg.add ins(%x, %xt : tensor<8x8xf32>, tensor<8x8xf32>) outs(%e : tensor<8x8xf32>) -> tensor<8x8xf32>
  %yt = linalg.transpose ins(%y : tensor<8x8xf32>) outs(%e : tensor<8x8xf32>) permutation = [1, 0]
  %z = linalg.add ins(%y, %yt : tensor<8x8xf32>, tensor<8x8xf32>) outs(%e : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %z : tensor<8x8xf32>
}
