//===- Neighbours.cpp - The ops that run as part of a contraction ---------===//

#include "analysis/readers/Neighbours.h"

#include "analysis/readers/Contraction.h"

#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace deeptile {

/// The nearest op before or after `op` that may touch memory that exists.
static Operation *nearestAccess(Operation *op, bool forwards) {
  do
    op = forwards ? op->getNextNode() : op->getPrevNode();
  while (op && (isMemoryEffectFree(op) ||
                isa<memref::AllocOp, memref::AllocaOp>(op)));
  return op;
}

Fill findFill(linalg::LinalgOp contraction) {
  Value init = contraction.getDpsInits()[0];
  // The nest would fill only the elements that the contraction writes.
  OpOperand *result = contraction.getDpsInitOperand(0);
  for (auto [index, size] :
       llvm::zip(contraction.getMatchingIndexingMap(result).getResults(),
                 contraction.getShape(result)))
    if (!isa<AffineDimExpr>(index) && size != 1)
      return {};
  if (SplatElementsAttr splat; matchPattern(init, m_Constant(&splat)))
    return {splat.getSplatValue<Attribute>(), nullptr};
  bool onTensors = contraction.hasPureTensorSemantics();
  auto fill = dyn_cast_or_null<linalg::FillOp>(
      onTensors ? init.getDefiningOp()
                : nearestAccess(contraction, /*forwards=*/false));
  if (!fill || (!onTensors && fill.output() != init) ||
      fill.value().getType() != getElementTypeOrSelf(init))
    return {};
  return {fill.value(), fill};
}

static bool mayOverlap(Value x, Value y) {
  if (!isa<MemRefType>(x.getType()) || !isa<MemRefType>(y.getType()))
    return false;
  x = memref::skipViewLikeOps(cast<MemrefValue>(x));
  y = memref::skipViewLikeOps(cast<MemrefValue>(y));
  auto isDistinctObject = [](Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return argument.getOwner()->isEntryBlock() &&
             isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
    return isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(
        value.getDefiningOp());
  };
  if (auto first = x.getDefiningOp<memref::GetGlobalOp>())
    if (auto second = y.getDefiningOp<memref::GetGlobalOp>())
      return first.getName() == second.getName();
  if (isDistinctObject(x) && isDistinctObject(y))
    return x == y;
  return !LocalAliasAnalysis().alias(x, y).isNo();
}

Addressed Epilogue::address(OpOperand &operand) const {
  return {
      operand.get(),
      linalg::GenericOp(op).getMatchingIndexingMap(&operand).compose(loops)};
}

/// The epilogue's loops as the contraction's, given how each sees the product.
static AffineMap matchLoops(linalg::GenericOp op, AffineMap reads,
                            AffineMap writes, ArrayRef<int64_t> shape) {
  SmallVector<AffineExpr> loops(op.getNumLoops());
  if (!reads.isProjectedPermutation(/*allowZeroInResults=*/true))
    return {};
  for (auto [read, written, size] :
       llvm::zip(reads.getResults(), writes.getResults(), shape)) {
    auto dim = dyn_cast<AffineDimExpr>(read);
    if (size != 1 && !(dim && isa<AffineDimExpr>(written)))
      return {};
    if (dim)
      loops[dim.getPosition()] = written;
  }
  for (auto [loop, extent] : llvm::zip(loops, op.getStaticLoopRanges())) {
    if (!loop && extent != 1)
      return {};
    if (!loop)
      loop = getAffineConstantExpr(0, op.getContext());
  }
  return AffineMap::get(writes.getNumDims(), 0, loops, op.getContext());
}

/// Whether running `op` tile by tile, between the contraction's tiles, reads
/// and writes the same values as running it afterwards.
static bool canInterleave(linalg::LinalgOp contraction, linalg::GenericOp op,
                          OpOperand &product) {
  auto sameElements = [&](OpOperand &x, OpOperand &y) {
    return x.get() == y.get() &&
           op.getMatchingIndexingMap(&x) == op.getMatchingIndexingMap(&y);
  };
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if ((type && !type.isStrided()) ||
        (!sameElements(operand, product) &&
         mayOverlap(operand.get(), product.get())))
      return false;
  }
  for (OpOperand &result : op.getDpsInitsMutable())
    if (!op.getMatchingIndexingMap(&result).isPermutation() ||
        llvm::any_of(contraction.getDpsInputs(), [&](Value input) {
          return mayOverlap(result.get(), input);
        }))
      return false;
  return op.getNumReductionLoops() == 0 &&
         llvm::all_of(*op.getBlock(), [](Operation &inner) {
           return inner.getNumRegions() == 0 && isMemoryEffectFree(&inner);
         });
}

Epilogue findEpilogue(linalg::LinalgOp contraction, const Fill &fill,
                      const LoopSpace &space) {
  if (!contraction.hasPureBufferSemantics())
    return {};
  auto op = dyn_cast_or_null<linalg::GenericOp>(
      nearestAccess(contraction, /*forwards=*/true));
  if (!op || !op->hasAttr(kEpilogueAttr) || !op.hasPureBufferSemantics() ||
      isContraction(op))
    return {};
  OpOperand *init = contraction.getDpsInitOperand(0);
  Value buffer = init->get();
  auto *product = llvm::find_if(op->getOpOperands(), [&](OpOperand &operand) {
    return operand.get() == buffer;
  });
  if (product == op->getOpOperands().end() ||
      !canInterleave(contraction, op, *product))
    return {};
  Epilogue epilogue{op, matchLoops(op, op.getMatchingIndexingMap(product),
                                   contraction.getMatchingIndexingMap(init),
                                   contraction.getShape(init))};
  if (!epilogue.loops ||
      !llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
        return space.isLinear(epilogue.address(operand).map);
      }))
    return {};

  epilogue.consumesProduct =
      fill && buffer.getDefiningOp<memref::AllocOp>() &&
      !llvm::is_contained(op.getDpsInits(), buffer) &&
      llvm::all_of(buffer.getUsers(), [&](Operation *user) {
        return user == fill.op || user == contraction || user == op ||
               isa<memref::DeallocOp, memref::DimOp>(user);
      });
  for (OpOperand &result : op.getDpsInitsMutable())
    if (!op.payloadUsesValueFromOperand(&result) &&
        getElementTypeOrSelf(result.get()) == getElementTypeOrSelf(buffer) &&
        llvm::none_of(op.getDpsInputs(), [&](Value input) {
          return mayOverlap(result.get(), input);
        }))
      epilogue.spareResult = &result;
  return epilogue;
}

} // namespace deeptile
