// RUN: %deep-tile-opt %s --deep-tile-pipeline=threads=2 --split-input-file --verify-diagnostics

func.func @unranked(%x: memref<*xf32>, %y: memref<*xf32>) {
  // expected-error @below {{cannot copy a buffer of unknown rank}}
  memref.copy %x, %y : memref<*xf32> to memref<*xf32>
  return
}

// -----

func.func @left_over(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  // expected-error @below {{'linalg.softmax' op cannot be lowered}}
  linalg.softmax dimension(1) ins(%x : memref<4x8xf32>) outs(%y : memref<4x8xf32>)
  return
}

// -----

// A program may declare the C functions that generated code calls too.
func.func private @abort()
func.func private @omp_get_thread_num() -> i32
func.func @declares(%x: tensor<?xf32>) -> (tensor<?xf32>, i32) {
  %thread = call @omp_get_thread_num() : () -> i32
  call @abort() : () -> ()
  return %x, %thread : tensor<?xf32>, i32
}
