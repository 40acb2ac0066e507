//===- Decompose.cpp - From a front end's ops to a few plain ones ---------===//
//
// Fusion understands linalg ops, expand_shape and collapse_shape. When sizes
// are dynamic, PyTorch spells a view as a tensor.reshape whose shape allows for
// a negative size, and a broadcast as a gather that allows for a size of 1.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/CompoundOps.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Simplify.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_DECOMPOSEPASS
#include "passes/Passes.h.inc"

/// Spells a power of 1/2, -1/2 or 3/4 with square roots. Upstream's spelling is
/// wrong at minus infinity and at minus zero.
static LogicalResult spellRoot(math::PowFOp op, PatternRewriter &rewriter) {
  APFloat constant(0.0);
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&constant)) ||
      llvm::none_of(std::array{0.5, -0.5, 0.75}, [&](double exponent) {
        return constant.isExactlyValue(exponent);
      }))
    return failure();
  Location loc = op.getLoc();
  const llvm::fltSemantics &format = constant.getSemantics();
  auto number = [&](const APFloat &value) {
    return createScalarOrSplatConstant(rewriter, loc, op.getType(), value);
  };
  Value isLowest =
      arith::CmpFOp::create(rewriter, loc, arith::CmpFPredicate::OEQ,
                            op.getLhs(), number(APFloat::getInf(format, true)));
  Value root = math::AbsFOp::create(
      rewriter, loc, math::SqrtOp::create(rewriter, loc, op.getLhs()));
  root = arith::SelectOp::create(rewriter, loc, isLowest,
                                 number(APFloat::getInf(format)), root);
  if (constant.isNegative())
    root = arith::DivFOp::create(rewriter, loc, number(APFloat::getOne(format)),
                                 root);
  else if (constant.isExactlyValue(0.75))
    root = arith::MulFOp::create(rewriter, loc, root,
                                 math::SqrtOp::create(rewriter, loc, root));
  rewriter.replaceOp(op, root);
  return success();
}

/// A power of bf16 or f16, such as rsqrt, is computed in f32. It is then
/// rounded once, though it becomes several ops.
template <typename Power>
static LogicalResult widenPower(Power op, PatternRewriter &rewriter) {
  if (bitsOf(getElementTypeOrSelf(op.getType())) != 16)
    return failure();
  IndexBuilder b(op, rewriter.getListener());
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return operand.getType() == op.getType()
               ? convert(b, operand, b.getF32Type())
               : operand;
  });
  Value power = b.make<Power>(operands[0].getType(), operands);
  rewriter.replaceOp(op, convert(b, power, getElementTypeOrSelf(op.getType())));
  return success();
}

/// Looks through casts between index and i64, which lose nothing.
static Value skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<arith::IndexCastOp>()) {
    if (!cast.getType().isInteger(64) && !cast.getIn().getType().isInteger(64))
      break;
    value = cast.getIn();
  }
  return value;
}

/// Decides `size < 0` and `size >= 0`.
static LogicalResult foldSignOfSize(arith::CmpIOp op,
                                    PatternRewriter &rewriter) {
  bool atLeast = op.getPredicate() == arith::CmpIPredicate::sge;
  if ((!atLeast && op.getPredicate() != arith::CmpIPredicate::slt) ||
      !matchPattern(op.getRhs(), m_Zero()) ||
      !skipCasts(op.getLhs()).getDefiningOp<tensor::DimOp>())
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantIntOp>(op, atLeast, 1);
  return success();
}

/// The value that gives a dynamic size of `tensor`, if an op has stated it.
static Value findSize(Value tensor, unsigned dim) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(dim))
    return nullptr;
  unsigned position = type.getDynamicDimIndex(dim);
  Operation *op = tensor.getDefiningOp();
  if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op))
    return skipCasts(empty.getDynamicSizes()[position]);
  if (auto expand = dyn_cast_or_null<tensor::ExpandShapeOp>(op))
    if (auto size = dyn_cast<Value>(expand.getMixedOutputShape()[dim]))
      return skipCasts(size);
  if (auto collapse = dyn_cast_or_null<tensor::CollapseShapeOp>(op)) {
    ReassociationIndices group = collapse.getReassociationIndices()[dim];
    llvm::erase_if(group, [&](int64_t part) {
      return collapse.getSrcType().getDimSize(part) == 1;
    });
    return group.size() == 1 ? findSize(collapse.getSrc(), group[0]) : nullptr;
  }
  if (auto styled = dyn_cast_or_null<DestinationStyleOpInterface>(op))
    return findSize(styled.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                    dim);
  for (Operation *user : tensor.getUsers())
    if (auto size = dyn_cast<tensor::DimOp>(user))
      if (size.getConstantIndex() == dim)
        return size;
  return nullptr;
}

/// Turns a tensor.reshape that only splits or only merges static sizes into the
/// op that says so.
static LogicalResult recoverReshape(tensor::ReshapeOp op,
                                    PatternRewriter &rewriter) {
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto to = dyn_cast<RankedTensorType>(op.getType());
  auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  if (!from || !to)
    return failure();
  // Equal dynamic sizes get equal stand-ins, and others coprime ones, so that
  // static shapes regroup exactly as these do.
  SmallVector<int64_t> primes = {1009, 1013, 1019};
  llvm::erase_if(primes, [&](int64_t prime) {
    return llvm::any_of(
        llvm::concat<const int64_t>(from.getShape(), to.getShape()),
        [&](int64_t size) { return size % prime == 0; });
  });
  SmallVector<Value> known;
  auto standIn = [&](Value size) -> int64_t {
    size_t at = llvm::find(known, size) - known.begin();
    if (!size || at >= primes.size())
      return 0;
    if (at == known.size())
      known.push_back(size);
    return primes[at];
  };
  SmallVector<int64_t> before(from.getShape()), after(to.getShape());
  for (auto [dim, size] : llvm::enumerate(before))
    if (ShapedType::isDynamic(size))
      size = standIn(findSize(op.getSource(), dim));
  for (auto [dim, size] : llvm::enumerate(after))
    if (ShapedType::isDynamic(size))
      size = standIn(shape ? skipCasts(shape.getElements()[dim]) : Value());
  if (llvm::is_contained(before, 0) || llvm::is_contained(after, 0))
    return failure();
  auto groups =
      getReassociationIndicesForReshape(from.clone(before), to.clone(after));
  if (!groups || from.getNumDynamicDims() != to.getNumDynamicDims())
    return failure();
  if (from.getRank() > to.getRank())
    rewriter.replaceOpWithNewOp<tensor::CollapseShapeOp>(op, to, op.getSource(),
                                                         *groups);
  else
    rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(op, to, op.getSource(),
                                                       *groups);
  return success();
}

/// The loop of `op` that `index` follows over the whole of dimension `dim` of
/// `tensor`, or the constant 0 on a unit dimension. Otherwise null.
static AffineExpr readIndex(linalg::GenericOp op, Value tensor, unsigned dim,
                            Value index) {
  int64_t extent = cast<ShapedType>(tensor.getType()).getDimSize(dim);
  if (extent == 1 && matchPattern(index, m_Zero()))
    return getAffineConstantExpr(0, op.getContext());
  Value size = findSize(tensor, dim);
  // In `size == 1 ? 0 : i`, an `i` below that same size is 0 as well.
  if (auto select = index.getDefiningOp<arith::SelectOp>())
    if (auto test = select.getCondition().getDefiningOp<arith::CmpIOp>())
      if (test.getPredicate() == arith::CmpIPredicate::eq &&
          skipCasts(test.getLhs()) == size &&
          matchPattern(test.getRhs(), m_One()) &&
          matchPattern(select.getTrueValue(), m_Zero()))
        index = select.getFalseValue();
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  Value init = op.getDpsInits()[0];
  if (!loop ||
      extent != cast<ShapedType>(init.getType()).getDimSize(loop.getDim()) ||
      (ShapedType::isDynamic(extent) &&
       (!size || size != findSize(init, loop.getDim()))))
    return {};
  return getAffineDimExpr(loop.getDim(), op.getContext());
}

/// Makes an input of a tensor.extract that only follows the loops.
static LogicalResult recoverInput(tensor::ExtractOp extract,
                                  PatternRewriter &rewriter) {
  auto op = dyn_cast<linalg::GenericOp>(extract->getParentOp());
  Value tensor = extract.getTensor();
  if (!isPointwise(op) || tensor.getParentBlock() == op.getBody() ||
      !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isIdentity())
    return failure();
  SmallVector<AffineExpr> indices;
  for (auto [dim, index] : llvm::enumerate(extract.getIndices()))
    indices.push_back(readIndex(op, tensor, dim, index));
  if (llvm::is_contained(indices, AffineExpr()))
    return failure();
  unsigned position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position,
              AffineMap::get(op.getNumLoops(), 0, indices, op.getContext()));
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputsMutable().append(tensor);
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
    op.getBody()->insertArgument(position, extract.getType(), extract.getLoc());
  });
  rewriter.replaceOp(extract, op.getBody()->getArgument(position));
  return success();
}

namespace {

struct DecomposePass : impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    // A single number folds only when it is inline, and upstream crashes on
    // lowering a resource of rank 0.
    inlineResources(getOperation(),
                    [](ShapedType type) { return type.getNumElements() == 1; });
    expandCompoundOps(getOperation());
    getOperation()->walk([&](linalg::PackOp op) {
      op.emitOpError("needs tensors and static tile sizes");
      signalPassFailure();
    });
    RewritePatternSet patterns(&getContext());
    // These go before upstream's patterns for powers, whose benefit is 8.
    patterns.add(widenPower<math::PowFOp>, /*benefit=*/20);
    patterns.add(widenPower<math::FPowIOp>, /*benefit=*/20);
    patterns.add(widenPower<math::RsqrtOp>);
    patterns.add(spellRoot, /*benefit=*/10);
    patterns.add(foldSignOfSize).add(recoverReshape).add(recoverInput);
    tensor::populateDecomposeTensorConcatPatterns(patterns);
    populateMathAlgebraicSimplificationPatterns(patterns);
    simplify(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace deeptile
