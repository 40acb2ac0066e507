// RUN: %deep-tile-opt %s --deep-tile-contraction-op=threads=1 --split-input-file | FileCheck %s

#id = affine_map<(i, j) -> (i, j)>

// A tagged epilogue moves into the nest, and the product that only it read is
// never stored whole.
// CHECK-LABEL: func @epilogue
// CHECK-NOT:     memref.alloc() : memref<64x64xf32>
// CHECK:         scf.execute_region
// CHECK:           deep_tile.tile
// CHECK:           math.exp
// CHECK:         } {deep_tile.nest}
// CHECK-NEXT:    return
func.func @epilogue(%a: memref<64x64xf32>, %out: memref<64x64xf32>) {
  %zero = arith.constant 0.0 : f32
  %c = memref.alloc() : memref<64x64xf32>
  linalg.fill ins(%zero : f32) outs(%c : memref<64x64xf32>)
  linalg.matmul ins(%a, %a : memref<64x64xf32>, memref<64x64xf32>) outs(%c : memref<64x64xf32>)
  linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%c : memref<64x64xf32>) outs(%out : memref<64x64xf32>) attrs = {deep_tile.epilogue} {
  ^bb0(%x: f32, %unused: f32):
    %y = math.exp %x : f32
    linalg.yield %y : f32
  }
  memref.dealloc %c : memref<64x64xf32>
  return
}

// -----

// Two ops share one packed copy of a constant, and the original goes.
// CHECK-NOT:   memref.global {{.*}} @weights :
// CHECK:       memref.global "private" constant @[[PACKED:[^ ]*]] :
// CHECK-NOT:   memref.global
// CHECK-LABEL: func @shared_constant
// CHECK-COUNT-2: memref.get_global @[[PACKED]] :
// CHECK-NOT:   memref.global
memref.global "private" constant @weights : memref<2x3xf32> = dense<[[1., 2., 3.], [4., 5., 6.]]>
func.func @shared_constant(%a: memref<5x2xf32>, %c: memref<5x3xf32>, %d: memref<5x3xf32>) {
  %w = memref.get_global @weights : memref<2x3xf32>
  linalg.matmul {packB = 4} ins(%a, %w : memref<5x2xf32>, memref<2x3xf32>) outs(%c : memref<5x3xf32>)
  linalg.matmul ins(%a, %w : memref<5x2xf32>, memref<2x3xf32>) outs(%d : memref<5x3xf32>)
  return
}

// -----

// A global that may change is not packed ahead of time.
// CHECK:       memref.global "private" @state :
// CHECK-NOT:   memref.global
// CHECK-LABEL: func @variable
// CHECK:         memref.get_global @state :
// CHECK-NOT:   memref.global
memref.global "private" @state : memref<2x3xf32> = dense<[[1., 2., 3.], [4., 5., 6.]]>
func.func @variable(%a: memref<5x2xf32>, %c: memref<5x3xf32>) {
  %w = memref.get_global @state : memref<2x3xf32>
  linalg.matmul {packB = 4} ins(%a, %w : memref<5x2xf32>, memref<2x3xf32>) outs(%c : memref<5x3xf32>)
  return
}

// -----

// Nor is a constant that is seen through a view of its bytes.
// CHECK:       memref.global "private" constant @blob :
// CHECK-NOT:   memref.global
// CHECK-LABEL: func @bytes
memref.global "private" constant @blob : memref<8xi8> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
func.func @bytes(%a: memref<5x2xi8>, %c: memref<5x2xi32>) {
  %four = arith.constant 4 : index
  %blob = memref.get_global @blob : memref<8xi8>
  %w = memref.view %blob[%four][] : memref<8xi8> to memref<2x2xi8>
  linalg.matmul {packB = 4} ins(%a, %w : memref<5x2xi8>, memref<2x2xi8>) outs(%c : memref<5x2xi32>)
  return
}
