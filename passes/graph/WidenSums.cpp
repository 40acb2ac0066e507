//===- WidenSums.cpp - Sums of bf16 and f16 are kept in f32 ---------------===//
//
// A sum in bf16 stops growing once it is 256 times as large as its terms. Loop
// nests keep their sums in f32, and this does the same for every other op.
//
//===----------------------------------------------------------------------===//

#include "passes/graph/WidenSums.h"

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"
#include "passes/nest/Product.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_WIDENSUMSPASS
#include "passes/Passes.h.inc"

static bool isHalf(Type type) { return type.isBF16() || type.isF16(); }

/// Whether the result of the op of `use` is that operand, give or take terms.
static bool passesOn(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned position = use.getOperandNumber();
  return isa<arith::AddFOp, arith::SelectOp, arith::ExtFOp, arith::TruncFOp>(
             op) ||
         (isa<arith::SubFOp>(op) && position == 0) ||
         (isa<math::FmaOp>(op) && position == 2);
}

/// The ops on the way from the old value of `result` to its new one, if that
/// way is a sum.
static SmallVector<Operation *> findSum(linalg::LinalgOp op,
                                        OpOperand *result) {
  DenseSet<Value> running = {op.getMatchingBlockArgument(result)};
  SmallVector<Operation *> ops;
  for (Operation *inner :
       Expression(op, op.getMatchingYieldValue(result)->get()).ops)
    if (llvm::any_of(inner->getOpOperands(), [&](OpOperand &use) {
          return running.contains(use.get()) && passesOn(use);
        })) {
      running.insert(inner->getResult(0));
      ops.push_back(inner);
    }
  if (!running.contains(op.getMatchingYieldValue(result)->get()) ||
      llvm::none_of(ops,
                    llvm::IsaPred<arith::AddFOp, arith::SubFOp, math::FmaOp>))
    return {};
  return ops;
}

/// Gives `value` the type f32. Its users get it rounded as it was.
static void widenValue(IndexBuilder &b, Value value) {
  Type narrow = value.getType();
  value.setType(b.getF32Type());
  b.setInsertionPointAfterValue(value);
  auto rounded = b.make<arith::TruncFOp>(narrow, value);
  value.replaceAllUsesExcept(rounded, rounded);
}

/// Makes the ops of a sum, and the products that it adds, work in f32.
static void widenBody(IndexBuilder &b, Value start, ArrayRef<Operation *> ops,
                      OpOperand &yielded) {
  // For each rounded value, the exact one.
  DenseMap<Value, Value> exact;
  auto widen = [&](Value value) {
    widenValue(b, value);
    exact[value.user_begin()->getResult(0)] = value;
  };
  auto widenOperands = [&](Operation *op) {
    b.setInsertionPoint(op);
    for (OpOperand &use : op->getOpOperands())
      if (Value x = use.get(); isHalf(x.getType()))
        use.set(exact.contains(x) ? exact[x] : convert(b, x, b.getF32Type()));
  };
  widen(start);
  for (Operation *op : ops) {
    Value result = op->getResult(0);
    if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
      b.setInsertionPoint(op);
      Value x = exact.lookup_or(op->getOperand(0), op->getOperand(0));
      if (isHalf(result.getType()))
        exact[result] = convert(b, x, b.getF32Type());
      else
        result.replaceAllUsesWith(convert(b, x, result.getType()));
    } else if (isHalf(result.getType())) {
      for (Value term : op->getOperands())
        if (auto product = term.getDefiningOp<arith::MulFOp>();
            product && !isa<math::FmaOp>(op) && product->hasOneUse() &&
            product->getBlock() == op->getBlock()) {
          widenOperands(product);
          widen(product);
        }
      widenOperands(op);
      widen(result);
    }
  }
  yielded.set(exact.lookup(yielded.get()));
}

/// Copies `from` to `to`, and returns the op that converts an element.
static Operation *copyConverted(IndexBuilder &b, Value from, Value to) {
  int64_t rank = cast<ShapedType>(from.getType()).getRank();
  Value converted;
  makeGeneric(b, from, to, SmallVector(2, b.getMultiDimIdentityMap(rank)),
              SmallVector(rank, utils::IteratorType::parallel),
              [&](ValueRange elements) {
                converted = convert(b, elements[0], elements[1].getType());
                return SmallVector{converted};
              });
  return converted.getDefiningOp();
}

SmallVector<Operation *> widenSums(linalg::LinalgOp op) {
  SmallVector<Operation *> roundings;
  if (!op.hasPureBufferSemantics() ||
      op.getBlock()->getNumArguments() != op->getNumOperands())
    return roundings;
  for (int64_t i : llvm::seq(op.getNumDpsInits())) {
    Value narrow = op.getDpsInits()[i];
    // An op that reads its own result must see each step of it.
    if (!isHalf(getElementTypeOrSelf(narrow)) ||
        op.getMatchingIndexingMap(op.getDpsInitOperand(i)).isPermutation() ||
        llvm::count(op->getOperands(), narrow) > 1 ||
        findSum(op, op.getDpsInitOperand(i)).empty())
      continue;
    IndexBuilder b(op);
    // A named op's body must be the one that its name implies.
    if (!isa<linalg::GenericOp>(op))
      op = linalg::generalizeNamedOp(b, op).value_or(linalg::GenericOp());
    if (!op)
      break;
    OpOperand *result = op.getDpsInitOperand(i);
    widenBody(b, op.getMatchingBlockArgument(result), findSum(op, result),
              *op.getMatchingYieldValue(result));
    b.setInsertionPoint(op);
    Value wide = b.make<memref::AllocOp>(
        memref::getMixedSizes(b, b.loc, narrow), b.getF32Type());
    copyConverted(b, narrow, wide);
    result->set(wide);
    b.setInsertionPointAfter(op);
    roundings.push_back(copyConverted(b, wide, narrow));
    b.make<memref::DeallocOp>(wide);
  }
  return roundings;
}

namespace {

struct WidenSumsPass : impl::WidenSumsPassBase<WidenSumsPass> {
  void runOnOperation() override {
    getOperation()->walk([](linalg::LinalgOp op) {
      if (!isInsideNest(op))
        widenSums(op);
    });
  }
};

} // namespace
} // namespace deeptile
