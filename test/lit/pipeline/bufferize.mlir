// RUN: %deep-tile-opt %s --convert-elementwise-to-linalg --deep-tile-mark-epilogues --deep-tile-bufferize \
// RUN:   --cse --canonicalize | FileCheck %s

// The factor is freed only once the epilogue is done.
// CHECK-LABEL: func @in_the_callers_memref
// CHECK: %[[FACTOR:.*]] = memref.alloc
// CHECK-NOT: memref.alloc
// CHECK: linalg.fill {{.*}} outs(%[[OUT:.*]] : memref<8x8xf32>)
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[OUT]] : {{.*}}deep_tile.epilogue
// CHECK: memref.dealloc %[[FACTOR]]
// CHECK-NEXT: return
func.func @in_the_callers_memref(%x: tensor<8x8xf32>, %out: memref<64xf32>) {
  %factor = math.exp %x : tensor<8x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %product = linalg.matmul ins(%factor, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
  %y = math.absf %product : tensor<8x8xf32>
  %flat = tensor.collapse_shape %y [[0, 1]] : tensor<8x8xf32> into tensor<64xf32>
  bufferization.materialize_in_destination %flat in restrict writable %out : (tensor<64xf32>, memref<64xf32>) -> ()
  return
}

// CHECK-LABEL: func @writable
// CHECK: linalg.matmul {{.*}} outs(%arg1
// CHECK: memref.copy %arg0, %[[COPY:.*]] :
// CHECK: linalg.matmul {{.*}} outs(%[[COPY]]
func.func @writable(%x: tensor<8x8xf32>, %scratch: tensor<8x8xf32> {bufferization.writable = true}) -> tensor<8x8xf32> {
  %sum = linalg.matmul ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%scratch : tensor<8x8xf32>) -> tensor<8x8xf32>
  %y = linalg.matmul ins(%sum, %sum : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// A program's own buffers are neither copied nor freed for it.
// CHECK-LABEL: func @own_buffers
// CHECK-NEXT: %[[KEPT:.*]] = memref.alloc
// CHECK-NEXT: memref.dealloc %arg1
// CHECK-NEXT: return %arg0, %[[KEPT]]
func.func @own_buffers(%x: memref<8xf32>, %old: memref<8xf32>) -> (memref<8xf32>, memref<8xf32>) {
  %kept = memref.alloc() : memref<8xf32>
  memref.dealloc %old : memref<8xf32>
  return %x, %kept : memref<8xf32>, memref<8xf32>
}

// A buffer that becomes the result is the result, not a leak beside a copy.
// CHECK-LABEL: func @handed_over
// CHECK: %[[BUFFER:.*]] = memref.alloc
// CHECK-NEXT: linalg.fill
// CHECK-NOT: memref.alloc
// CHECK: return %[[BUFFER]]
func.func @handed_over(%x: f32) -> tensor<8xf32> {
  %buffer = memref.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%buffer : memref<8xf32>)
  %y = bufferization.to_tensor %buffer restrict writable : memref<8xf32> to tensor<8xf32>
  return %y : tensor<8xf32>
}

// The same holds for what the program's functions return.
// CHECK-LABEL: func @calls_for_memrefs
// CHECK: %[[RESULTS:.*]]:2 = call @own_buffers
// CHECK-NOT: dealloc
// CHECK: memref.dealloc %[[RESULTS]]#1
// CHECK-NOT: %[[RESULTS]]
// CHECK: return
func.func @calls_for_memrefs(%x: memref<8xf32>, %old: memref<8xf32>) -> tensor<8xf32> {
  %same, %fresh = call @own_buffers(%x, %old) : (memref<8xf32>, memref<8xf32>) -> (memref<8xf32>, memref<8xf32>)
  %t = bufferization.to_tensor %same restrict : memref<8xf32> to tensor<8xf32>
  %y = math.exp %t : tensor<8xf32>
  memref.dealloc %fresh : memref<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @beside_a_tensor
// CHECK: %[[OWN:.*]] = memref.alloc() : memref<3xf32>
// CHECK: return %{{.*}}, %[[OWN]]
func.func @beside_a_tensor(%x: tensor<8xf32>) -> (tensor<8xf32>, memref<3xf32>) {
  %own = memref.alloc() : memref<3xf32>
  return %x, %own : tensor<8xf32>, memref<3xf32>
}

// CHECK-LABEL: func @address_taken
// CHECK: call @consume
// CHECK: memref.dealloc
func.func @address_taken(%x: tensor<8xf32>) {
  %y = math.exp %x : tensor<8xf32>
  %buffer = bufferization.to_buffer %y read_only : tensor<8xf32> to memref<8xf32>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<8xf32> -> index
  call @consume(%address) : (index) -> ()
  return
}
func.func private @consume(index)

// A cache is updated where it is, and read from there.
// CHECK-LABEL: func @cache
// CHECK-NOT: memref<512x8xf32> to memref<512x8xf32>
// CHECK: linalg.matvec ins(%arg0,
func.func @cache(%cache: memref<512x8xf32>, %row: tensor<8xf32>, %at: index, %y: tensor<512xf32>) -> tensor<512xf32> {
  %old = bufferization.to_tensor %cache restrict writable : memref<512x8xf32> to tensor<512x8xf32>
  %new = tensor.insert_slice %row into %old[%at, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<512x8xf32>
  bufferization.materialize_in_destination %new in writable %cache : (tensor<512x8xf32>, memref<512x8xf32>) -> ()
  %r = linalg.matvec ins(%new, %row : tensor<512x8xf32>, tensor<8xf32>) outs(%y : tensor<512xf32>) -> tensor<512xf32>
  return %r : tensor<512xf32>
}

// A chain that is analyzed in pieces still needs only its one buffer.
// CHECK-LABEL: func @long_chain
// CHECK: memref.alloc
// CHECK-NOT: memref.alloc
// CHECK: return
func.func @long_chain(%x0: tensor<8xf32>) -> tensor<8xf32> {
  %x1 = math.exp %x0 : tensor<8xf32>
  %x2 = math.exp %x1 : tensor<8xf32>
  %x3 = math.exp %x2 : tensor<8xf32>
  %x4 = math.exp %x3 : tensor<8xf32>
  %x5 = math.exp %x4 : tensor<8xf32>
  %x6 = math.exp %x5 : tensor<8xf32>
  %x7 = math.exp %x6 : tensor<8xf32>
  %x8 = math.exp %x7 : tensor<8xf32>
  %x9 = math.exp %x8 : tensor<8xf32>
  %x10 = math.exp %x9 : tensor<8xf32>
  %x11 = math.exp %x10 : tensor<8xf32>
  %x12 = math.exp %x11 : tensor<8xf32>
  %x13 = math.exp %x12 : tensor<8xf32>
  %x14 = math.exp %x13 : tensor<8xf32>
  %x15 = math.exp %x14 : tensor<8xf32>
  %x16 = math.exp %x15 : tensor<8xf32>
  %x17 = math.exp %x16 : tensor<8xf32>
  %x18 = math.exp %x17 : tensor<8xf32>
  %x19 = math.exp %x18 : tensor<8xf32>
  %x20 = math.exp %x19 : tensor<8xf32>
  return %x20 : tensor<8xf32>
}
