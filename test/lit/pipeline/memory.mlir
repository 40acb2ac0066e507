// RUN: %deep-tile-opt %s --deep-tile-distribute-threads=threads=4 --deep-tile-plan-memory --canonicalize | FileCheck %s

// Three megabytes are never alive together, and the small buffer leaves its loop.
// CHECK-LABEL: func @reuse
// CHECK: memref.alloc() {alignment = 64 : i64} : memref<2097152xi8>
// CHECK: cf.assert {{.*}} "out of memory
// CHECK: memref.alloca() {alignment = 64 : i64} : memref<64xi8>
// CHECK-NOT: memref.alloc
// CHECK: memref.dealloc
// CHECK-NEXT: return
func.func @reuse(%x: memref<262144xf32>, %y: memref<4xf32>, %n: index) {
  %a = memref.alloc() : memref<262144xf32>
  memref.copy %x, %a : memref<262144xf32> to memref<262144xf32>
  %b = memref.alloc() : memref<262144xf32>
  memref.copy %a, %b : memref<262144xf32> to memref<262144xf32>
  memref.dealloc %a : memref<262144xf32>
  %c = memref.alloc() : memref<262144xf32>
  memref.copy %b, %c : memref<262144xf32> to memref<262144xf32>
  memref.dealloc %b : memref<262144xf32>
  memref.dealloc %c : memref<262144xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %small = memref.alloc() : memref<4xf32>
    memref.copy %small, %y : memref<4xf32> to memref<4xf32>
    memref.dealloc %small : memref<4xf32>
  }
  return
}

// One region, no larger than the loop, with a megabyte and a gap for each thread.
// CHECK-LABEL: func @threads
// CHECK: memref.alloc() {{.*}} memref<3194880xi8>
// CHECK: llvm.call @omp_get_max_threads
// CHECK: arith.minsi %{{.*}}, %c3
// CHECK: omp.parallel num_threads
// CHECK-NOT: {{omp.parallel|memref.alloc}}
// CHECK: omp.terminator
// CHECK: memref.dealloc
func.func @threads(%x: memref<262144xf32>) {
  scf.forall (%i) in (3) {
    scf.forall (%j) in (5) {
      %scratch = memref.alloc() : memref<262144xf32>
      memref.copy %x, %scratch : memref<262144xf32> to memref<262144xf32>
      memref.dealloc %scratch : memref<262144xf32>
    }
  }
  return
}

// The branch that needs no memory calls no malloc.
// CHECK-LABEL: func @branch
// CHECK-NOT: memref.alloc
// CHECK: scf.if
// CHECK-NEXT: memref.alloc
func.func @branch(%x: memref<262144xf32>, %large: i1) {
  scf.if %large {
    %scratch = memref.alloc() : memref<262144xf32>
    memref.copy %scratch, %x : memref<262144xf32> to memref<262144xf32>
    memref.dealloc %scratch : memref<262144xf32>
  }
  return
}
