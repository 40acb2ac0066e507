// RUN: not %deep-tile-opt %s --deep-tile-contraction-op=threads=-1 2>&1 \
// RUN:   | FileCheck %s -DMESSAGE="'threads' must be an integer from 1 to 4096, but is -1"
// RUN: not %deep-tile-opt %s --deep-tile-contraction-op=l3-cache-size=1099511627777 2>&1 \
// RUN:   | FileCheck %s -DMESSAGE="'l3-cache-size' must be an integer from 1 to 1099511627776"
// RUN: not %deep-tile-opt %s --deep-tile-contraction-op=cpu=abacus 2>&1 \
// RUN:   | FileCheck %s -DMESSAGE="'cpu' is 'abacus', which is not a CPU of"
// RUN: not %deep-tile-opt %s --deep-tile-contraction-op=triple=abacus 2>&1 \
// RUN:   | FileCheck %s -DMESSAGE="'triple' is 'abacus', which LLVM has no target for"

func.func @dot(%a: memref<8xf32>, %c: memref<f32>) {
  // CHECK: bad-options.mlir:[[@LINE+1]]:3: error: [[MESSAGE]]
  linalg.dot ins(%a, %a : memref<8xf32>, memref<8xf32>) outs(%c : memref<f32>)
  return
}
