// max(x * weights + bias, 0), for any number of rows of x.
#element = affine_map<(row, column) -> (row, column)>
#column = affine_map<(row, column) -> (column)>

func.func @layer(%x: tensor<?x128xf32>, %weights: tensor<128x256xf32>,
                 %bias: tensor<256xf32>) -> tensor<?x256xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x128xf32>
  %empty = tensor.empty(%rows) : tensor<?x256xf32>
  %zeros = linalg.fill ins(%zero : f32)
      outs(%empty : tensor<?x256xf32>) -> tensor<?x256xf32>
  %product = linalg.matmul ins(%x, %weights : tensor<?x128xf32>, tensor<128x256xf32>)
      outs(%zeros : tensor<?x256xf32>) -> tensor<?x256xf32>
  %y = linalg.generic {indexing_maps = [#element, #column, #element],
                       iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<?x256xf32>, tensor<256xf32>)
      outs(%empty : tensor<?x256xf32>) {
  ^bb0(%p: f32, %b: f32, %unused: f32):
    %sum = arith.addf %p, %b : f32
    %relu = arith.maximumf %sum, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<?x256xf32>
  return %y : tensor<?x256xf32>
}
