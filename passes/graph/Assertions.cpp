//===- Assertions.cpp - Run-time checks on sizes --------------------------===//

#include "passes/graph/Assertions.h"

#include "passes/graph/Graph.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace deeptile {

Index readShape(IndexBuilder &b, Value shape, int64_t dim) {
  Value size =
      b.createOrFold<tensor::ExtractOp>(b.loc, shape, ValueRange{b.value(dim)});
  if (!size.getType().isIndex())
    size = b.createOrFold<arith::IndexCastOp>(b.loc, b.getIndexType(), size);
  return getAsOpFoldResult(size);
}

Index Assertions::answer(Operation *op) {
  auto query = dyn_cast<tensor::DimOp>(op);
  std::optional<int64_t> dim = query ? query.getConstantIndex() : std::nullopt;
  auto type =
      dim ? dyn_cast<RankedTensorType>(query.getSource().getType()) : nullptr;
  if (!type || *dim < 0 || *dim >= type.getRank())
    return nullptr;
  return sizeOf(query.getSource(), *dim);
}

/// A size of a tensor, in terms of the operands of its op. Null if the op does
/// not tell.
Index Assertions::deduce(OpResult result, int64_t dim) {
  Operation *op = result.getOwner();
  if (auto styled = dyn_cast<DestinationStyleOpInterface>(op))
    return sizeOf(styled.getTiedOpOperand(result)->get(), dim);
  if (isa<tensor::CastOp, tensor::BitcastOp>(op))
    return sizeOf(op->getOperand(0), dim);
  b.setInsertionPoint(op);
  if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
    return readShape(b, reshape.getShape(), dim);
  if (!isa<ReifyRankedShapedTypeOpInterface>(op) ||
      isa<bufferization::AllocTensorOp>(op))
    return nullptr;
  size_t first = built.size();
  Index size =
      reifyDimOfResult(b, op, static_cast<int>(result.getResultNumber()),
                       static_cast<int>(dim))
          .value_or(Index());
  for (size_t i = first, end = built.size(); i < end; ++i)
    if (Index traced = answer(built[i])) {
      b.setInsertionPoint(built[i]);
      Value asked = built[i]->getResult(0);
      asked.replaceAllUsesWith(b.value(traced));
      size = size == Index(asked) ? traced : size;
    }
  return size;
}

Index Assertions::sizeOf(Value shaped, int64_t dim) {
  auto type = cast<ShapedType>(shaped.getType());
  if (type.hasRank() && !type.isDynamicDim(dim))
    return b.index(type.getDimSize(dim));
  // A size of unknown rank may be read only once the rank has been checked.
  if (!type.hasRank())
    return linalg::createOrFoldDimOp(b, b.loc, shaped, dim);
  if (Index known = sizes.lookup({shaped, dim}))
    return known;
  OpBuilder::InsertionGuard guard(b);
  auto result = dyn_cast<OpResult>(shaped);
  Index size = result && isa<TensorType>(type) ? deduce(result, dim) : nullptr;
  if (!size) {
    b.setInsertionPointAfterValue(shaped);
    size = linalg::createFoldedDimOp(b, b.loc, shaped, dim);
  }
  return sizes[{shaped, dim}] = size;
}

bool Assertions::visit(Operation *op) {
  current = op;
  b.loc = op->getLoc();
  // Nothing but insertions may stand in a forall's terminator.
  b.setInsertionPoint(isa_and_present<scf::InParallelOp>(op->getParentOp())
                          ? op->getParentOp()
                          : op);
  if (Index size = answer(op)) {
    op->getResult(0).replaceAllUsesWith(b.value(size));
    built.push_back(op);
    return false;
  }
  // Tracing each operand now keeps the recursion shallow on a long chain.
  for (Value operand : op->getOperands())
    if (auto type = dyn_cast<RankedTensorType>(operand.getType()))
      for (int64_t dim : llvm::seq(type.getRank()))
        sizeOf(operand, dim);
  return true;
}

Size Assertions::size(OpOperand &operand, int64_t dim) {
  Index size = sizeOf(operand.get(), dim);
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return {size, llvm::formatv("dimension {0} of operand {1}, which is {2}",
                                dim, operand.getOperandNumber(), *known)};
  Operation *query = cast<Value>(size).getDefiningOp();
  if (isa_and_present<tensor::DimOp, memref::DimOp>(query))
    if (auto argument = dyn_cast<BlockArgument>(query->getOperand(0));
        argument && argument.getOwner()->isEntryBlock())
      if (auto function =
              dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()))
        return {size, llvm::formatv(
                          "dimension {0} of the function's argument {1}",
                          getConstantIntValue(query->getOperand(1)).value_or(0),
                          argument.getArgNumber())};
  return {size, llvm::formatv("dimension {0} of operand {1}", dim,
                              operand.getOperandNumber())};
}

void Assertions::require(Value condition, const Twine &fault) {
  if (matchPattern(condition, m_One()))
    return;
  b.make<cf::AssertOp>(condition,
                       (describePlace(b.loc) + "the sizes disagree: " +
                        current->getName().getStringRef() + " " + fault)
                           .str());
  checkedBlocks.insert(b.getInsertionBlock());
}

void Assertions::requireEqual(const Size &x, const Size &y) {
  auto [low, high] =
      std::minmax({x.value.getOpaqueValue(), y.value.getOpaqueValue()});
  if (low != high && compared.insert({b.getInsertionBlock(), low, high}).second)
    require(b.compare(arith::CmpIPredicate::eq, x.value, y.value),
            "needs " + x.name + " to equal " + y.name);
}

/// Whether `op` is arithmetic on numbers and sizes that can run at any time.
static bool isArithmetic(Operation *op) {
  return isa<tensor::DimOp, memref::DimOp>(op)
             ? isPure(op)
             : isPure(op) && op->getNumRegions() == 0 &&
                   !op->hasTrait<OpTrait::IsTerminator>() &&
                   llvm::none_of(op->getOperandTypes(),
                                 llvm::IsaPred<ShapedType>) &&
                   llvm::none_of(op->getResultTypes(),
                                 llvm::IsaPred<ShapedType>);
}

/// Moves assertions, and the arithmetic beside them, ahead of the work that
/// they don't depend on. They keep their order, and pass no call.
static void hoistAssertions(Block &block) {
  // The ops that stay where they are; the first is where the others go.
  SetVector<Operation *> passed;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    bool asserts = isa<cf::AssertOp>(op);
    bool moves = (asserts || isArithmetic(&op)) &&
                 llvm::none_of(op.getOperands(), [&](Value operand) {
                   return passed.contains(operand.getDefiningOp());
                 });
    if (moves && !passed.empty())
      op.moveBefore(passed.front());
    else if (asserts || isa<CallOpInterface>(op))
      passed.clear();
    else if (!moves)
      passed.insert(&op);
  }
}

void Assertions::finish() {
  for (Operation *op : llvm::reverse(built))
    if (isOpTriviallyDead(op))
      op->erase();
  for (Block *block : checkedBlocks)
    hoistAssertions(*block);
}

} // namespace deeptile
