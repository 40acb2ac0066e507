// Canary: the product is added to an accumulator that was never filled.
func.func @f0(%a: memref<95x601xf32>) -> memref<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %c = memref.alloc() : memref<95x601xf32>
  %square = memref.subview %a[0, 0] [95, 95] [1, 1]
      : memref<95x601xf32> to memref<95x95xf32, strided<[601, 1]>>
  linalg.matmul ins(%square, %a : memref<95x95xf32, strided<[601, 1]>>, memref<95x601xf32>)
      outs(%c : memref<95x601xf32>)
  return %c : memref<95x601xf32>
}
