//===- ExpandArithmetic.cpp - bf16, and ops that LLVM lacks ---------------===//

#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace deeptile {

static bool isBF16(Type type) { return getElementTypeOrSelf(type).isBF16(); }

/// Upstream expands only f32 to and from bf16, so a wider float goes through
/// f32. On the way down an inexact value is rounded to odd, which makes the two
/// roundings equal to one.
static void convertThroughF32(Operation *op) {
  if (!isa<arith::TruncFOp, arith::ExtFOp>(op))
    return;
  Value wide = op->getOperand(0);
  Type from = wide.getType();
  Type to = op->getResult(0).getType();
  if ((!isBF16(from) && !isBF16(to)) ||
      getElementTypeOrSelf(isBF16(to) ? from : to).isF32())
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type real = withElementType(from, builder.getF32Type());
  if (isBF16(from)) {
    op->setOperand(0, arith::ExtFOp::create(builder, real, wide));
    return;
  }
  Type integer = withElementType(from, builder.getI32Type());
  auto flag = [&](arith::CmpFPredicate predicate, Value a, Value b) -> Value {
    Value sizeA = math::AbsFOp::create(builder, a);
    Value sizeB = math::AbsFOp::create(builder, b);
    return arith::ExtUIOp::create(
        builder, integer,
        arith::CmpFOp::create(builder, predicate, sizeA, sizeB));
  };
  Value nearest = arith::TruncFOp::create(builder, real, wide);
  Value back = arith::ExtFOp::create(builder, from, nearest);
  Value bits = arith::BitcastOp::create(builder, integer, nearest);
  bits = arith::SubIOp::create(builder, bits,
                               flag(arith::CmpFPredicate::OGT, back, wide));
  bits = arith::OrIOp::create(builder, bits,
                              flag(arith::CmpFPredicate::ONE, back, wide));
  op->setOperand(0, arith::BitcastOp::create(builder, real, bits));
}

/// An integer that f32 would round goes to bf16 through f64 instead. One that
/// f64 would round too is first rounded to odd, at a bit that f64 holds.
static void convertThroughF64(Operation *op) {
  if (!isa<arith::SIToFPOp, arith::UIToFPOp>(op) ||
      !isBF16(op->getResult(0).getType()))
    return;
  Value x = op->getOperand(0), result = op->getResult(0);
  unsigned bits = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
  if (bits <= 24)
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  if (bits > 53) {
    auto number = [&](int64_t value) {
      return createScalarOrSplatConstant(builder, op->getLoc(), x.getType(),
                                         value);
    };
    Value low = number(0x7ff), limit = number(int64_t{1} << 52);
    Value carry = arith::AddIOp::create(
        builder, arith::AndIOp::create(builder, x, low), low);
    Value odd = arith::XOrIOp::create(
        builder,
        arith::OrIOp::create(builder, arith::OrIOp::create(builder, x, carry),
                             low),
        low);
    Value size =
        isa<arith::SIToFPOp>(op) ? math::AbsIOp::create(builder, x) : x;
    Value isLarge =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ugt, size, limit);
    op->setOperand(0, arith::SelectOp::create(builder, isLarge, odd, x));
  }
  builder.setInsertionPointAfter(op);
  Type type = result.getType();
  result.setType(withElementType(type, builder.getF64Type()));
  auto rounded = arith::TruncFOp::create(builder, type, result);
  result.replaceAllUsesExcept(rounded, rounded);
}

/// Computes a bf16 op in f32. Upstream's emulation marks its roundings as
/// removable, and leaves out the math dialect.
static void computeInF32(Operation *op) {
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) &&
      !isa<vector::FMAOp, vector::ReductionOp>(op))
    return;
  if (isa<arith::BitcastOp, arith::ConstantOp, arith::ExtFOp, arith::SelectOp,
          arith::TruncFOp>(op))
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type f32 = builder.getF32Type();
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = operand.get().getType(); isBF16(type))
      operand.set(arith::ExtFOp::create(builder, withElementType(type, f32),
                                        operand.get()));
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults())
    if (Type type = result.getType(); isBF16(type)) {
      result.setType(withElementType(type, f32));
      auto rounded = arith::TruncFOp::create(builder, type, result);
      result.replaceAllUsesExcept(rounded, rounded);
    }
}

/// LLVM makes conversions of its own when it selects between bf16 values, and
/// calls this for them. Older versions of libgcc lack it. It must itself have
/// no such select.
constexpr StringLiteral kRoundToBF16 = R"mlir(
llvm.func weak hidden @__truncsfbf2(%x: f32) -> bf16 {
  %one = arith.constant 1 : i32
  %shift = arith.constant 16 : i32
  %half = arith.constant 0x7fff : i32
  %quiet = arith.constant 0x400000 : i32
  %bits = arith.bitcast %x : f32 to i32
  %high = arith.shrui %bits, %shift : i32
  %odd = arith.andi %high, %one : i32
  %bias = arith.addi %half, %odd : i32
  %up = arith.addi %bits, %bias : i32
  %nan = arith.ori %bits, %quiet : i32
  %isNan = arith.cmpf uno, %x, %x : f32
  %wide = arith.select %isNan, %nan, %up : i32
  %low = arith.shrui %wide, %shift : i32
  %narrow = arith.trunci %low : i32 to i16
  %y = arith.bitcast %narrow : i16 to bf16
  llvm.return %y : bf16
})mlir";

static LogicalResult defineRounding(ModuleOp module) {
  WalkResult search = module.walk([](Operation *op) {
    return llvm::any_of(op->getResultTypes(), isBF16) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  });
  if (!search.wasInterrupted() || module.lookupSymbol("__truncsfbf2"))
    return success();
  return parseSourceString(kRoundToBF16, module.getBody(),
                           ParserConfig(module.getContext(), false));
}

LogicalResult expandArithmetic(ModuleOp module) {
  module.walk(convertThroughF64);
  module.walk(computeInF32);
  module.walk(convertThroughF32);

  RewritePatternSet patterns(module.getContext());
  arith::populateExpandBFloat16Patterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addDynamicallyLegalOp<arith::ExtFOp, arith::TruncFOp>(
      [](Operation *op) {
        return !isBF16(op->getOperand(0).getType()) &&
               !isBF16(op->getResult(0).getType());
      });
  target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                      arith::FloorDivSIOp>();
  // LLVM has no intrinsic for these, or upstream's stand-in is inexact near 0.
  target
      .addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
  if (failed(applyPartialConversion(module, target, std::move(patterns))))
    return failure();
  return defineRounding(module);
}

} // namespace deeptile
