// Canary: two threads store whole vectors that overlap in one element.
func.func @f0(%a: memref<95x601xf32>) -> memref<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %zero = arith.constant 0 : index
  %c = memref.alloc() : memref<95x601xf32>
  scf.forall (%column) = (0) to (14) step (7) {
    %part = vector.load %a[%zero, %column] : memref<95x601xf32>, vector<8xf32>
    vector.store %part, %c[%zero, %column] : memref<95x601xf32>, vector<8xf32>
  }
  return %c : memref<95x601xf32>
}
