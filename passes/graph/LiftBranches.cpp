//===- LiftBranches.cpp - From branches to structured loops ---------------===//
//
// Upstream can't free buffers in a loop that is made of branches, so a function
// with tensors gets scf ops in their place. So does one whose affine loops
// carry tensors, which upstream can't bufferize.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_LIFTBRANCHESPASS
#include "passes/Passes.h.inc"

namespace {

struct Lifting : ControlFlowToSCFTransformation {
  /// Stands in on paths where a value is never read. Upstream's poison can't be
  /// bufferized.
  Value getUndefValue(Location loc, OpBuilder &builder, Type type) override {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return ControlFlowToSCFTransformation::getUndefValue(loc, builder, type);
    Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
    return tensor::EmptyOp::create(
        builder, loc, tensor,
        SmallVector<Value>(tensor.getNumDynamicDims(), zero));
  }
};

} // namespace

static bool hasTensors(func::FuncOp function) {
  return function
      .walk([](Operation *op) {
        return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static LogicalResult lowerAffineLoops(func::FuncOp function) {
  bool carries = false;
  function.walk([&](affine::AffineYieldOp op) {
    carries |= llvm::any_of(op.getOperandTypes(), llvm::IsaPred<TensorType>);
  });
  if (!carries)
    return success();
  RewritePatternSet patterns(function.getContext());
  populateAffineToStdConversionPatterns(patterns);
  ConversionTarget target(*function.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalDialect<affine::AffineDialect>();
  return applyPartialConversion(function, target, std::move(patterns));
}

static LogicalResult lift(func::FuncOp function) {
  SmallVector<Region *> regions;
  function.walk([&](Region *region) {
    if (!region->empty() && !region->hasOneBlock())
      regions.push_back(region);
  });
  if (regions.empty() || !hasTensors(function))
    return success();
  IRRewriter rewriter(function.getContext());
  for (Region *region : regions) {
    (void)eraseUnreachableBlocks(rewriter, *region);
    Lifting lifting;
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(*region, lifting, dominance)))
      return failure();
  }
  return success();
}

namespace {

struct LiftBranchesPass : impl::LiftBranchesPassBase<LiftBranchesPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(lowerAffineLoops(function)) || failed(lift(function)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
