// RUN: %deep-tile-opt %s --deep-tile-pipeline | mlir-translate --mlir-to-llvmir | FileCheck %s

// Translation knows no resources of complex numbers, but takes their bytes.
// CHECK: constant [16 x i8] c"\00\00\80?\00\00\00@\00\00@@\00\00\80@", align 64
func.func @numbers() -> tensor<2xcomplex<f32>> {
  %numbers = arith.constant dense_resource<numbers> : tensor<2xcomplex<f32>>
  return %numbers : tensor<2xcomplex<f32>>
}

{-# dialect_resources: { builtin: { numbers: "0x040000000000803F000000400000404000008040" } } #-}
