// (A * A^T) * A, with no fault: split K, packing, tails and a temporary.
func.func @f0(%a: tensor<95x601xf32>) -> tensor<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %gramZeros = arith.constant dense<0.0> : tensor<95x95xf32>
  %gram = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                       affine_map<(m, n, k) -> (n, k)>,
                       affine_map<(m, n, k) -> (m, n)>]
      {KThreads = 2}
      ins(%a, %a : tensor<95x601xf32>, tensor<95x601xf32>)
      outs(%gramZeros : tensor<95x95xf32>) -> tensor<95x95xf32>
  %zeros = arith.constant dense<0.0> : tensor<95x601xf32>
  %c = linalg.matmul {MThreads = 2}
      ins(%gram, %a : tensor<95x95xf32>, tensor<95x601xf32>)
      outs(%zeros : tensor<95x601xf32>) -> tensor<95x601xf32>
  return %c : tensor<95x601xf32>
}
