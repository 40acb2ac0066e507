//===- EmitKernelsPass.cpp - --deep-tile-emit-kernels ---------------------===//

#include "analysis/readers/Contraction.h"
#include "analysis/readers/TargetReader.h"
#include "passes/Passes.h"
#include "passes/emit/Kernel.h"
#include "passes/emit/Map.h"
#include "passes/nest/Cursor.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_EMITKERNELSPASS
#include "passes/Passes.h.inc"

namespace {
struct EmitKernelsPass : impl::EmitKernelsPassBase<EmitKernelsPass> {
  using Base::Base;

  /// The outermost linalg ops, which are never erased along with another.
  SmallVector<linalg::LinalgOp> collect() {
    SmallVector<linalg::LinalgOp> ops;
    getOperation()->walk<WalkOrder::PreOrder>([&](linalg::LinalgOp op) {
      ops.push_back(op);
      return WalkResult::skip();
    });
    return ops;
  }

  LogicalResult run() {
    TargetCache targets(
        {threads, cpu, triple, l1CacheSize, l2CacheSize, l3CacheSize});
    // A kernel erases its init, so tile ops go first, and are listed first.
    SmallVector<std::pair<linalg::LinalgOp, KernelSpec>> tiles;
    for (linalg::LinalgOp op : collect()) {
      FailureOr<std::optional<KernelSpec>> read = getKernelSpec(op);
      if (failed(read) || !targets.lookup(op))
        return failure();
      if (std::optional<KernelSpec> spec = read.value_or(std::nullopt))
        tiles.emplace_back(op, *spec);
    }
    for (auto &[op, spec] : tiles)
      if (failed(emitKernel(op, spec, *targets.lookup(op), expandInstructions)))
        return failure();
    for (linalg::LinalgOp op : collect())
      if (canEmitMap(op))
        emitMap(op, *targets.lookup(op));

    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](scf::ExecuteRegionOp region) {
      if (region->hasAttr(kNestAttr))
        eraseDeadOps(rewriter, region.getRegion());
      if (!region->hasAttr(kKernelAttr) || region.getNumResults() != 0 ||
          !region.getRegion().hasOneBlock())
        return;
      Block &body = region.getRegion().front();
      rewriter.eraseOp(body.getTerminator());
      rewriter.inlineBlockBefore(&body, region);
      rewriter.eraseOp(region);
    });
    return success();
  }

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }
};
} // namespace

} // namespace deeptile
