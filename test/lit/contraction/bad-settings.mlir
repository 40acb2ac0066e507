// RUN: %deep-tile-opt %s --deep-tile-contraction-op='cpu=haswell triple=x86_64' \
// RUN:   --split-input-file --verify-diagnostics

func.func @zero(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'MBlock' must be an integer from 1 to 281474976710656, but is 0}}
  linalg.matmul {MBlock = 0}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @negative(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'NThreads' must be an integer from 1 to 4096, but is -2}}
  linalg.matmul {NThreads = -2 : i32}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @float(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'KBlock' must be an integer}}
  linalg.matmul {KBlock = 32.0}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @text(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'innermostNBlock' must be an integer}}
  linalg.matmul {innermostNBlock = "wide"}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @past_64_bits(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'MThreads' must be an integer}}
  linalg.matmul {MThreads = 18446744073709551617 : i128}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @too_many_threads(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{must be at most 4096, but is 4160}}
  linalg.matmul {MThreads = 64, NThreads = 65}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @no_such_dimension(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{'KTileDim' must be an integer from 1 to 1}}
  linalg.matmul {KTileDim = 2}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @foreign_instruction(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{(neon-f32), which the target lacks}}
  linalg.matmul {instruction = 15}
      ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// -----

func.func @unbounded_scratch(%a: memref<?x?xf32>, %c: memref<?x?xf32>) {
  // expected-error @below {{more than 1 GiB of scratch memory}}
  linalg.matmul {NBlock = 1000000, KBlock = 1000000, packB = 2}
      ins(%a, %a : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

// -----

// expected-error @below {{'num_threads' must be an integer from 1 to 4096}}
module attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"num_threads" = 0 : i32>>} {}

// -----

// expected-error @below {{'L1_cache_size_in_bytes' must be an integer}}
module attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"L1_cache_size_in_bytes" = "32K">>} {}

// -----

// expected-error @below {{'L2_cache_size_in_bytes' must be an integer}}
module attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"L2_cache_size_in_bytes" = 1.0e6 : f32>>} {}

// -----

// expected-error @below {{'max_vector_width' must be an integer}}
module attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"max_vector_width" = "-256">>} {}
