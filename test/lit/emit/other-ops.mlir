// RUN: %deep-tile-opt %s --deep-tile-emit-kernels='threads=2 cpu=haswell triple=x86_64' \
// RUN:   | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=scf.forall

!large = memref<1024x1024xf32>

// CHECK-LABEL: func @large
// CHECK:         scf.execute_region
// CHECK:           scf.forall
// CHECK:             math.exp {{.*}} : vector<{{[0-9]+}}xf32>
// CHECK:         } {deep_tile.nest}
func.func @large(%x: !large, %y: !large) {
  linalg.exp ins(%x : !large) outs(%y : !large)
  return
}

// Too small to wake a thread for.
// CHECK-LABEL: func @transpose
// CHECK:         vector.load
// CHECK:         vector.shuffle
// CHECK:         vector.store
func.func @transpose(%x: memref<16x16xf32>, %y: memref<16x16xf32>) {
  linalg.transpose ins(%x : memref<16x16xf32>) outs(%y : memref<16x16xf32>) permutation = [1, 0]
  return
}

// CHECK-LABEL: func @sum
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> (vector<
// CHECK:           arith.addf {{.*}} : vector<
func.func @sum(%x: memref<1000xf32>, %y: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<1000xf32>) outs(%y : memref<f32>) dimensions = [0]
  return
}

// CHECK-LABEL: func @in_a_parallel_loop
// CHECK:         scf.forall
// CHECK:           math.exp {{.*}} : vector<
func.func @in_a_parallel_loop(%x: !large, %y: !large) {
  scf.forall (%i) in (1) {
    linalg.exp ins(%x : !large) outs(%y : !large)
  }
  return
}

// CHECK-LABEL: func @on_tensors
// CHECK-NEXT:    linalg.exp
func.func @on_tensors(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.exp ins(%x : tensor<64xf32>) outs(%x : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
