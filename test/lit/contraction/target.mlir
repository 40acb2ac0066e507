// An option wins over DLTI, which wins over the host.

// DEFINE: %{options} =
// DEFINE: %{tile} = %deep-tile-opt %s --remarks-filter=deep-tile -o /dev/null \
// DEFINE:   --deep-tile-contraction-op="cpu=skylake-avx512 triple=x86_64 %{options}" 2>&1 \
// DEFINE:   | grep -o 'plan {.*}'

// The first three plans are for the modules below, and the last for none.
// RUN: %{tile} > %t.dlti
// RUN: FileCheck %s --check-prefix=DLTI < %t.dlti
// DLTI:      MThreads = 7, {{.*}} instruction = 8,
// DLTI-NEXT: MThreads = 7, {{.*}} instruction = 8,
// DLTI-NEXT: MThreads = 7, {{.*}} instruction = 8,
// DLTI-NEXT: instruction = 11,

// Strings mean what integers do, and caches change the plan.
// RUN: head -n 2 %t.dlti | uniq | count 1
// RUN: head -n 3 %t.dlti | uniq | count 2

// REDEFINE: %{options} = threads=5
// RUN: %{tile} | grep 'MThreads = 5,' | count 4

// With the first module's caches as options, the third gets the first's plan.
// REDEFINE: %{options} = l1-cache-size=4096 l2-cache-size=32768 l3-cache-size=262144
// RUN: head -n 1 %t.dlti > %t.both
// RUN: %{tile} >> %t.both
// RUN: head -n 4 %t.both | uniq | count 1

!factor = memref<4200x4200xi16>
!sums = memref<4200x4200xi32>

module @integers attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"num_threads" = 7 : i8, "max_vector_width" = 256 : i32,
        "L1_cache_size_in_bytes" = 4096 : ui32, "L2_cache_size_in_bytes" = 32768 : index,
        "L3_cache_size_in_bytes" = 262144 : i64>>} {
  func.func @product(%a: !factor, %c: !sums) {
    linalg.matmul {NThreads = 1, KThreads = 1} ins(%a, %a : !factor, !factor) outs(%c : !sums)
    return
  }
}

module @strings attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "GPU" = #dlti.target_device_spec<"num_threads" = 1024 : i32>,
    "CPU" = #dlti.target_device_spec<"num_threads" = "7", "max_vector_width" = "256",
        "L1_cache_size_in_bytes" = "4096", "L2_cache_size_in_bytes" = "32768",
        "L3_cache_size_in_bytes" = "262144">>} {
  func.func @product(%a: !factor, %c: !sums) {
    linalg.matmul {NThreads = 1, KThreads = 1} ins(%a, %a : !factor, !factor) outs(%c : !sums)
    return
  }
}

module @large_caches attributes {dlti.target_system_spec = #dlti.target_system_spec<
    "CPU" = #dlti.target_device_spec<"num_threads" = 7 : i32, "max_vector_width" = 256 : i32,
        "L1_cache_size_in_bytes" = 49152 : i32, "L2_cache_size_in_bytes" = 2097152 : i32,
        "L3_cache_size_in_bytes" = 110100480 : i32>>} {
  func.func @product(%a: !factor, %c: !sums) {
    linalg.matmul {NThreads = 1, KThreads = 1} ins(%a, %a : !factor, !factor) outs(%c : !sums)
    return
  }
}

func.func @product(%a: !factor, %c: !sums) {
  linalg.matmul {NThreads = 1, KThreads = 1} ins(%a, %a : !factor, !factor) outs(%c : !sums)
  return
}
