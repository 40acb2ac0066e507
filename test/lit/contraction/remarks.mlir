// RUN: %deep-tile-opt %s --deep-tile-contraction-op=threads=2 --remarks-filter=deep-tile \
// RUN:   -o /dev/null 2>&1 | FileCheck %s
// RUN: %deep-tile-opt %s --deep-tile-pipeline=threads=2 --remarks-filter=deep-tile \
// RUN:   -o /dev/null 2>&1 | FileCheck %s

// Remarks are printed only when they are asked for.
// RUN: %deep-tile-opt %s --deep-tile-contraction-op -o /dev/null 2>&1 | count 0

// A plan is spelled as it is pinned, whatever the pins' integer types.
func.func @pinned(%a: tensor<90x90xf32>) -> tensor<90x90xf32> {
  // CHECK: remarks.mlir:[[@LINE+2]]:{{.*}}[Passed]{{.*}}plan {BatchThreads = 1, MThreads = {{[0-9]+}},
  // CHECK-SAME: KThreads = 3, {{.*}} KBlock = 7, innermostMBlock = 200, {{.*}} prefetchC = {{[12]}}}
  %c = linalg.matmul {KThreads = 3 : i32, KBlock = 7 : index, innermostMBlock = 200 : ui8}
      ins(%a, %a : tensor<90x90xf32>, tensor<90x90xf32>) outs(%a : tensor<90x90xf32>) -> tensor<90x90xf32>
  return %c : tensor<90x90xf32>
}

// A dynamic op has a plan for each class of sizes, and the general one last.
func.func @dynamic(%a: memref<?x512xf32>, %b: memref<512x512xf32>, %c: memref<?x512xf32>) {
  // CHECK: remarks.mlir:[[@LINE+2]]:{{.*}}"if M <= {{[0-9]+}}: plan {
  // CHECK: remarks.mlir:[[@LINE+1]]:{{.*}}"otherwise: plan {
  linalg.matmul ins(%a, %b : memref<?x512xf32>, memref<512x512xf32>) outs(%c : memref<?x512xf32>)
  return
}

// It is the plan that runs: an argument can't be packed at compile time.
func.func @overruled(%a: memref<90x90xf32>, %c: memref<90x90xf32>) {
  // CHECK: remarks.mlir:[[@LINE+1]]:{{.*}} packB = 2, {{.*}} spreadLoop = 1,
  linalg.matmul {packB = 4, vectorAxis = 2, spreadLoop = 3}
      ins(%a, %a : memref<90x90xf32>, memref<90x90xf32>) outs(%c : memref<90x90xf32>)
  return
}
