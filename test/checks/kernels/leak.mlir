// Canary: blocks are never freed. There are many, since a stale pointer on the
// stack can hide one.
llvm.func @malloc(i64) -> !llvm.ptr

func.func @f0(%a: memref<95x601xf32>) -> memref<95x601xf32>
    attributes {llvm.emit_c_interface} {
  %first = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  %count = arith.constant 64 : i64
  scf.for %i = %first to %count step %step : i64 {
    %lost = llvm.call @malloc(%count) : (i64) -> !llvm.ptr
  }
  %c = memref.alloc() : memref<95x601xf32>
  memref.copy %a, %c : memref<95x601xf32> to memref<95x601xf32>
  return %c : memref<95x601xf32>
}
