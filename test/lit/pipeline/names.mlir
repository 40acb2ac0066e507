// RUN: %deep-tile-opt %s --deep-tile-pipeline="threads=1 cpu=x86-64 triple=x86_64-linux-gnu" \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// The code needs libm's tanh, so only the C interface has the name.
// CHECK: llvm.func internal @deep_tile.protected.tanh(
// CHECK: llvm.intr.tanh
// CHECK: llvm.func @_mlir_ciface_tanh(
func.func @tanh(%x: f64) -> f64 attributes {llvm.emit_c_interface} {
  %y = math.tanh %x : f64
  return %y : f64
}

// -----

// This calls sinf, and not sin.
// CHECK: llvm.func @sin({{.*}}"nobuiltin"
// CHECK: llvm.func internal @deep_tile.protected.sinf(
func.func @sin(%x: f32) -> f32 {
  %y = call @sinf(%x) : (f32) -> f32
  return %y : f32
}
func.func private @sinf(%x: f32) -> f32 {
  %y = math.sin %x : f32
  return %y : f32
}

// -----

// A declaration means the library's function.
// CHECK: llvm.func @malloc(i64) -> !llvm.ptr
// CHECK: llvm.call @malloc(
llvm.func @malloc(i64) -> !llvm.ptr
func.func @allocate(%bytes: i64) -> !llvm.ptr {
  %block = llvm.call @malloc(%bytes) : (i64) -> !llvm.ptr
  return %block : !llvm.ptr
}

// -----

// expected-error @below {{can't export 'erf', because the code may need the library function}}
func.func @erf(%x: f64) -> f64 {
  %y = math.erf %x : f64
  return %y : f64
}

// -----

// expected-error @below {{can't export 'memcpy'}}
memref.global @memcpy : memref<f32> = dense<1.0>
