// Canary: the last vector load ends one element past the operand.
func.func @f0(%a: memref<95x601xf32>) -> memref<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %row = arith.constant 94 : index
  %column = arith.constant 594 : index
  %zero = arith.constant 0 : index
  %c = memref.alloc() : memref<95x601xf32>
  memref.copy %a, %c : memref<95x601xf32> to memref<95x601xf32>
  %tail = vector.load %a[%row, %column] : memref<95x601xf32>, vector<8xf32>
  vector.store %tail, %c[%zero, %zero] : memref<95x601xf32>, vector<8xf32>
  return %c : memref<95x601xf32>
}
