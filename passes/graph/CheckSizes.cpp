//===- CheckSizes.cpp - Asserts what ops assume of dynamic sizes ----------===//
//
// This runs before any other rewrite, since those rely on the same assumptions:
// once a false tensor.cast has been folded into the op before it, nothing is
// left to compare.
//
// Upstream's run-time verification also checks each element's index, which
// would keep loops from being vectorized, and its conditions do not fold.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"
#include "passes/graph/Assertions.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using Predicate = arith::CmpIPredicate;

namespace deeptile {

#define GEN_PASS_DEF_CHECKSIZESPASS
#include "passes/Passes.h.inc"

static int64_t rankOf(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && type.hasRank() ? type.getRank() : 0;
}

static void checkSameShape(Assertions &a, OpOperand &x, OpOperand &y) {
  for (int64_t dim : llvm::seq(std::min(rankOf(x.get()), rankOf(y.get())))) {
    // Each may emit an op, and C++ leaves the order of arguments open.
    Size first = a.size(x, dim), second = a.size(y, dim);
    a.requireEqual(first, second);
  }
}

/// The highest value of `index` over loops of `extents`, which are not empty.
static Index highest(IndexBuilder &b, AffineExpr index,
                     ArrayRef<Index> extents) {
  SmallVector<int64_t> terms = linearTerms(index, extents.size());
  SmallVector<Index> corner;
  for (auto [loop, extent] : llvm::enumerate(extents))
    corner.push_back(terms.empty() || terms[loop] > 0
                         ? b.sub(extent, b.index(1))
                         : b.index(0));
  return affine::makeComposedFoldedAffineApply(
      b, b.loc, AffineMap::get(extents.size(), 0, index), corner);
}

static void checkLoops(Assertions &a, linalg::LinalgOp op) {
  if (!op.hasDynamicShape())
    return;
  SmallVector<Size> extents(op.getNumLoops());
  SmallVector<std::pair<AffineExpr, Size>> windows;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      Size size = a.size(operand, static_cast<int64_t>(dim));
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        windows.emplace_back(index, size);
      else if (Size &extent = extents[loop.getPosition()]; extent.value)
        a.requireEqual(size, extent);
      else
        extent = size;
    }
  IndexBuilder &b = a.builder();
  auto values = llvm::map_to_vector(extents, std::mem_fn(&Size::value));
  for (const auto &[index, size] : windows) {
    if (index.isSymbolicOrConstant() && !isa<AffineConstantExpr>(index))
      continue;
    Value fits =
        b.compare(Predicate::slt, highest(b, index, values), size.value);
    for (Index extent : values)
      fits = a.either(fits, b.compare(Predicate::eq, extent, b.index(0)));
    a.require(fits, "reads past " + size.name);
  }
}

/// Checks a slice of `whole`, and that `part`, if it is given, has its sizes.
static void checkSlice(Assertions &a, OffsetSizeAndStrideOpInterface op,
                       OpOperand &whole, OpOperand *part = nullptr) {
  IndexBuilder &b = a.builder();
  for (auto [dim, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    Size limit = a.size(whole, static_cast<int64_t>(dim));
    if (isZeroInteger(offset) && isOneInteger(stride) && size == limit.value)
      continue;
    Index last = b.add(offset, b.mul(b.sub(size, b.index(1)), stride));
    // As unsigned numbers, negative ones are too large.
    Value inside = b.compare(Predicate::ult, b.max(offset, last), limit.value);
    inside = b.createOrFold<arith::AndIOp>(
        b.loc, inside, b.compare(Predicate::sgt, size, b.index(0)));
    a.require(a.either(inside, b.compare(Predicate::eq, size, b.index(0))),
              "takes a slice that reaches outside " + limit.name);
  }
  if (!part)
    return;
  // A dimension that the part lacks has the static size 1.
  SmallVector<Index> sizes = op.getMixedSizes();
  llvm::erase_if(sizes, llvm::IsaPred<Attribute>);
  auto type = cast<ShapedType>(part->get().getType());
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      a.requireEqual(a.size(*part, dim), {sizes[type.getDynamicDimIndex(dim)],
                                          "the size of the slice"});
}

static void checkCast(Assertions &a, Operation *op) {
  OpOperand &source = op->getOpOperand(0);
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (!type.hasRank())
    return;
  IndexBuilder &b = a.builder();
  if (!cast<ShapedType>(source.get().getType()).hasRank()) {
    Value rank = isa<TensorType>(type)
                     ? Value(b.make<tensor::RankOp>(source.get()))
                     : b.make<memref::RankOp>(source.get());
    a.requireEqual({rank, "the rank of its operand"},
                   a.constant(type.getRank()));
  }
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    if (ShapedType::isStatic(size))
      a.requireEqual(a.size(source, static_cast<int64_t>(dim)),
                     a.constant(size));
}

/// Checks a size of the op's result, which its operands make `size`.
static void checkResult(Assertions &a, Value result, int64_t dim, Index size) {
  std::string name = "dimension " + std::to_string(dim) + " of its result";
  IndexBuilder &b = a.builder();
  if (auto type = cast<ShapedType>(result.getType()); !type.isDynamicDim(dim))
    a.requireEqual({size, name}, a.constant(type.getDimSize(dim)));
  else
    a.require(b.compare(Predicate::sge, size, b.index(0)),
              "makes " + name + " negative");
}

template <typename Expand>
static void checkExpansion(Assertions &a, Expand op) {
  const SmallVector<Index> sizes = op.getMixedOutputShape();
  for (auto [dim, group] : llvm::enumerate(op.getReassociationIndices())) {
    Index product = a.builder().index(1);
    for (int64_t part : group) {
      checkResult(a, op, part, sizes[part]);
      product = a.builder().mul(product, sizes[part]);
    }
    a.requireEqual(a.size(op.getSrcMutable(), static_cast<int64_t>(dim)),
                   {product, "the product of the sizes that it is split into"});
  }
}

static void checkReshape(Assertions &a, tensor::ReshapeOp op) {
  if (!op.getSource().getType().hasRank() || !op.getType().hasRank())
    return;
  IndexBuilder &b = a.builder();
  Index before = b.index(1), after = b.index(1);
  for (int64_t dim : llvm::seq(rankOf(op.getSource())))
    before = b.mul(before, a.size(op.getSourceMutable(), dim).value);
  for (auto [dim, size] : llvm::enumerate(op.getType().getShape())) {
    Index given = readShape(b, op.getShape(), static_cast<int64_t>(dim));
    if (ShapedType::isStatic(size))
      a.requireEqual({given, "the size that its shape gives"},
                     a.constant(size));
    after = b.mul(after, given);
  }
  a.requireEqual({before, "the number of elements of its operand"},
                 {after, "that of its result"});
}

static void checkConcat(Assertions &a, tensor::ConcatOp op) {
  for (int64_t dim : llvm::seq(op.getRank())) {
    Size first = a.size(op->getOpOperand(0), dim);
    Index total = first.value;
    for (OpOperand &input : op->getOpOperands().drop_front())
      if (dim == static_cast<int64_t>(op.getDim()))
        total = a.builder().add(total, a.size(input, dim).value);
      else
        a.requireEqual(a.size(input, dim), first);
    if (!op.getType().isDynamicDim(dim))
      checkResult(a, op, dim, total);
  }
}

static void checkPad(Assertions &a, tensor::PadOp op) {
  IndexBuilder &b = a.builder();
  for (auto [dim, low, high] :
       llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad())) {
    Size size = a.size(op.getSourceMutable(), static_cast<int64_t>(dim));
    checkResult(a, op, static_cast<int64_t>(dim),
                b.add(size.value, b.add(low, high)));
  }
}

/// Without padding, the tiles must cover the plain operand exactly.
template <typename Op>
static void checkTiles(Assertions &a, Op op, OpOperand &plain, OpOperand &tiled,
                       bool pads) {
  IndexBuilder &b = a.builder();
  const DenseMap<int64_t, Index> tiles = op.getDimAndTileMapping();
  ArrayRef<int64_t> order = op.getOuterDimsPerm();
  int64_t rank = rankOf(plain.get());
  for (auto [i, tile] : llvm::enumerate(op.getMixedTiles()))
    a.requireEqual(a.size(tiled, rank + static_cast<int64_t>(i)),
                   {tile, "the size of a tile"});
  for (int64_t outer : llvm::seq(rank)) {
    int64_t dim = order.empty() ? outer : order[outer];
    Size size = a.size(plain, dim), count = a.size(tiled, outer);
    if (!tiles.contains(dim)) {
      a.requireEqual(count, size);
      continue;
    }
    Index covered = b.mul(count.value, tiles.lookup(dim));
    a.require(
        b.compare(pads ? Predicate::sge : Predicate::eq, covered, size.value),
        "has tiles that do not fit " + size.name);
  }
}

static void check(Assertions &a, Operation *any) {
  llvm::TypeSwitch<Operation *>(any)
      .Case([&](linalg::LinalgOp op) { checkLoops(a, op); })
      .Case<linalg::SoftmaxOp, memref::CopyOp,
            bufferization::MaterializeInDestinationOp>([&](auto op) {
        checkSameShape(a, op->getOpOperand(1), op->getOpOperand(0));
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto op) { checkSlice(a, op, op.getSourceMutable()); })
      .Case<tensor::InsertSliceOp, tensor::ParallelInsertSliceOp>([&](auto op) {
        checkSlice(a, op, op->getOpOperand(1), &op->getOpOperand(0));
      })
      .Case<tensor::CastOp, memref::CastOp>([&](auto op) { checkCast(a, op); })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>(
          [&](auto op) { checkExpansion(a, op); })
      .Case([&](tensor::ReshapeOp op) { checkReshape(a, op); })
      .Case([&](tensor::ConcatOp op) { checkConcat(a, op); })
      .Case([&](tensor::PadOp op) { checkPad(a, op); })
      .Case([&](linalg::PackOp op) {
        checkTiles(a, op, op.getSourceMutable(), op.getDestMutable(),
                   op.getPaddingValue() != nullptr);
      })
      .Case([&](linalg::UnPackOp op) {
        checkTiles(a, op, op.getDestMutable(), op.getSourceMutable(), true);
      });
}

namespace {

struct CheckSizesPass : impl::CheckSizesPassBase<CheckSizesPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op->hasAttr(kNestAttr))
        return WalkResult::skip();
      ops.push_back(op);
      return WalkResult::advance();
    });
    Assertions assertions(getOperation());
    for (Operation *op : llvm::drop_begin(ops))
      if (assertions.visit(op))
        check(assertions, op);
    assertions.finish();
  }
};

} // namespace
} // namespace deeptile
