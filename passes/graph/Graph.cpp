//===- Graph.cpp - Terms shared by the passes on tensors ------------------===//

#include "passes/graph/Graph.h"

#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/DialectResourceBlobManager.h"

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

SmallVector<Value> listDynamicSizes(OpBuilder &builder, Location loc,
                                    ArrayRef<int64_t> shape,
                                    ArrayRef<OpFoldResult> sizes) {
  SmallVector<Value> values;
  for (auto [extent, size] : llvm::zip_equal(shape, sizes))
    if (ShapedType::isDynamic(extent))
      values.push_back(getValueOrCreateConstantIndexOp(builder, loc, size));
  return values;
}

Value createEmpty(OpBuilder &builder, Location loc, RankedTensorType type,
                  ArrayRef<OpFoldResult> sizes) {
  return tensor::EmptyOp::create(
      builder, loc, type,
      listDynamicSizes(builder, loc, type.getShape(), sizes));
}

Value createEmptyLike(OpBuilder &builder, Value tensor,
                      ArrayRef<int64_t> order) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, tensor.getLoc(), tensor);
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  if (!order.empty()) {
    applyPermutationToVector(sizes, order);
    applyPermutationToVector(shape, order);
  }
  return createEmpty(builder, tensor.getLoc(), type.clone(shape), sizes);
}

bufferization::AllocTensorOp copyForUsers(Value tensor, bool withContents) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tensor.getUses()));
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  SmallVector<Value> sizes;
  if (!withContents)
    sizes = tensor::createDynamicDimValues(builder, tensor.getLoc(), tensor);
  auto copy = bufferization::AllocTensorOp::create(
      builder, tensor.getLoc(), cast<RankedTensorType>(tensor.getType()), sizes,
      withContents ? tensor : nullptr);
  for (OpOperand *use : uses)
    use->set(copy);
  return copy;
}

void inlineResources(Operation *root, function_ref<bool(ShapedType)> chosen) {
  auto inlined = [&](auto value) -> decltype(value) {
    auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
    if (!resource || !chosen(resource.getType()))
      return value;
    ShapedType type = resource.getType();
    ArrayRef<char> data = resource.getData();
    if (static_cast<int64_t>(data.size()) !=
        type.getNumElements() * ceilDiv(bitsOf(type.getElementType()), 8))
      return value;
    // A resource has a byte for each i1, and an inline constant a bit.
    return type.getElementType().isInteger(1)
               ? DenseElementsAttr::get(
                     type, SmallVector<bool>(data.begin(), data.end()))
               : DenseElementsAttr::getFromRawBuffer(type, data);
  };
  root->walk([&](Operation *op) {
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      constant.setValueAttr(inlined(constant.getValue()));
    else if (auto global = dyn_cast<memref::GlobalOp>(op))
      global.setInitialValueAttr(inlined(global.getInitialValueAttr()));
  });
}

std::string describePlace(Location loc) {
  auto at = loc->findInstanceOf<FileLineColLoc>();
  return at ? (at.getFilename().getValue() + ":" + Twine(at.getLine()) + ": ")
                  .str()
            : "";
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

} // namespace deeptile
