// RUN: %deep-tile-opt %s --deep-tile-emit-kernels='cpu=haswell triple=x86_64' --split-input-file --verify-diagnostics

func.func @unknown_instruction(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'deep_tile.tile' is malformed}}
  linalg.matmul {deep_tile.tile = {instruction = "abacus"}}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @wrong_type(%a: memref<8x8xi32>, %c: memref<8x8xi32>) {
  // expected-error @below {{bad tile op: its operands don't suit its tag}}
  linalg.matmul {deep_tile.tile = {instruction = "portable-f32", vectorAxis = "N",
      loops = array<i64: 0, 1, 2>, tile = array<i64: 2, 8, 1>, depth = 8,
      panels = array<i64: 0, 0, 0>, prefetch = array<i64: 0, 0, 0>}}
      ins(%a, %a : memref<8x8xi32>, memref<8x8xi32>) outs(%c : memref<8x8xi32>)
  return
}

// -----

func.func @too_deep_for_tables(%a: memref<999x999xi8>, %c: memref<999x999xi32>) {
  // expected-error @below {{bad tile op: its loops don't suit 'avx2-i8'}}
  linalg.matmul {deep_tile.tile = {instruction = "avx2-i8", vectorAxis = "N", outerAxis = "N",
      loops = array<i64: 0, 1, 2>, tile = array<i64: 1, 64, 4>, depth = 999,
      panels = array<i64: 0, 0, 0>, prefetch = array<i64: 0, 0, 0>}}
      ins(%a, %a : memref<999x999xi8>, memref<999x999xi8>) outs(%c : memref<999x999xi32>)
  return
}

// -----

func.func @too_large_for_the_registers(%a: memref<32x32xf32>, %c: memref<32x32xf32>) {
  // expected-error @below {{the tile op was planned for other vector registers}}
  linalg.matmul {deep_tile.tile = {instruction = "fma-f32", vectorAxis = "N",
      loops = array<i64: 0, 1, 2>, tile = array<i64: 12, 32, 4>, depth = 32,
      panels = array<i64: 0, 0, 0>, prefetch = array<i64: 0, 0, 0>}}
      ins(%a, %a : memref<32x32xf32>, memref<32x32xf32>) outs(%c : memref<32x32xf32>)
  return
}

// -----

func.func @too_deep(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{bad tile op: it is deeper than its tag says}}
  linalg.matmul {deep_tile.tile = {instruction = "fma-f32", vectorAxis = "N",
      loops = array<i64: 0, 1, 2>, tile = array<i64: 4, 8, 4>, depth = 7,
      panels = array<i64: 0, 0, 0>, prefetch = array<i64: 0, 0, 0>}}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}
