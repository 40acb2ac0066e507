// Canary: one thread is fine alone, but all callers share its scratch.
memref.global "private" @scratch : memref<95x601xf32> = uninitialized

func.func @f0(%a: memref<95x601xf32>) -> memref<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %scratch = memref.get_global @scratch : memref<95x601xf32>
  %c = memref.alloc() : memref<95x601xf32>
  memref.copy %a, %scratch : memref<95x601xf32> to memref<95x601xf32>
  memref.copy %scratch, %c : memref<95x601xf32> to memref<95x601xf32>
  return %c : memref<95x601xf32>
}
