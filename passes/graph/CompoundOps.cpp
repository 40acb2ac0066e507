//===- CompoundOps.cpp - Tensor ops that are several plain ones -----------===//

#include "passes/graph/CompoundOps.h"

#include "passes/graph/Graph.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace deeptile {

/// A new tensor of `type`, whose elements `body` gives. They have the `sizes`,
/// and are computed from the same elements of `inputs`.
static Value map(IndexBuilder &b, RankedTensorType type, ArrayRef<Index> sizes,
                 ValueRange inputs, function_ref<Value(ValueRange)> body) {
  Value empty = createEmpty(b, b.loc, type, sizes);
  return b
      .make<linalg::GenericOp>(
          type, inputs, empty,
          SmallVector(inputs.size() + 1,
                      b.getMultiDimIdentityMap(sizes.size())),
          SmallVector(sizes.size(), utils::IteratorType::parallel),
          [&](OpBuilder &inner, Location, ValueRange elements) {
            OpBuilder::InsertionGuard guard(b);
            b.setInsertionPointToEnd(inner.getInsertionBlock());
            b.make<linalg::YieldOp>(body(elements));
          })
      .getResult(0);
}

static Value convertTensor(IndexBuilder &b, Value tensor, Type element) {
  return map(b, cast<RankedTensorType>(tensor.getType()).clone(element),
             tensor::getMixedSizes(b, b.loc, tensor), tensor,
             [&](ValueRange x) { return convert(b, x[0], element); });
}

/// A softmax of bf16 or f16 is computed in f32, and rounded once.
static Value expandSoftmax(IndexBuilder &b, linalg::SoftmaxOp op) {
  Type element = op.getInputOperandType().getElementType();
  if (!op.hasPureTensorSemantics() || !isa<FloatType>(element))
    return nullptr;
  bool widens = bitsOf(element) < 32;
  if (widens) {
    op.getInputMutable().set(convertTensor(b, op.getInput(), b.getF32Type()));
    op.getOutputMutable().set(createEmptyLike(b, op.getInput()));
  }
  Value result = op.decomposeOperation(b)->front();
  return widens ? convertTensor(b, result, element) : result;
}

/// Upstream's decomposition can't crop, which negative padding does.
static Value expandPad(IndexBuilder &b, tensor::PadOp op) {
  auto larger = [&](Index x, Index y) {
    Value lhs = b.value(x);
    return getAsOpFoldResult(
        b.createOrFold<arith::MaxSIOp>(b.loc, lhs, b.value(y)));
  };
  Index zero = b.index(0);
  SmallVector<Index> sizes, from, to, kept;
  for (auto [size, low, high] :
       llvm::zip_equal(tensor::getMixedSizes(b, b.loc, op.getSource()),
                       op.getMixedLowPad(), op.getMixedHighPad())) {
    Index total = sizes.emplace_back(b.add(size, b.add(low, high)));
    if (getConstantIntValue(low) >= 0 && getConstantIntValue(high) >= 0) {
      from.push_back(zero);
      to.push_back(low);
      kept.push_back(size);
      continue;
    }
    from.push_back(b.min(larger(b.sub(zero, low), zero), size));
    to.push_back(b.min(larger(low, zero), total));
    Index left = b.sub(size, from.back());
    kept.push_back(b.min(left, b.sub(total, to.back())));
  }
  Value result = createEmpty(b, b.loc, op.getType(), sizes);
  if (Value filler = op.getConstantPaddingValue()) {
    if (filler.getParentRegion() == &op.getRegion())
      filler = b.clone(*filler.getDefiningOp())->getResult(0);
    result = b.make<linalg::FillOp>(filler, result).result();
  } else {
    auto generate = b.make<tensor::GenerateOp>(
        op.getType(), result.getDefiningOp()->getOperands());
    generate.getBody().takeBody(op.getRegion());
    result = generate;
  }
  if (llvm::any_of(kept, isZeroInteger))
    return result;
  const SmallVector<Index> ones(sizes.size(), b.index(1));
  Value part = b.createOrFold<tensor::ExtractSliceOp>(b.loc, op.getSource(),
                                                      from, kept, ones);
  if (kept == tensor::getMixedSizes(b, b.loc, op.getSource()))
    part = op.getSource();
  return b.make<tensor::InsertSliceOp>(part, result, to, kept, ones);
}

static Value expandBitcast(IndexBuilder &b, tensor::BitcastOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || !op.getSource().getType().hasRank())
    return nullptr;
  auto signless = [&](Type element) {
    return isa<IntegerType>(element) ? b.getIntegerType(bitsOf(element))
                                     : element;
  };
  // Only signs set these types apart, and LLVM has none.
  auto relabel = [&](Value x, Type to) {
    return x.getType() == to
               ? x
               : b.make<UnrealizedConversionCastOp>(to, x).getResult(0);
  };
  return map(b, type, tensor::getMixedSizes(b, b.loc, op.getSource()),
             op.getSource(), [&](ValueRange x) {
               Value bits = relabel(x[0], signless(x[0].getType()));
               bits = b.createOrFold<arith::BitcastOp>(
                   b.loc, signless(type.getElementType()), bits);
               return relabel(bits, type.getElementType());
             });
}

namespace {

/// How a gather or a scatter finds elements of `whole`. Its other tensor, the
/// *parts*, has the leading dimensions of `indices`, then those of `whole`, of
/// which it may leave out the indexed ones.
struct Indexing {
  Value whole, indices;
  ArrayRef<int64_t> indexedDims;
  RankedTensorType parts;

  int64_t batchRank() const {
    return cast<ShapedType>(indices.getType()).getRank() - 1;
  }
  bool keepsIndexedDims() const {
    return parts.getRank() ==
           batchRank() + cast<ShapedType>(whole.getType()).getRank();
  }
  SmallVector<Index> sizesOfParts(IndexBuilder &b) const;
  /// The place in `whole` of the element of the parts at `position`.
  SmallVector<Value> locate(IndexBuilder &b, ValueRange position) const;
  void assertInRange(IndexBuilder &b, StringRef name) const;
};

} // namespace

SmallVector<Index> Indexing::sizesOfParts(IndexBuilder &b) const {
  SmallVector<Index> sizes = tensor::getMixedSizes(b, b.loc, indices);
  sizes.pop_back();
  for (auto [dim, size] :
       llvm::enumerate(tensor::getMixedSizes(b, b.loc, whole)))
    if (!llvm::is_contained(indexedDims, static_cast<int64_t>(dim)))
      sizes.push_back(size);
    else if (keepsIndexedDims())
      sizes.push_back(b.index(1));
  return sizes;
}

SmallVector<Value> Indexing::locate(IndexBuilder &b,
                                    ValueRange position) const {
  SmallVector<Value> place, at = position.take_front(batchRank());
  at.emplace_back();
  int64_t next = batchRank();
  for (int64_t dim : llvm::seq(cast<ShapedType>(whole.getType()).getRank())) {
    const int64_t *indexed = llvm::find(indexedDims, dim);
    if (indexed == indexedDims.end()) {
      place.push_back(position[next++]);
      continue;
    }
    next += keepsIndexedDims() ? 1 : 0;
    at.back() = b.value(indexed - indexedDims.begin());
    place.push_back(
        convert(b, b.make<tensor::ExtractOp>(indices, at), b.getIndexType()));
  }
  return place;
}

/// A loop nest over `sizes` that carries one value.
static Value iterate(IndexBuilder &b, ArrayRef<Index> sizes, Value initial,
                     function_ref<Value(ValueRange, Value)> body) {
  const SmallVector<Value> zeros(sizes.size(), b.value(0)),
      ones(sizes.size(), b.value(1)),
      ends = getValueOrCreateConstantIndexOp(b, b.loc, sizes);
  return scf::buildLoopNest(
             b, b.loc, zeros, ends, ones, initial,
             [&](OpBuilder &inner, Location, ValueRange position,
                 ValueRange carried) {
               OpBuilder::InsertionGuard guard(b);
               b.restoreInsertionPoint(inner.saveInsertionPoint());
               return scf::ValueVector{body(position, carried[0])};
             })
      .results[0];
}

void Indexing::assertInRange(IndexBuilder &b, StringRef name) const {
  SmallVector<Index> sizes = tensor::getMixedSizes(b, b.loc, indices);
  sizes.pop_back();
  const SmallVector<Index> limits = tensor::getMixedSizes(b, b.loc, whole);
  Value inRange =
      iterate(b, sizes, b.make<arith::ConstantIntOp>(1, 1),
              [&](ValueRange batch, Value all) {
                SmallVector<Value> position = batch;
                position.resize(parts.getRank(), b.value(0));
                const SmallVector<Value> place = locate(b, position);
                for (int64_t dim : indexedDims)
                  all = b.both(all, b.compare(arith::CmpIPredicate::ult,
                                              place[dim], limits[dim]));
                return all;
              });
  b.make<cf::AssertOp>(inRange, describePlace(b.loc) + "an index of " +
                                    name.str() + " is out of range");
}

static Value expandGather(IndexBuilder &b, tensor::GatherOp op) {
  const Indexing indexing{op.getSource(), op.getIndices(), op.getGatherDims(),
                          op.getType()};
  indexing.assertInRange(b, op.getOperationName());
  return map(b, op.getType(), indexing.sizesOfParts(b), {}, [&](ValueRange) {
    auto position = llvm::map_to_vector(
        llvm::seq(op.getType().getRank()),
        [&](int64_t dim) -> Value { return b.make<linalg::IndexOp>(dim); });
    return b.make<tensor::ExtractOp>(op.getSource(),
                                     indexing.locate(b, position));
  });
}

static Value expandScatter(IndexBuilder &b, tensor::ScatterOp op) {
  const Indexing indexing{op.getDest(), op.getIndices(), op.getScatterDims(),
                          op.getSource().getType()};
  const SmallVector<Index> sizes = indexing.sizesOfParts(b);
  for (auto [size, given] :
       llvm::zip_equal(sizes, tensor::getMixedSizes(b, b.loc, op.getSource())))
    b.make<cf::AssertOp>(b.compare(arith::CmpIPredicate::eq, size, given),
                         describePlace(b.loc) +
                             "the sizes disagree: tensor.scatter needs one "
                             "part of its destination for each index");
  indexing.assertInRange(b, op.getOperationName());
  return iterate(b, sizes, op.getDest(), [&](ValueRange position, Value whole) {
    Value element = b.make<tensor::ExtractOp>(op.getSource(), position);
    return b.make<tensor::InsertOp>(element, whole,
                                    indexing.locate(b, position));
  });
}

/// Replaces each op of type Op by what `expand` makes of it, unless that is
/// null.
template <typename Op>
static void expandAll(Operation *root, Value (*expand)(IndexBuilder &, Op)) {
  root->walk([&](Op op) {
    IndexBuilder b(op);
    if (Value result = expand(b, op))
      b.replaceOp(op, result);
  });
}

void expandUnbufferizableOps(Operation *root) {
  expandAll(root, expandBitcast);
  expandAll(root, expandGather);
  expandAll(root, expandScatter);
}

void expandCompoundOps(Operation *root) {
  IRRewriter rewriter(root->getContext());
  // Upstream's shortcuts through slices mistake one unit dimension for another.
  root->walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto pack = dyn_cast<linalg::PackOp>(op))
      (void)linalg::lowerPack(rewriter, pack,
                              /*lowerPadLikeWithInsertSlice=*/false);
    else if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
      (void)linalg::lowerUnPack(rewriter, unpack,
                                /*lowerUnpackLikeWithExtractSlice=*/false);
  });
  // Upstream folds a fill through a copy even if that converts its elements.
  root->walk([&](linalg::CopyOp copy) {
    rewriter.setInsertionPoint(copy);
    if (getElementTypeOrSelf(copy.getInputs()[0]) !=
        getElementTypeOrSelf(copy.getOutputs()[0]))
      (void)linalg::generalizeNamedOp(rewriter, copy);
  });
  expandAll(root, expandPad);
  expandAll(root, expandSoftmax);
  expandUnbufferizableOps(root);
}

} // namespace deeptile
