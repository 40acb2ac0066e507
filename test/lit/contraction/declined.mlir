// A declined op stays exactly as it was, and a remark says why.
// RUN: mlir-opt %s -o %t
// RUN: %deep-tile-opt %s --deep-tile-contraction-op --remarks-filter=deep-tile \
// RUN:   --verify-diagnostics | diff - %t

#matmul = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                   affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}
!buffer = memref<8x8xf32>

func.func private @opaque(f32) -> f32

func.func @bodies(%a: !buffer, %c: !buffer) {
  // expected-remark @below {{its body is not a multiply-add}}
  linalg.generic #matmul ins(%a, %a : !buffer, !buffer) outs(%c : !buffer) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %path = arith.addf %x, %y : f32
    %shortest = arith.minimumf %sum, %path : f32
    linalg.yield %shortest : f32
  }
  // expected-remark @below {{a factor depends on the running sum}}
  linalg.generic #matmul ins(%a, %a : !buffer, !buffer) outs(%c : !buffer) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %next = math.fma %x, %sum, %sum : f32
    linalg.yield %next : f32
  }
  // expected-remark @below {{'func.call', which is not a pure scalar op}}
  linalg.generic #matmul ins(%a, %a : !buffer, !buffer) outs(%c : !buffer) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %z = func.call @opaque(%y) : (f32) -> f32
    %next = math.fma %x, %z, %sum : f32
    linalg.yield %next : f32
  }
  return
}

func.func @convolution(%image: !buffer, %filter: memref<3x3xf32>, %out: memref<6x6xf32>) {
  // expected-remark @below {{it slides a window over an operand}}
  linalg.conv_2d ins(%image, %filter : !buffer, memref<3x3xf32>) outs(%out : memref<6x6xf32>)
  return
}

func.func @in_place(%a: !buffer) {
  // expected-remark @below {{it reads the buffer that it writes}}
  linalg.matmul ins(%a, %a : !buffer, !buffer) outs(%a : !buffer)
  return
}

func.func @wide(%a: memref<8xi128>, %c: memref<i128>) {
  // expected-remark @below {{it sums in a type other than}}
  linalg.dot ins(%a, %a : memref<8xi128>, memref<8xi128>) outs(%c : memref<i128>)
  return
}

func.func @empty(%a: memref<0xf32>, %c: memref<f32>) {
  // expected-remark @below {{an extent is 0}}
  linalg.dot ins(%a, %a : memref<0xf32>, memref<0xf32>) outs(%c : memref<f32>)
  return
}

!huge = memref<281474976710657xf32>
func.func @huge(%a: !huge, %c: memref<f32>) {
  // expected-remark @below {{more than 2^48 elements}}
  linalg.dot ins(%a, %a : !huge, !huge) outs(%c : memref<f32>)
  return
}

!tiled = memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
func.func @layout(%a: !tiled, %c: memref<f32>) {
  // expected-remark @below {{an operand's layout is not strided}}
  linalg.dot ins(%a, %a : !tiled, !tiled) outs(%c : memref<f32>)
  return
}

!encoded = tensor<8xf32, "encoding">
func.func @encoding(%a: !encoded, %c: tensor<f32>) -> tensor<f32> {
  // expected-remark @below {{an operand has an encoding}}
  %0 = linalg.dot ins(%a, %a : !encoded, !encoded) outs(%c : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
