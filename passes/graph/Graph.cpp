//===- Graph.cpp - Terms shared by the passes on tensors ------------------===//

#include "passes/graph/Graph.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace deeptile {

bool isPointwise(Operation *op) {
  auto generic = dyn_cast_or_null<linalg::GenericOp>(op);
  return generic && generic.hasPureTensorSemantics() &&
         generic.getNumDpsInits() > 0 && generic.isAllParallelLoops() &&
         llvm::all_of(generic.getDpsInitsMutable(), [&](OpOperand &init) {
           return generic.getMatchingIndexingMap(&init).isPermutation() &&
                  !generic.payloadUsesValueFromOperand(&init);
         });
}

bool isDataMovement(Operation *op) {
  return isPointwise(op) &&
         cast<linalg::GenericOp>(op).getBody()->without_terminator().empty();
}

bool isReshape(Operation *op) {
  return isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op);
}

Value skipReshapes(Value value) {
  while (isReshape(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool comesAfter(OpOperand &use, Operation *op) {
  Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
  return !user || op->isBeforeInBlock(user);
}

bool isProduct(Value value) {
  auto op = value.getDefiningOp<linalg::LinalgOp>();
  return op && op.hasPureTensorSemantics() && isContraction(op);
}

/// Whether the product's contraction could be moved to just before the reader,
/// and that needs each element only where it is computed.
static bool canFollow(linalg::GenericOp reader, OpOperand *product) {
  AffineMap map = reader.getMatchingIndexingMap(product);
  return map.isPermutation() &&
         product->get().getParentBlock() == reader->getBlock() &&
         llvm::all_of(product->get().getUses(), [&](OpOperand &use) {
           if (use.getOwner() == reader)
             return reader.getMatchingIndexingMap(&use) == map;
           return comesAfter(use, reader);
         });
}

OpOperand *findProduct(linalg::GenericOp op) {
  if (!isPointwise(op) || !isMemoryEffectFree(op))
    return nullptr;
  OpOperand *last = nullptr;
  for (OpOperand *input : op.getDpsInputOperands())
    if (isProduct(input->get()) && canFollow(op, input) &&
        (!last || last->get().getDefiningOp()->isBeforeInBlock(
                      input->get().getDefiningOp())))
      last = input;
  return last;
}

Value createEmptyLike(OpBuilder &builder, Value tensor,
                      ArrayRef<int64_t> order) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, tensor.getLoc(), tensor);
  if (!order.empty())
    applyPermutationToVector(sizes, order);
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  if (!order.empty())
    applyPermutationToVector(shape, order);
  SmallVector<Value> dynamicSizes;
  for (auto [extent, size] : llvm::zip_equal(shape, sizes))
    if (ShapedType::isDynamic(extent))
      dynamicSizes.push_back(
          getValueOrCreateConstantIndexOp(builder, tensor.getLoc(), size));
  return tensor::EmptyOp::create(builder, tensor.getLoc(), type.clone(shape),
                                 dynamicSizes);
}

Value getSplatValue(OpBuilder &builder, Value tensor) {
  tensor = skipReshapes(tensor);
  Type element = getElementTypeOrSelf(tensor);
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return fill.value().getType() == element ? fill.value() : nullptr;
  SplatElementsAttr splat;
  if (!element.isIntOrIndexOrFloat() || !isa<TensorType>(tensor.getType()) ||
      !matchPattern(tensor, m_Constant(&splat)))
    return nullptr;
  return arith::ConstantOp::materialize(
      builder, splat.getSplatValue<Attribute>(), element, tensor.getLoc());
}

bool simplify(Operation *root, RewritePatternSet patterns) {
  MLIRContext *context = root->getContext();
  const StringRef dialects[] = {"affine", "arith", "linalg", "tensor"};
  for (StringRef dialect : dialects)
    context->getLoadedDialect(dialect)->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    if (llvm::is_contained(dialects, op.getDialectNamespace()))
      op.getCanonicalizationPatterns(patterns, context);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  memref::populateResolveShapedTypeResultDimsPatterns(patterns);
  bool changed = false;
  // Every state on the way is right, so not converging is no error.
  (void)applyPatternsGreedily(root, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal(),
                              &changed);
  return changed;
}

} // namespace deeptile
