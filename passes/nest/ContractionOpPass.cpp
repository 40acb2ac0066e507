//===- ContractionOpPass.cpp - --deep-tile-contraction-op -----------------===//

#include "passes/Passes.h"
#include "passes/nest/DeepTiling.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace deeptile {

#define GEN_PASS_DEF_CONTRACTIONOPPASS
#include "passes/Passes.h.inc"

namespace {
struct ContractionOpPass : impl::ContractionOpPassBase<ContractionOpPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(tileContractions(getOperation(),
                                {threads, cpu, triple, l1CacheSize, l2CacheSize,
                                 l3CacheSize, fastMath})))
      signalPassFailure();
  }
};
} // namespace

} // namespace deeptile
