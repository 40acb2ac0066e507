// DEFINE: %{target} = cpu=haswell triple=x86_64
// DEFINE: %{more} =
// DEFINE: %{emit} = %deep-tile-opt %s --deep-tile-contraction-op="threads=1 %{target}" \
// DEFINE:   --deep-tile-emit-kernels="threads=1 %{target} %{more}"
// DEFINE: %{check} = FileCheck %s --implicit-check-not=linalg.

// RUN: %{emit} -o %t
// RUN: %{check} -DLANES=8 --check-prefixes=CHECK,FUSED,DOT -DDOT=x86.avx2.pmadd.wd < %t
// RUN: %deep-tile-opt %t --deep-tile-emit-kernels="threads=1 %{target}" | diff - %t

// REDEFINE: %{more} = expand-instructions
// RUN: %{emit} | %{check} -DLANES=8 --check-prefixes=CHECK,FUSED,PLAIN
// REDEFINE: %{more} =

// REDEFINE: %{target} = cpu=cascadelake triple=x86_64
// RUN: %{emit} | %{check} -DLANES=16 --check-prefixes=CHECK,FUSED,DOT -DDOT=x86.avx512.vpdpbusd.512

// REDEFINE: %{target} = cpu=neoverse-v1 triple=aarch64
// RUN: %{emit} | %{check} -DLANES=4 --check-prefixes=CHECK,FUSED,DOT -DDOT=aarch64.neon.s

// REDEFINE: %{target} = triple=riscv64
// RUN: %{emit} | %{check} -DLANES=4 --check-prefixes=CHECK,SEPARATE,PLAIN

// A tile op can't be emitted for a CPU that lacks its instruction.
// RUN: not %deep-tile-opt %s --deep-tile-contraction-op='cpu=haswell triple=x86_64' \
// RUN:   --deep-tile-emit-kernels=triple=riscv64 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: error: the tile op was planned for 'fma-f32', which the target lacks

// The loop along K carries the sums, and stores nothing.
// CHECK-LABEL: func @floats
// CHECK-NOT:     memref.alloc
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> (vector<[[LANES]]xf32>, vector<[[LANES]]xf32>
// CHECK-NOT:       store
// FUSED:           vector.fma {{.*}} : vector<[[LANES]]xf32>
// SEPARATE:        arith.mulf {{.*}} : vector<[[LANES]]xf32>
// CHECK-NOT:       store
// CHECK:           scf.yield
// CHECK:         vector.store
func.func @floats(%a: memref<2x256xf32>, %b: memref<256x16xf32>, %c: memref<2x16xf32>) {
  linalg.matmul {innermostMBlock = 2, innermostNBlock = 16, KBlock = 256, vectorAxis = 2,
                 packA = 1, packB = 1, packC = 1}
      ins(%a, %b : memref<2x256xf32>, memref<256x16xf32>) outs(%c : memref<2x16xf32>)
  return
}

// CHECK-LABEL: func @integers
// DOT:           llvm.call_intrinsic "llvm.[[DOT]]
// PLAIN-NOT:     llvm.call_intrinsic
// PLAIN:         arith.muli {{.*}} : vector<
// PLAIN-NOT:     llvm.call_intrinsic
func.func @integers(%a: memref<4x256xi8>, %b: memref<256x16xi8>, %c: memref<4x16xi32>) {
  linalg.matmul {vectorAxis = 2, packA = 1, packB = 1, packC = 1}
      ins(%a, %b : memref<4x256xi8>, memref<256x16xi8>) outs(%c : memref<4x16xi32>)
  return
}
