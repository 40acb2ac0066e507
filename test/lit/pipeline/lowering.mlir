// RUN: %deep-tile-opt %s --deep-tile-pipeline="threads=1 cpu=neoverse-v1 triple=aarch64-linux-gnu" --emit-bytecode \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s --implicit-check-not=memrefCopy --implicit-check-not=omp_

// CHECK: target triple = "aarch64
// CHECK: private constant [2048 x i8] c"

// Two layers with different weights share one kernel.
// CHECK-LABEL: define internal void @layers.body
// CHECK: call void @[[NEST:deep_tile_nest[_0-9]*]](
// CHECK: call void @[[NEST]](
memref.global "private" constant @first : memref<32x16xf32> = dense<1.0>
memref.global "private" constant @second : memref<32x16xf32> = dense<2.0>
func.func @layers(%x: memref<24x32xf32>, %y: memref<24x16xf32>) {
  %first = memref.get_global @first : memref<32x16xf32>
  %second = memref.get_global @second : memref<32x16xf32>
  linalg.matmul ins(%x, %first : memref<24x32xf32>, memref<32x16xf32>) outs(%y : memref<24x16xf32>)
  linalg.matmul ins(%x, %second : memref<24x32xf32>, memref<32x16xf32>) outs(%y : memref<24x16xf32>)
  return
}

// CHECK-LABEL: define void @strided_copy
func.func @strided_copy(%x: memref<?xf32, strided<[?]>>, %y: memref<?xf32>) {
  memref.copy %x, %y : memref<?xf32, strided<[?]>> to memref<?xf32>
  return
}

// CHECK-LABEL: define void @annotated
// CHECK: br label {{.*}} !llvm.loop
func.func @annotated(%x: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %x[%i] : memref<?xindex>
  } {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
  return
}

// CHECK: define internal void @[[NEST]]({{.*}}) #[[ATTRIBUTES:[0-9]+]]
// CHECK: attributes #[[ATTRIBUTES]] = { noinline "target-cpu"="neoverse-v1" "target-features"
