//===- LegalizeRuntime.cpp - What generated code needs to link and run ----===//
//
// Generated code may call libc, libm and OpenMP, and nothing else. Stock
// lowering loses the messages of assertions, and leaves out some math
// functions.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_LEGALIZERUNTIMEPASS
#include "passes/Passes.h.inc"

/// Defines the function that prints a failed assertion's message. Upstream
/// prints to a buffered standard output, and aborts before the flush.
static LLVM::LLVMFuncOp defineFailure(Location loc, FreshSymbols &symbols) {
  ImplicitLocOpBuilder builder(loc, loc.getContext());
  auto function = LLVM::LLVMFuncOp::create(
      builder, "deep_tile_fail",
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {builder.getType<LLVM::LLVMPointerType>()}),
      LLVM::Linkage::Internal);
  function.setPassthroughAttr(
      builder.getStrArrayAttr({"cold", "noinline", "noreturn", "nounwind"}));
  symbols.insert(function);
  builder.setInsertionPointToStart(function.addEntryBlock(builder));
  printAndAbort(builder, "%s", function.getArgument(0), symbols);
  return function;
}

static void lowerAssertions(ModuleOp module) {
  SmallVector<cf::AssertOp> assertions;
  module.walk([&](cf::AssertOp op) { assertions.push_back(op); });
  if (assertions.empty())
    return;
  FreshSymbols symbols(module);
  LLVM::LLVMFuncOp fail = defineFailure(module.getLoc(), symbols);
  DenseMap<Attribute, LLVM::GlobalOp> messages;
  for (cf::AssertOp op : assertions) {
    LLVM::GlobalOp &message = messages[op.getMsgAttr()];
    if (!message)
      message = defineText(op.getLoc(), op.getMsg(), symbols);
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    auto branch =
        scf::IfOp::create(builder, op.getArg(), /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    Value text = LLVM::AddressOfOp::create(builder, message);
    LLVM::CallOp::create(builder, fail, text);
    op.erase();
  }
}

/// Spells the ops that LLVM has no intrinsic for in ops that need only libm.
static LogicalResult expandArithmetic(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                      arith::FloorDivSIOp>();
  // LLVM has no intrinsic for these, or upstream's stand-in is inexact near 0.
  target
      .addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
  return applyPartialConversion(module, target, std::move(patterns));
}

namespace {

struct LegalizeRuntimePass
    : impl::LegalizeRuntimePassBase<LegalizeRuntimePass> {
  void runOnOperation() override {
    lowerAssertions(getOperation());
    if (failed(expandArithmetic(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
