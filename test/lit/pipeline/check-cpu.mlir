// RUN: %deep-tile-opt %s --deep-tile-pipeline="threads=1 cpu=haswell triple=x86_64-linux-gnu" \
// RUN:   | FileCheck %s --implicit-check-not=global_ctors

// CHECK-LABEL: llvm.func @twice(
// CHECK-SAME: target_cpu = "x86-64"
// CHECK: llvm.load {{.*}} atomic
// CHECK: llvm.call preserve_allcc @deep_tile.check_cpu()
// CHECK: llvm.call @twice.body(
// CHECK-LABEL: llvm.func internal @twice.body(
// CHECK-SAME: target_cpu = "haswell"
// CHECK-LABEL: llvm.func @_mlir_ciface_twice(
// CHECK-SAME: target_cpu = "x86-64"
// CHECK: @deep_tile.check_cpu()
// CHECK-LABEL: llvm.func internal @_mlir_ciface_twice.body(
// CHECK: llvm.call @twice.body(
func.func @twice(%x: f32) -> f32 attributes {llvm.emit_c_interface} {
  %y = arith.addf %x, %x : f32
  return %y : f32
}

// Baseline code would take this argument in other registers than its caller uses.
// CHECK-LABEL: llvm.func @wide(
// CHECK-SAME: target_cpu = "haswell"
// CHECK: @deep_tile.check_cpu()
func.func @wide(%x: vector<8xf32>) -> vector<8xf32> {
  return %x : vector<8xf32>
}
