//===- Simplify.cpp - Upstream's tidying, and its repairs -----------------===//

#include "passes/graph/Simplify.h"

#include "passes/graph/Graph.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace deeptile {

LogicalResult matchSizesToType(tensor::ExpandShapeOp op,
                               PatternRewriter &rewriter) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  if (op.getStaticOutputShape() == shape)
    return failure();
  SmallVector<Value> sizes =
      listDynamicSizes(rewriter, op.getLoc(), shape, op.getMixedOutputShape());
  rewriter.modifyOpInPlace(op, [&] {
    op.setStaticOutputShape(shape);
    op.getOutputShapeMutable().assign(sizes);
  });
  return success();
}

bool hasMisleadingLoops(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  return op && !cast<ShapedType>(tensor.getType()).hasStaticShape() &&
         !op.getIndexingMapMatchingResult(cast<OpResult>(tensor))
              .isProjectedPermutation();
}

static LogicalResult askDestination(tensor::DimOp op,
                                    PatternRewriter &rewriter) {
  auto result = dyn_cast<OpResult>(op.getSource());
  if (!result || !hasMisleadingLoops(result))
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getSourceMutable().set(cast<linalg::LinalgOp>(result.getOwner())
                                  .getDpsInits()[result.getResultNumber()]);
  });
  return success();
}

/// Folds constants into a slice that drops dimensions. Upstream would then drop
/// the first ones of size 1, which need not be the same.
template <typename Slice>
static LogicalResult foldIntoSlice(Slice op, PatternRewriter &rewriter) {
  constexpr bool extracts = std::is_same_v<Slice, tensor::ExtractSliceOp>;
  Value whole = op->getOperand(extracts ? 0 : 1);
  auto type = cast<RankedTensorType>(extracts ? op->getResult(0).getType()
                                              : op->getOperand(0).getType());
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets(),
                            sizes = op.getMixedSizes(),
                            strides = op.getMixedStrides();
  const std::array folded = {foldDynamicOffsetSizeList(offsets),
                             foldDynamicOffsetSizeList(sizes),
                             foldDynamicStrideList(strides)};
  if (type.getRank() == static_cast<int64_t>(sizes.size()) ||
      llvm::all_of(folded, failed) ||
      !verifyInBoundsSlice(cast<ShapedType>(whole.getType()).getShape(),
                           offsets, sizes, strides)
           .isValid)
    return failure();
  // A dimension that was dynamic was not dropped.
  SmallVector<int64_t> shape(type.getShape());
  int64_t *next = shape.begin();
  for (auto [before, size] : llvm::zip_equal(op.getStaticSizes(), sizes))
    if (ShapedType::isDynamic(before)) {
      next = std::find(next, shape.end(), before);
      *next++ = isa<Attribute>(size) ? *getConstantIntValue(size) : before;
    }
  if constexpr (extracts) {
    Value part = Slice::create(rewriter, op.getLoc(), type.clone(shape), whole,
                               offsets, sizes, strides);
    rewriter.replaceOpWithNewOp<tensor::CastOp>(op, type, part);
  } else {
    rewriter.setInsertionPoint(
        isa<scf::InParallelOp>(op->getParentOp()) ? op->getParentOp() : op);
    Value part = tensor::CastOp::create(rewriter, op.getLoc(),
                                        type.clone(shape), op.getSource());
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<Slice>(op, part, whole, offsets, sizes,
                                       strides);
  }
  return success();
}

bool simplify(Operation *root, RewritePatternSet patterns) {
  MLIRContext *context = root->getContext();
  const StringRef dialects[] = {"affine", "arith", "linalg", "tensor"};
  for (StringRef dialect : dialects)
    context->getLoadedDialect(dialect)->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    if (llvm::is_contained(dialects, op.getDialectNamespace()))
      op.getCanonicalizationPatterns(patterns, context);
  constexpr unsigned beforeUpstream = 10;
  patterns.add(matchSizesToType, beforeUpstream)
      .add(askDestination, beforeUpstream)
      .add(foldIntoSlice<tensor::ExtractSliceOp>, beforeUpstream)
      .add(foldIntoSlice<tensor::InsertSliceOp>, beforeUpstream)
      .add(foldIntoSlice<tensor::ParallelInsertSliceOp>, beforeUpstream);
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
