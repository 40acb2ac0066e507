//===- Kernel.cpp - Turns a tile op into a register kernel ----------------===//

#include "passes/emit/Kernel.h"

#include "passes/emit/SignTables.h"
#include "passes/nest/Product.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace deeptile {
namespace {

/// What replaces C's contents, and when. Both are null if it never happens.
struct Init {
  Operation *op = nullptr;
  Value value, condition;
};

/// A part of a tile op's K, which is cut into pieces of `pass` elements.
struct Stretch {
  Index start, size;
  PossibleSizes possible;
  int64_t pass;
};

class KernelEmitter : TileContext {
public:
  KernelEmitter(linalg::LinalgOp op, Body body, const TileTag &tag,
                const Target &target, bool expand, const Init &init,
                ArrayRef<scf::ForOp> ahead)
      : TileContext(op, std::move(body), tag, target, expand), init(init),
        ahead(ahead) {
    for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
      if (kind == utils::IteratorType::reduction &&
          static_cast<int64_t>(loop) != tag.loop[Axis::K])
        outerLoops.push_back(static_cast<int64_t>(loop));
  }

  LogicalResult emit();

private:
  void coverAxis(Axis axis, function_ref<void(const Piece &)> emitPiece);
  std::pair<Stretch, Stretch> cutDepth(const TileForm &form);
  void prefetchAhead(const Stretch &stretch, int64_t from, int64_t to);
  void prefetchResult(const Piece &rows, const Piece &columns);
  Values accumulate(Tile &tile, const Stretch &stretch, const Values &sums,
                    bool prefetches);
  void emitTile(const Piece &rows, const Piece &columns);
  void writeBack(SumPatches patches);

  Init init;
  ArrayRef<scf::ForOp> ahead;
  /// The loops of K that are not its tile dimension.
  SmallVector<int64_t> outerLoops;
  std::optional<SignTables> tables;
};

void KernelEmitter::coverAxis(Axis axis,
                              function_ref<void(const Piece &)> emitPiece) {
  Steps steps = {{size[axis]}, 0, {4, 3, 2, 1}};
  if (axis == grid.columnAxis)
    steps = {
        {size[axis]}, tag.vectorAxis == Axis::K ? 0 : grid.unit[axis], {2, 1}};
  int64_t loop = tag.loop[axis];
  cover(b, box.sizes[loop], box.possibleSizes[loop], steps, {},
        [&](const Piece &piece, const Values &) {
          at[loop] = piece.start;
          emitPiece(piece);
          return Values();
        });
}

/// What the whole tile does of K, and the rest, which its halves do in turn.
std::pair<Stretch, Stretch> KernelEmitter::cutDepth(const TileForm &form) {
  int64_t k = tag.loop[Axis::K];
  Stretch whole = {b.index(0), box.sizes[k], box.possibleSizes[k], form.pass};
  if (form.staggered == 0)
    return {whole, {}};
  int64_t step = form.stepDepth,
          room = largestSize(whole.possible) - form.staggered;
  Stretch first = {
      whole.start, {}, {}, std::min(whole.pass, room / step * step)};
  // The rest is a loop, or LLVM would keep operands for the second half, and
  // spill.
  Stretch rest = {{}, {}, {}, step};
  // It may be a step short, if that saves it a whole pass.
  Index least = b.index(form.staggered - (first.pass > step ? step : 0)),
        pass = b.index(first.pass);
  auto cut = [&](Index all) {
    return b.mul(b.div(b.sub(b.max(all, least), least), pass), pass);
  };
  for (int64_t all : whole.possible) {
    first.possible.push_back(
        getConstantIntValue(cut(b.index(all))).value_or(0));
    rest.possible.push_back(all - first.possible.back());
  }
  rest.start = first.size =
      whole.possible.size() == 1 ? b.index(first.possible[0]) : cut(whole.size);
  rest.size = b.sub(whole.size, first.size);
  return {first, rest};
}

/// Emits the part of each loop of prefetches that falls to elements `from` to
/// `to` of this pass along K.
void KernelEmitter::prefetchAhead(const Stretch &stretch, int64_t from,
                                  int64_t to) {
  Index pass = b.index(0);
  int64_t passes = 1;
  auto count = [&](int64_t loop, Index extent, const PossibleSizes &sizes,
                   int64_t step) {
    pass = b.mul(pass, b.div(extent, b.index(step)));
    pass = b.add(pass, b.div(at[loop], b.index(step)));
    passes = llvm::SaturatingMultiply<uint32_t>(
        passes, std::clamp<int64_t>(largestSize(sizes) / step, 1, INT32_MAX));
  };
  for (int64_t loop : outerLoops)
    count(loop, box.sizes[loop], box.possibleSizes[loop], 1);
  count(tag.loop[Axis::K], stretch.size, stretch.possible, stretch.pass);

  for (scf::ForOp loop : ahead) {
    int64_t lines = getConstantIntValue(loop.getUpperBound()).value_or(0);
    int64_t each = std::min(ceilDiv(lines, passes), kMostPrefetchesPerPass);
    for (int64_t i = ceilDiv(each * from, stretch.pass);
         i < ceilDiv(each * to, stretch.pass); ++i) {
      Index line = b.add(b.mul(pass, b.index(each)), b.index(i));
      IRMapping mapping;
      mapping.map(loop.getInductionVar(),
                  b.value(b.min(line, b.index(lines - 1))));
      for (Operation &inner : loop.getBody()->without_terminator())
        b.clone(inner, mapping);
    }
  }
}

Values KernelEmitter::accumulate(Tile &tile, const Stretch &stretch,
                                 const Values &sums, bool prefetches) {
  int64_t k = tag.loop[Axis::K], step = tile.form.stepDepth;
  auto emitSteps = [&](const Piece &piece, Values carried) {
    at[k] = b.add(stretch.start, piece.start);
    bool whole = prefetches && piece.size == stretch.pass;
    if (whole)
      tile.prefetchFactors(stretch.pass);
    for (int64_t shift = 0; shift < piece.size; shift += step) {
      if (whole)
        prefetchAhead(stretch, shift, shift + step);
      tile.addProducts({k, std::min(step, piece.size - shift), shift}, carried);
    }
    return carried;
  };
  Values totals = forEachPoint(
      b, outerLoops, box.sizes, at, sums, [&](const Values &carried) {
        return cover(b, stretch.size, stretch.possible, {{stretch.pass, step}},
                     carried, emitSteps);
      });
  for (int64_t loop : outerLoops)
    at[loop] = b.index(0);
  at[k] = b.index(0);
  return totals;
}

/// Reads all of C's tile before it writes any, since strips may overlap.
void KernelEmitter::writeBack(SumPatches patches) {
  Access &result = *accessOf(Operand::C);
  auto addTo = [&](bool initial) {
    bool zero = initial && isZeroStart(init.value);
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
  // The last row goes first: once it is done, no later store holds the core up.
  int64_t height = patches[0].first.rows.size;
  int64_t step =
      result.stride(patches[0].first.lanes.loop) == 1 && !patches[0].first.limit
          ? 1
          : height;
  for (int64_t row = height - step; row >= 0; row -= step)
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

void KernelEmitter::emitTile(const Piece &rows, const Piece &columns) {
  prefetchResult(rows, columns);
  Tile tile(*this, rows, columns);
  if (tables)
    return writeBack(tile.arrange(tables->multiply(tile)));
  const TileForm &form = tile.form;
  auto [first, rest] = cutDepth(form);
  Values sums;
  if (!form.resident)
    sums =
        tile.merge(accumulate(tile, first, tile.zeros(), /*prefetches=*/true));
  if (!form.resident && form.staggered == 0)
    return writeBack(tile.arrange(sums));

  int64_t loop = tag.loop[grid.rowAxis], unit = grid.unit[grid.rowAxis];
  for (int64_t row = 0; row < form.rows; row += form.partRows) {
    at[loop] = b.add(rows.start, b.index(row * unit));
    tile.setHeight(std::min(form.partRows * unit, rows.size - row * unit));
    Values own =
        form.resident
            ? accumulate(tile, first, tile.zeros(), /*prefetches=*/row == 0)
            : accumulate(tile, rest,
                         llvm::to_vector(ArrayRef<Value>(sums).slice(
                             row * form.vectors, tile.countSums())),
                         /*prefetches=*/false);
    writeBack(tile.arrange(tile.merge(own)));
  }
  at[loop] = rows.start;
}

LogicalResult KernelEmitter::emit() {
  if (instruction.form == Instruction::Tables && !expand) {
    if (!SignTables::suit(*this))
      return emitError(op.getLoc()) << "bad tile op: its loops don't suit '"
                                    << instruction.name << "'";
    tables.emplace(static_cast<TileContext &>(*this));
  }
  coverAxis(tag.outerAxis, [&](const Piece &outer) {
    if (tables) {
      Tile tile(*this, {b.index(0), 1}, outer);
      tables->fillColumns(tile);
    }
    coverAxis(across(tag.outerAxis), [&](const Piece &inner) {
      bool rowsOutside = tag.outerAxis == grid.rowAxis;
      emitTile(rowsOutside ? outer : inner, rowsOutside ? inner : outer);
    });
    at[tag.loop[across(tag.outerAxis)]] = b.index(0);
  });
  return success();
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
      (tag.guarded && !op.getDpsInputs().back().getType().isInteger(1)) ||
      body->a.root.getType() != typeOf(tag.instruction->sum, op.getContext()))
    return emitError(op.getLoc())
           << "bad tile op: its operands don't suit its tag";
  if (!tag.instruction->runsOn(target))
    return emitError(op.getLoc())
           << "the tile op was planned for '" << tag.instruction->name
           << "', which the target lacks; give both passes the same target";
  Init init = findInit(op);
  SmallVector<scf::ForOp> ahead = findAhead(op);
  if (tag.guarded) {
    IndexBuilder b(op);
    auto branch =
        b.make<scf::IfOp>(op.getDpsInputs().back(), /*withElseRegion=*/true);
    // Denormals are rare, so their kernel is kept short.
    TileTag exact = tag;
    exact.innermost[Axis::K] = 1;
    exact.prefetch = {};
    op->moveBefore(branch.thenYield());
    if (failed(
            KernelEmitter(op, *body, exact, target, /*expand=*/true, init, {})
                .emit()))
      return failure();
    op->moveBefore(branch.elseYield());
  }
  if (failed(
          KernelEmitter(op, *body, tag, target, expandInstructions, init, ahead)
              .emit()))
    return failure();
  for (scf::ForOp loop : ahead)
    loop.erase();
  op->erase();
  if (init.op)
    init.op->erase();
  return success();
}

} // namespace deeptile
