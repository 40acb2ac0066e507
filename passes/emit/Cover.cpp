//===- Cover.cpp - Loops whose bodies have static sizes -------------------===//

#include "passes/emit/Cover.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace deeptile {

/// These loops are unrolled and vectorized already. LLVM doing either again
/// takes time and makes kernels spill.
static Attribute keepAsItIs(Builder &b) {
  MLIRContext *context = b.getContext();
  BoolAttr yes = b.getBoolAttr(true);
  return LLVM::LoopAnnotationAttr::get(
      context, {}, {}, {},
      LLVM::LoopUnrollAttr::get(context, yes, {}, {}, {}, {}, {}, {}), {}, {},
      {}, {}, {}, {}, {}, /*isVectorized=*/yes, {}, {}, {});
}

static Values makeLoop(IndexBuilder &b, Index from, Index to, int64_t step,
                       const Values &carried, PieceBuilder body) {
  Value lower = b.value(from), upper = b.value(to);
  auto loop = b.make<scf::ForOp>(
      lower, upper, b.value(step), carried,
      [&](OpBuilder &inner, Location, Value start, ValueRange values) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inner.getInsertionBlock());
        b.make<scf::YieldOp>(body({start, step}, values));
      });
  loop->setAttr("loop_annotation", keepAsItIs(b));
  return loop.getResults();
}

static Values makeBranch(IndexBuilder &b, Value condition, const Piece &piece,
                         const Values &carried, PieceBuilder body) {
  auto branch = b.make<scf::IfOp>(ValueRange(carried).getTypes(), condition,
                                  /*addThenBlock=*/true,
                                  /*addElseBlock=*/!carried.empty());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.thenBlock());
  b.make<scf::YieldOp>(body(piece, carried));
  if (!carried.empty()) {
    b.setInsertionPointToEnd(branch.elseBlock());
    b.make<scf::YieldOp>(carried);
  }
  return branch.getResults();
}

/// Emits the last piece of one of the `possible` extents.
static Values finish(IndexBuilder &b, const Piece &rest,
                     const PossibleSizes &possible, int64_t unit,
                     Values carried, PieceBuilder body) {
  int64_t odd = unit == 0 ? 0 : rest.size % unit;
  if (odd == 0 || llvm::isPowerOf2_64(odd) ||
      (odd == rest.size && llvm::is_contained(possible, odd)))
    return body(rest, carried);
  if (rest.size > odd)
    carried = body({rest.start, rest.size - odd}, carried);
  return body({b.add(rest.start, b.index(rest.size - unit)), unit}, carried);
}

Values cover(IndexBuilder &b, Index extent, const PossibleSizes &possible,
             const Steps &steps, Values carried, PieceBuilder body) {
  using Predicate = arith::CmpIPredicate;
  bool known = !possible.empty();
  PossibleSizes rests = possible;
  auto sizes = steps.sizes;
  if (!known && steps.maskUnit == 0)
    sizes.append(steps.smaller);

  Index start = b.index(0),
        rest = possible.size() == 1 ? b.index(possible[0]) : extent;
  int64_t last = INT64_MAX;
  for (int64_t size : sizes) {
    if (size >= last)
      continue;
    int64_t most = (known ? *llvm::max_element(rests) : last - 1) / size;
    int64_t least = known ? *llvm::min_element(rests) / size : 0;
    last = size;
    if (most == 0)
      continue;
    Index left = b.rem(rest, b.index(size));
    Index end =
        b.add(start, most == least ? b.index(most * size) : b.sub(rest, left));
    if (least == 1 && most == 1)
      carried = body({start, size}, carried);
    else if (most == 1)
      carried = makeBranch(b, b.compare(Predicate::uge, rest, b.index(size)),
                           {start, size}, carried, body);
    else
      carried = makeLoop(b, start, end, size, carried, body);
    start = end;
    rest = left;
    for (int64_t &each : rests)
      each %= size;
  }

  llvm::sort(rests);
  rests.erase(llvm::unique(rests), rests.end());
  auto emitRest = [&](const Piece &piece, const Values &values) {
    return finish(b, piece, possible, steps.overlapUnit, values, body);
  };
  for (int64_t size : rests)
    if (size != 0)
      carried =
          rests.size() == 1
              ? emitRest({start, size}, carried)
              : makeBranch(b, b.compare(Predicate::eq, rest, b.index(size)),
                           {start, size}, carried, emitRest);
  int64_t unit = known || last == 1 ? 0 : steps.maskUnit;
  for (int64_t units = 1; unit != 0 && (units - 1) * unit < last - 1; ++units) {
    Value fits = b.compare(Predicate::eq, b.ceilDiv(rest, b.index(unit)),
                           b.index(units));
    carried = makeBranch(b, fits, {start, units * unit, b.value(rest)}, carried,
                         body);
  }
  return carried;
}

Values forEachPoint(IndexBuilder &b, ArrayRef<int64_t> loops,
                    ArrayRef<Index> extents, MutableArrayRef<Index> at,
                    const Values &carried,
                    function_ref<Values(const Values &)> body) {
  if (loops.empty())
    return body(carried);
  PossibleSizes sizes;
  if (std::optional<int64_t> extent = getConstantIntValue(extents[loops[0]]))
    sizes = {*extent};
  return cover(b, extents[loops[0]], sizes, {{1}}, carried,
               [&](const Piece &piece, const Values &values) {
                 at[loops[0]] = piece.start;
                 return forEachPoint(b, loops.drop_front(), extents, at, values,
                                     body);
               });
}

} // namespace deeptile
