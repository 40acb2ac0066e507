// RUN: %deep-tile-opt %s --deep-tile-contraction-op='threads=4 cpu=haswell triple=x86_64' -o %t
// RUN: FileCheck %s --implicit-check-not=linalg.matmul --implicit-check-not=scf.forall < %t

// The output has upstream ops only, and a second run changes nothing.
// RUN: mlir-opt %t | diff - %t
// RUN: %deep-tile-opt %t --deep-tile-contraction-op=threads=4 | diff - %t

// Threads, then cache blocks along N, K and M with a packed copy of each factor,
// then register tiles. The fill runs on each tile, in the first block of K.
// CHECK-LABEL: func @blocked
// CHECK-NOT:     linalg.fill
// CHECK:         scf.execute_region no_inline
// CHECK:           scf.forall ({{[^,]*}}) = (0) to (100) step (50)
// CHECK-COUNT-2:     memref.alloc()
// CHECK:             scf.for {{.*}} to %c200{{.*}} step %c64
// CHECK:               scf.for %[[K:[^ ]*]] = {{.*}} to %c300{{.*}} step %c128
// CHECK:                 %[[FIRST:.*]] = arith.cmpi eq, %[[K]], %c0
// CHECK:                 linalg.generic {{.*}}["parallel", "parallel"]
// CHECK:                 scf.for {{.*}} to %c50{{.*}} step %c24
// CHECK:                   linalg.generic {{.*}}["parallel", "parallel"]
// CHECK:                   scf.for {{.*}} step %c2
// CHECK:                     scf.for {{.*}} step %c16
// CHECK:                       scf.execute_region no_inline
// CHECK:                         scf.if %[[FIRST]]
// CHECK-NEXT:                      linalg.fill
// CHECK:                         linalg.generic {{.*}}"reduction"{{.*}}deep_tile.tile
// CHECK:                       } {deep_tile.kernel}
// CHECK-COUNT-2:     memref.dealloc
// CHECK:         } {deep_tile.nest}
func.func @blocked(%a: memref<100x300xf32>, %b: memref<300x200xf32>, %c: memref<100x200xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<100x200xf32>)
  linalg.matmul {MThreads = 2, NThreads = 1, KThreads = 1, MBlock = 24, NBlock = 64, KBlock = 128,
                 innermostMBlock = 2, innermostNBlock = 16, vectorAxis = 2, outerBlockAxis = 2,
                 outerTileAxis = 1, packA = 2, packB = 2, packC = 1}
      ins(%a, %b : memref<100x300xf32>, memref<300x200xf32>) outs(%c : memref<100x200xf32>)
  return
}

// Pass i takes rows i, i + 32 and so on of B.
// CHECK-LABEL: func @spread
// CHECK:         scf.for {{.*}} to %c256{{.*}} step %c8
// CHECK:           memref.subview {{.*}} [16, 8] [1, 32]
// CHECK:           deep_tile.tile
func.func @spread(%a: memref<2x256xf32>, %b: memref<256x16xf32>, %c: memref<2x16xf32>) {
  linalg.matmul {spreadLoop = 4, KBlock = 8, KThreads = 1, innermostNBlock = 16, vectorAxis = 2,
                 packA = 1, packB = 1, packC = 1}
      ins(%a, %b : memref<2x256xf32>, memref<256x16xf32>) outs(%c : memref<2x16xf32>)
  return
}

// A block of B is 64 x 2 lines, and each of its eight tiles prefetches 16 of the next one's.
// CHECK-LABEL: func @ahead
// CHECK:         %[[LINES:.*]] = memref.alloc() {{.*}} memref<128xindex>
// CHECK:         memref.store {{.*}} %[[LINES]]
// CHECK:         scf.for {{.*}} to %c16{{.*}} step %c1{{(_[0-9]+)?}} {
// CHECK:           memref.load %[[LINES]]
// CHECK:           memref.prefetch
// CHECK-NEXT:    } {deep_tile.ahead}
// CHECK:         deep_tile.tile
func.func @ahead(%a: memref<16x64xf32>, %b: memref<64x256xf32>, %c: memref<16x256xf32>) {
  linalg.matmul {prefetchA = 1, prefetchB = 2, prefetchC = 1, MThreads = 1, NThreads = 1, KThreads = 1,
                 MBlock = 16, NBlock = 32, KBlock = 64, innermostMBlock = 4, innermostNBlock = 16,
                 vectorAxis = 2, packA = 1, packB = 2, packC = 1}
      ins(%a, %b : memref<16x64xf32>, memref<64x256xf32>) outs(%c : memref<16x256xf32>)
  return
}

// CHECK-LABEL: func @small
// CHECK-NOT:     memref.alloc
// CHECK:         deep_tile.tile
// CHECK-NOT:     memref.alloc
// CHECK:         return
func.func @small(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// All axes share one parallel loop, and the parts of K are added after it.
// CHECK-LABEL: func @split_k
// CHECK:         memref.alloc
// CHECK:         scf.forall ({{.*}}) = (0, 0) to (8, 300) step (4, 100)
// CHECK:           deep_tile.tile
// CHECK:           linalg.yield
// CHECK:         arith.addf
// CHECK:         memref.dealloc
func.func @split_k(%a: memref<8x300xf32>, %b: memref<300x16xf32>, %c: memref<8x16xf32>) {
  linalg.matmul {MThreads = 2, NThreads = 1, KThreads = 3, innermostMBlock = 4, vectorAxis = 2}
      ins(%a, %b : memref<8x300xf32>, memref<300x16xf32>) outs(%c : memref<8x16xf32>)
  return
}

// CHECK-LABEL: func @in_a_parallel_loop
// CHECK:         scf.forall
// CHECK:           deep_tile.tile
func.func @in_a_parallel_loop(%a: memref<512x512xf32>, %c: memref<4x512x512xf32>) {
  scf.forall (%i) in (4) {
    %part = memref.subview %c[%i, 0, 0] [1, 512, 512] [1, 1, 1]
        : memref<4x512x512xf32> to memref<512x512xf32, strided<[512, 1], offset: ?>>
    linalg.matmul ins(%a, %a : memref<512x512xf32>, memref<512x512xf32>)
        outs(%part : memref<512x512xf32, strided<[512, 1], offset: ?>>)
  }
  return
}

// A function on tensors keeps its signature and its other ops, dead ones too.
// CHECK-LABEL: func @on_tensors(
// CHECK-SAME:      tensor<9x9xf32>) -> tensor<9x9xf32>
// CHECK:         arith.negf
// CHECK:         linalg.transpose
// CHECK:         deep_tile.tile
// CHECK:         linalg.exp
func.func @on_tensors(%a: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %dead = arith.negf %a : tensor<9x9xf32>
  %t = linalg.transpose ins(%a : tensor<9x9xf32>) outs(%a : tensor<9x9xf32>) permutation = [1, 0]
  %p = linalg.matmul {MThreads = 1, NThreads = 1, KThreads = 1}
      ins(%a, %t : tensor<9x9xf32>, tensor<9x9xf32>) outs(%a : tensor<9x9xf32>) -> tensor<9x9xf32>
  %e = linalg.exp ins(%p : tensor<9x9xf32>) outs(%a : tensor<9x9xf32>) -> tensor<9x9xf32>
  return %e : tensor<9x9xf32>
}
