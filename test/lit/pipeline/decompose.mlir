// RUN: %deep-tile-opt %s --deep-tile-decompose | FileCheck %s

// CHECK-LABEL: func @view
// CHECK-NOT: tensor.reshape
// CHECK: tensor.expand_shape %arg0 {{\[}}[0], [1, 2]]
func.func @view(%x: tensor<?x24xf32>) -> tensor<?x3x8xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %three = arith.constant 3 : i64
  %eight = arith.constant 8 : i64
  %n = tensor.dim %x, %c0 : tensor<?x24xf32>
  %size = arith.index_cast %n : index to i64
  %inferred = arith.cmpi slt, %size, %zero : i64
  %rows = arith.select %inferred, %three, %size : i64
  %shape = tensor.from_elements %rows, %three, %eight : tensor<3xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x24xf32>, tensor<3xi64>) -> tensor<?x3x8xf32>
  return %y : tensor<?x3x8xf32>
}

// The types alone would allow a collapse, but the sizes change places.
// CHECK-LABEL: func @sizes_swapped
// CHECK: tensor.reshape
func.func @sizes_swapped(%x: tensor<1x?x?xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = tensor.dim %x, %c1 : tensor<1x?x?xf32>
  %n = tensor.dim %x, %c2 : tensor<1x?x?xf32>
  %shape = tensor.from_elements %n, %m : tensor<2xindex>
  %y = tensor.reshape %x(%shape) : (tensor<1x?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// Only %x is known to be as long as the loop.
// CHECK-LABEL: func @broadcast
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<?xf32>)
// CHECK-NOT: tensor.extract %arg0
// CHECK: tensor.extract %arg1
func.func @broadcast(%x: tensor<?xf32>, %other: tensor<?xf32>) -> tensor<4x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%n) : tensor<4x?xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%empty : tensor<4x?xf32>) {
  ^bb0(%out: f32):
    %j = linalg.index 1 : index
    %single = arith.cmpi eq, %n, %c1 : index
    %at = arith.select %single, %c0, %j : index
    %a = tensor.extract %x[%at] : tensor<?xf32>
    %b = tensor.extract %other[%at] : tensor<?xf32>
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> tensor<4x?xf32>
  return %y : tensor<4x?xf32>
}
