// DEFINE: %{more} =
// DEFINE: %{tile} = %deep-tile-opt %s --deep-tile-contraction-op="threads=1 cpu=znver4 triple=x86_64 %{more}"
// RUN: %{tile} | FileCheck %s
// REDEFINE: %{more} = fast-math
// RUN: %{tile} | FileCheck %s --check-prefix=FAST --implicit-check-not=guarded

// FAST-COUNT-3: instruction = "avx512-bf16"

memref.global "private" constant @plain : memref<2x2xbf16> = dense<[[1.0, 0.0], [-0.0, 0x0080]]>
memref.global "private" constant @tiny : memref<2x2xbf16> = dense<[[1.0, 0.0], [2.0, 0x807F]]>

// CHECK-LABEL: func @arguments
// CHECK-COUNT-2: arith.minui {{.*}} i16
// CHECK:         guarded, instruction = "avx512-bf16"
func.func @arguments(%a: memref<512x512xbf16>, %b: memref<512x512xbf16>, %c: memref<512x512xf32>) {
  linalg.matmul ins(%a, %b : memref<512x512xbf16>, memref<512x512xbf16>) outs(%c : memref<512x512xf32>)
  return
}

// A constant is searched at compile time. Zeros and the smallest normal number are no denormals.
// CHECK-LABEL: func @constants
// CHECK-NOT:     arith.minui {{.*}} i16
// CHECK-NOT:     guarded
// CHECK:         instruction = "avx512-bf16"
// CHECK:         %[[TRUE:.*]] = arith.constant true
// CHECK:         ins({{.*}}%[[TRUE]] : {{.*}}guarded, instruction = "avx512-bf16"
func.func @constants(%c: memref<2x2xf32>) {
  %plain = memref.get_global @plain : memref<2x2xbf16>
  %tiny = memref.get_global @tiny : memref<2x2xbf16>
  linalg.matmul {instruction = 14} ins(%plain, %plain : memref<2x2xbf16>, memref<2x2xbf16>)
      outs(%c : memref<2x2xf32>)
  linalg.matmul {instruction = 14} ins(%plain, %tiny : memref<2x2xbf16>, memref<2x2xbf16>)
      outs(%c : memref<2x2xf32>)
  return
}
