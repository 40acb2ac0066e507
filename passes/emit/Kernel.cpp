//===- Kernel.cpp - Turns a tile op into a register kernel ----------------===//

#include "passes/emit/Kernel.h"

#include "passes/emit/Tile.h"
#include "passes/nest/Product.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace deeptile {
namespace {

/// What replaces C's contents, and when. Both are null if it never happens.
struct Init {
  Operation *op = nullptr;
  Value value, condition;
};

class KernelEmitter : TileContext {
public:
  KernelEmitter(linalg::LinalgOp op, Body body, const TileTag &tag,
                const Target &target, bool expand, const Init &init,
                ArrayRef<scf::ForOp> ahead)
      : TileContext(op, std::move(body), tag, target, expand), init(init),
        ahead(ahead) {}

  void emit();

private:
  Values coverAxis(Axis axis, const Steps &steps, const Values &carried,
                   PieceBuilder emitPiece);
  void prefetchAhead(ArrayRef<int64_t> outerLoops, int64_t depth);
  void prefetchResult(const Piece &rows, const Piece &columns);
  Values accumulate(Tile &tile);
  void writeBack(SumPatches patches);

  Init init;
  ArrayRef<scf::ForOp> ahead;
};

Values KernelEmitter::coverAxis(Axis axis, const Steps &steps,
                                const Values &carried, PieceBuilder emitPiece) {
  int64_t loop = tag.loop[axis];
  return cover(b, box.sizes[loop], box.possibleSizes[loop], steps, carried,
               [&](const Piece &piece, const Values &values) {
                 at[loop] = piece.start;
                 return emitPiece(piece, values);
               });
}

/// Emits the part of each loop of prefetches that falls to this pass along K.
void KernelEmitter::prefetchAhead(ArrayRef<int64_t> outerLoops, int64_t depth) {
  Index pass = b.index(0);
  int64_t passes = 1;
  auto count = [&](int64_t loop, int64_t step) {
    pass = b.mul(pass, b.div(box.sizes[loop], b.index(step)));
    pass = b.add(pass, b.div(at[loop], b.index(step)));
    const PossibleSizes &sizes = box.possibleSizes[loop];
    passes = llvm::SaturatingMultiply<uint32_t>(
        passes, std::clamp<int64_t>(largestSize(sizes) / step, 1, INT32_MAX));
  };
  for (int64_t loop : outerLoops)
    count(loop, 1);
  count(tag.loop[Axis::K], depth);

  for (scf::ForOp loop : ahead) {
    int64_t lines = getConstantIntValue(loop.getUpperBound()).value_or(0);
    for (int64_t i = 0, each = std::min(ceilDiv(lines, passes),
                                        kMostPrefetchesPerPass);
         i < each; ++i) {
      Index line = b.add(b.mul(pass, b.index(each)), b.index(i));
      IRMapping mapping;
      mapping.map(loop.getInductionVar(),
                  b.value(b.min(line, b.index(lines - 1))));
      for (Operation &inner : loop.getBody()->without_terminator())
        b.clone(inner, mapping);
    }
  }
}

Values KernelEmitter::accumulate(Tile &tile) {
  int64_t k = tag.loop[Axis::K], count = tile.countSums();
  SmallVector<int64_t> outerLoops;
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (kind == utils::IteratorType::reduction &&
        static_cast<int64_t>(loop) != k)
      outerLoops.push_back(static_cast<int64_t>(loop));

  int64_t step = tile.form.stepDepth, chains = tile.form.chains,
          pass = roundUp(size[Axis::K], step);

  auto emitSteps = [&](const Piece &piece, Values sums) {
    if (piece.size == pass) {
      tile.prefetchFactors(pass);
      prefetchAhead(outerLoops, pass);
    }
    for (int64_t shift = 0; shift < piece.size; shift += step)
      tile.addProducts({k, std::min(step, piece.size - shift), shift}, sums);
    return sums;
  };
  Values sums;
  for (int64_t chain = 0; chain < chains; ++chain)
    sums.append(tile.zeros());
  sums = forEachPoint(
      b, outerLoops, box.sizes, at, sums, [&](const Values &carried) {
        return coverAxis(Axis::K, {{pass, step}}, carried, emitSteps);
      });
  for (int64_t i = (chains - 1) * count; i-- > 0;)
    sums[i] = makeSum(b, sums[i], sums[i + count]);
  sums.resize(count);
  for (int64_t loop : outerLoops)
    at[loop] = b.index(0);
  at[k] = b.index(0);
  return sums;
}

/// Reads all of C's tile before it writes any, since strips may overlap.
void KernelEmitter::writeBack(SumPatches patches) {
  Access &result = *accessOf(Operand::C);
  auto addTo = [&](bool initial) {
    bool zero = initial && (matchPattern(init.value, m_PosZeroFloat()) ||
                            matchPattern(init.value, m_Zero()));
    Values totals;
    for (auto &[patch, sums] : patches) {
      Values old =
          initial ? Values(sums.size(), init.value) : result.load(patch);
      for (auto [sum, start] : llvm::zip(sums, old))
        totals.push_back(zero ? sum
                              : makeSum(b, sum, splat(b, start, lanesOf(sum))));
    }
    return totals;
  };
  Values totals;
  if (init.condition) {
    auto yield = [&](bool initial) {
      return [&, initial](OpBuilder &inner, Location) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inner.getInsertionBlock());
        b.make<scf::YieldOp>(addTo(initial));
      };
    };
    totals = b.make<scf::IfOp>(init.condition, yield(true), yield(false))
                 .getResults();
  } else {
    totals = addTo(init.op != nullptr);
  }
  // Row by row where rows are contiguous, so that each line is written at once.
  int64_t height = patches[0].first.rows.size;
  int64_t step =
      result.stride(patches[0].first.lanes.loop) == 1 && !patches[0].first.limit
          ? 1
          : height;
  for (int64_t row = 0; row < height; row += step)
    for (auto [i, entry] : llvm::enumerate(patches)) {
      Patch patch = entry.first;
      patch.rows = {patch.rows.loop, step, row};
      result.store(patch, ArrayRef(totals).slice(i * height + row, step));
    }
}

void KernelEmitter::prefetchResult(const Piece &rows, const Piece &columns) {
  Access &result = *accessOf(Operand::C);
  Patch patch = {at,
                 {tag.loop[grid.columnAxis], columns.size},
                 {tag.loop[grid.rowAxis], rows.size}};
  if (result.stride(patch.rows.loop) == 1)
    std::swap(patch.rows, patch.lanes);
  bool isAligned =
      result.stride(patch.rows.loop) % (kLineBytes / instruction.sum.bytes()) ==
          0 &&
      !ShapedType::isDynamic(result.stride(patch.rows.loop));
  if (tag.prefetch[Operand::C] != 0 && result.stride(patch.lanes.loop) == 1)
    for (int64_t row = 0; row < patch.rows.size; ++row)
      // A row that is not aligned reaches into one more line.
      result.prefetch(patch, row, 0,
                      patch.lanes.size * instruction.sum.bytes() +
                          (isAligned ? 0 : kLineBytes - 1));
}

void KernelEmitter::emit() {
  PerAxis<Steps> steps;
  steps[grid.rowAxis] = {{size[grid.rowAxis]}, 0, {4, 3, 2, 1}};
  steps[grid.columnAxis] = {
      {size[grid.columnAxis]},
      tag.vectorAxis == Axis::K ? 0 : grid.unit[grid.columnAxis],
      {2, 1}};
  Axis outer = tag.outerAxis, inner = across(outer);
  coverAxis(outer, steps[outer], {}, [&](const Piece &first, const Values &) {
    return coverAxis(
        inner, steps[inner], {}, [&](const Piece &second, const Values &) {
          const Piece &rows = outer == grid.rowAxis ? first : second;
          const Piece &columns = outer == grid.rowAxis ? second : first;
          prefetchResult(rows, columns);
          Tile tile(*this, rows, columns);
          writeBack(tile.arrange(accumulate(tile)));
          return Values();
        });
  });
}

Init findInit(linalg::LinalgOp op) {
  Operation *before = op->getPrevNode();
  if (!before || !before->hasAttr(kInitAttr))
    return {};
  auto branch = dyn_cast<scf::IfOp>(before);
  auto fill =
      dyn_cast<linalg::FillOp>(branch ? &branch.thenBlock()->front() : before);
  if (!fill || fill.output() != op.getDpsInits()[0])
    return {};
  return {before, fill.value(), branch ? branch.getCondition() : nullptr};
}

SmallVector<scf::ForOp> findAhead(linalg::LinalgOp op) {
  SmallVector<scf::ForOp> loops;
  for (Operation *before = op->getPrevNode(); before;
       before = before->getPrevNode())
    if (auto loop = dyn_cast<scf::ForOp>(before);
        loop && loop->hasAttr(kAheadAttr) && loop.getNumResults() == 0)
      loops.push_back(loop);
  return loops;
}

} // namespace

LogicalResult emitKernel(linalg::LinalgOp op, const TileTag &tag,
                         const Target &target, bool expandInstructions) {
  llvm::Expected<Body> body = readBody(op);
  if (!body)
    return emitError(op.getLoc())
           << "bad tile op: " << toString(body.takeError());
  if (!Accesses::supports(op) ||
      body->a.root.getType() != typeOf(tag.instruction->sum, op.getContext()))
    return emitError(op.getLoc())
           << "bad tile op: its operands don't suit its tag";
  if (!tag.instruction->runsOn(target))
    return emitError(op.getLoc())
           << "the tile op was planned for '" << tag.instruction->name
           << "', which the target lacks; give both passes the same target";
  Init init = findInit(op);
  SmallVector<scf::ForOp> ahead = findAhead(op);
  KernelEmitter(op, std::move(*body), tag, target, expandInstructions, init,
                ahead)
      .emit();
  for (scf::ForOp loop : ahead)
    loop.erase();
  op->erase();
  if (init.op)
    init.op->erase();
  return success();
}

} // namespace deeptile
