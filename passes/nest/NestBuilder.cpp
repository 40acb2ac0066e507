//===- NestBuilder.cpp - Builds the loop nest of one plan -----------------===//

#include "passes/nest/NestBuilder.h"

#include "analysis/model/Prefetch.h"
#include "passes/nest/Lookahead.h"
#include "passes/nest/TileOps.h"

using namespace mlir;

namespace deeptile {
namespace {

using Predicate = arith::CmpIPredicate;

/// Walks the product down the schedule. Whatever must happen before a loop goes
/// before the cursor's op, and whatever follows the loop goes right after it.
class NestBuilder {
public:
  NestBuilder(IndexBuilder &b, const Product &product, const Finisher &finisher,
              const PlannedVariant &variant, TiledNest &nest)
      : b(b), product(product), finisher(finisher), variant(variant),
        problem(variant.problem), s(problem, variant.target, variant.plan),
        cursor(b, product.build()), lookahead(b, product, problem, s, cursor),
        nest(nest) {}

  void build(ConstantPacker &constants);

private:
  Scratch allocate(Operand operand, ArrayRef<Index> box, int64_t copies = 1);
  Scratch &allocateParts();
  SmallVector<Index> countThreads();
  void distribute();

  void descend(const Loop &loop);
  void finishHere();
  void prepareScans();
  void scan(Operand factor);

  IndexBuilder &b;
  const Product &product;
  const Finisher &finisher;
  const PlannedVariant &variant;
  const Problem &problem;
  Schedule s;
  Cursor cursor;
  Lookahead lookahead;
  TiledNest &nest;
  Scratches scratches = {};
  /// Whether this is the thread's first and its last block of K; null if
  /// always.
  Value firstK, lastK;
  /// Whether the factors' boxes have a denormal that the instruction would
  /// flush; null if never.
  Value denormal;
  /// The scratch of the search for those, or of a factor's sums along K.
  Value searchCell;
  std::optional<Scratch> factorSums;
};

Scratch NestBuilder::allocate(Operand operand, ArrayRef<Index> box,
                              int64_t copies) {
  Layout layout(b, s.layout[operand], box);
  Element element = operand == Operand::C ? problem.sum : s.instruction.lhs;
  Value buffer =
      allocateAround(b, cursor.op, b.mul(layout.size, b.index(copies)),
                     typeOf(element, b.getContext()));
  return {operand, layout, buffer, cursor.box, b.index(0)};
}

/// Makes one copy of C for each part of a split K, and their final reduction.
Scratch &NestBuilder::allocateParts() {
  Scratch &parts = scratches[Operand::C].emplace(
      allocate(Operand::C, product.extents, s.partialSums));
  // A dynamic K may be too short to give every part some of it.
  if (problem.isDynamic(Axis::K))
    b.make<linalg::FillOp>(b.zero(getElementTypeOrSelf(parts.buffer)),
                           parts.buffer);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfter(cursor.op);
  SmallVector<Value> views;
  for (int64_t i = 0; i < s.partialSums; ++i) {
    Scratch part = parts;
    part.start = b.mul(parts.layout.size, b.index(i));
    views.push_back(part.view(b, cursor.box).buffer);
  }
  finisher.finishFromParts(cursor.box, views);
  return parts;
}

/// The parts into which threads cut each dimension. A plan for dynamic sizes
/// guessed them, so at run time all its threads go to another dynamic dimension
/// if that one is cut evenly and the planned ones are not.
SmallVector<Index> NestBuilder::countThreads() {
  SmallVector<Index> counts;
  int64_t team = s.team;
  bool movable = s.partialSums == 1;
  for (auto [d, dim] : llvm::enumerate(problem.dims)) {
    counts.push_back(b.index(s.threads[d]));
    movable &= dim.dynamic || s.threads[d] == 1;
  }
  if (!movable || team == 1 || variant.pinsThreads)
    return counts;

  // The elements that the busiest thread takes, over the whole, is share / of.
  auto busiest = [&](size_t d, int64_t parts) {
    Index granule = b.index(s.granule[d]);
    return b.mul(
        b.ceilDiv(b.ceilDiv(product.extents[d], granule), b.index(parts)),
        granule);
  };
  Index share = b.index(1), of = b.index(1);
  for (size_t d = 0; d < counts.size(); ++d)
    if (s.threads[d] > 1) {
      share = b.mul(share, busiest(d, s.threads[d]));
      of = b.mul(of, product.extents[d]);
    }
  for (auto [d, dim] : llvm::enumerate(problem.dims)) {
    if (!dim.dynamic || dim.axis == Axis::K || s.threads[d] == team)
      continue;
    // Threads that share no operand pack less, so a batch wins near-ties too.
    Index other = busiest(d, team);
    Index moved =
        b.mul(b.mul(other, of), b.index(dim.axis == Axis::Batch ? 15 : 17));
    Value better =
        b.compare(Predicate::ult, moved,
                  b.mul(b.mul(share, product.extents[d]), b.index(16)));
    share = b.select(better, other, share);
    of = b.select(better, product.extents[d], of);
    for (size_t e = 0; e < counts.size(); ++e)
      counts[e] = b.select(better, b.index(e == d ? team : 1), counts[e]);
  }
  return counts;
}

void NestBuilder::distribute() {
  SmallVector<Index> steps = countThreads();
  for (auto [d, step] : llvm::enumerate(steps)) {
    Index granule = b.index(s.granule[d]);
    if (isOneInteger(step))
      step = b.index(0);
    else if (!problem.dims[d].dynamic)
      step = b.index(s.threadBox[d]);
    else
      step =
          b.mul(b.max(b.ceilDiv(b.ceilDiv(product.extents[d], granule), step),
                      b.index(1)),
                granule);
  }
  if (llvm::all_of(steps, isZeroInteger))
    return;
  Scratch *parts = s.partialSums > 1 ? &allocateParts() : nullptr;
  // Each part of K gets a C of its own, so to the threads K is parallel too.
  auto op = [&] { return cast<linalg::GenericOp>(cursor.op); };
  ArrayAttr iterators = op().getIteratorTypes();
  op().setIteratorTypesAttr(b.getArrayAttr(SmallVector<Attribute>(
      steps.size(),
      b.getAttr<linalg::IteratorTypeAttr>(utils::IteratorType::parallel))));
  nest.loops.push_back(cursor.distribute(steps));
  op().setIteratorTypesAttr(iterators);
  if (!parts)
    return;
  Index part = b.index(0);
  for (auto [d, dim] : llvm::enumerate(problem.dims))
    if (dim.axis == Axis::K && s.threads[d] > 1) {
      part = b.mul(part, b.index(s.threads[d]));
      part = b.add(part, b.div(cursor.box.offsets[d], steps[d]));
    }
  parts->start = b.mul(part, parts->layout.size);
}

void NestBuilder::descend(const Loop &loop) {
  scf::ForOp op = loop.spread ? cursor.spread(loop.dim, loop.step)
                              : cursor.split(loop.dim, loop.step);
  nest.loops.push_back(op);
  lookahead.enter(op);
  if (problem.dims[loop.dim].axis != Axis::K)
    return;
  Value k = op.getInductionVar();
  firstK = b.both(firstK, b.compare(Predicate::eq, k, b.index(0)));
  lastK = b.both(lastK, b.compare(Predicate::uge, b.add(k, b.index(loop.step)),
                                  op.getUpperBound()));
}

void NestBuilder::finishHere() {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfter(cursor.op);
  if (std::optional<Scratch> &sums = scratches[Operand::C]) {
    sums->origin = cursor.box;
    finisher.finishFromParts(cursor.box, sums->view(b, cursor.box).buffer);
  } else if (product.match.epilogue) {
    when(b, lastK, [&] { finisher.finishInPlace(cursor.box); });
  }
}

void NestBuilder::prepareScans() {
  if (s.kernel.guarded && problem.hasDenormals())
    denormal = b.make<arith::ConstantOp>(b.getBoolAttr(true));
  for (Operand factor : kFactors) {
    std::optional<int> at = s.scanAt[factor];
    if (at && s.kernel.offsetFactor()) {
      Layout layout(
          b, s.scanLayout,
          getAsIndexOpFoldResult(b.getContext(), largestBox(problem, s, *at)));
      factorSums = {factor, layout,
                    allocateAround(b, cursor.op, layout.size,
                                   typeOf(problem.sum, b.getContext())),
                    cursor.box, b.index(0)};
    } else if (at && !searchCell) {
      searchCell = allocateAround(b, cursor.op, b.index(1), b.getI16Type());
    }
  }
}

void NestBuilder::scan(Operand factor) {
  if (factorSums) {
    factorSums->origin = cursor.box;
    return buildFactorSums(b, problem, s, cursor, *factorSums);
  }
  denormal =
      b.either(denormal, buildSearch(b, problem, cursor, factor, searchCell));
}

void NestBuilder::build(ConstantPacker &constants) {
  for (Operand factor : kFactors) {
    if (s.packing[factor] != Packing::Constant)
      continue;
    Layout layout(b, s.layout[factor], product.extents);
    scratches[factor] = {factor, layout,
                         constants.pack(b, product.match, factor, layout),
                         cursor.box, b.index(0)};
  }
  distribute();
  for (Operand operand : kOperands)
    if (s.hasScratch(operand) && !scratches[operand] &&
        (operand == Operand::C || !s.family.packsFactors))
      scratches[operand] = allocate(
          operand,
          getAsIndexOpFoldResult(b.getContext(),
                                 largestBox(problem, s, s.packAt[operand])));
  for (Operand operand : kOperands)
    if (s.aheadAt[operand] != 0)
      lookahead.prepare(operand, [&](int64_t size) {
        return allocateAround(b, cursor.op, b.index(size), b.getIndexType());
      });
  prepareScans();

  for (int position = 0,
           depth = countOuterLoops(problem, s,
                                   static_cast<bool>(product.match.epilogue));
       position <= depth; ++position) {
    if (position > 0)
      descend(s.loops[position - 1]);
    for (Operand factor : kFactors) {
      if (std::optional<Scratch> &scratch = scratches[factor];
          scratch && s.hasScratch(factor) && s.packAt[factor] == position) {
        scratch->origin = cursor.box;
        buildPacking(b, problem, s, cursor, *scratch);
      }
      if (s.scanAt[factor] == position)
        scan(factor);
    }
    if (position == s.finishAt && s.partialSums == 1)
      finishHere();
  }
  beginRegion(b, kKernelAttr);
  b.moveOpBefore(cursor.op, &*b.getInsertionPoint());
  b.setInsertionPoint(cursor.op);
  for (Operand factor : kFactors)
    if (const std::optional<Scratch> &scratch = scratches[factor];
        scratch && !s.hasScratch(factor))
      lookahead.prefetchPanel(*scratch);
  lookahead.prefetchBlocks();
  View scanned =
      factorSums
          ? factorSums->view(b, cursor.box)
          : View{denormal, AffineMap::get(problem.rank(), 0, b.getContext())};
  Value start = s.stagesSums() ? b.zero(typeOf(problem.sum, b.getContext()))
                               : product.fill;
  nest.tileOps.push_back(
      buildTileOp(b, problem, kernelWithPrefetches(problem, variant.target, s),
                  cursor, scratches, s.packing, start, firstK, scanned));
}

} // namespace

void buildNest(IndexBuilder &b, const Product &product,
               const Finisher &finisher, const PlannedVariant &variant,
               ConstantPacker &constants, TiledNest &nest) {
  OpBuilder::InsertionGuard guard(b);
  NestBuilder(b, product, finisher, variant, nest).build(constants);
}

} // namespace deeptile
