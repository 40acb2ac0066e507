//===- Kernel.cpp - Turns a tile op into a register kernel ----------------===//

#include "passes/emit/Kernel.h"

#include "passes/emit/Tile.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace deeptile {
namespace {

/// What replaces C's contents, and when. Both are null if it never happens.
struct Init {
  Operation *op = nullptr;
  Value value, condition;
};

/// A part of a tile op's K, which is cut into pieces of `pass` elements.
struct KRange {
  Index start, size;
  PossibleSizes possible;
  int64_t pass;
};

class KernelEmitter : TileContext {
public:
  KernelEmitter(linalg::LinalgOp op, Body body, const KernelSpec &spec,
                const Target &target, bool expand, const Init &init,
                ArrayRef<scf::ForOp> ahead)
      : TileContext(op, std::move(body), spec, target, expand), init(init),
        ahead(ahead) {
    for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
      if (kind == utils::IteratorType::reduction &&
          static_cast<int64_t>(loop) != spec.loop[Axis::K])
        outerLoops.push_back(static_cast<int64_t>(loop));
  }

  LogicalResult emit();

private:
  void coverAxis(Axis axis, function_ref<void(const Piece &)> emitPiece);
  std::pair<KRange, KRange> cutDepth(const TileForm &form);
  void prefetchAhead(const KRange &range, int64_t from, int64_t to);
  void prefetchResult(const Piece &rows, const Piece &columns);
  Values accumulate(Tile &tile, const KRange &range, const Values &sums,
                    bool prefetches);
  Values accumulateAndSearch(Tile &tile, KRange range);
  void emitTile(const Piece &rows, const Piece &columns);
  void removeOffset(SumPatches &patches);
  void writeBack(SumPatches patches);

  Init init;
  ArrayRef<scf::ForOp> ahead;
  /// The loops of K that are not its tile dimension.
  SmallVector<int64_t> outerLoops;
  std::unique_ptr<FamilyCode> code;
};

void KernelEmitter::coverAxis(Axis axis,
                              function_ref<void(const Piece &)> emitPiece) {
  Steps steps = {{spec.tile[axis]}, 0, {4, 3, 2, 1}};
  if (axis == grid.columnAxis)
    steps = {{spec.tile[axis]},
             spec.vectorAxis == Axis::K ? 0 : grid.unit[axis],
             {2, 1}};
  int64_t loop = spec.loop[axis];
  cover(b, box.sizes[loop], box.possibleSizes[loop], steps, {},
        [&](const Piece &piece, const Values &) {
          at[loop] = piece.start;
          emitPiece(piece);
          return Values();
        });
}

/// What the whole tile does of K, and the rest, which its halves do in turn.
std::pair<KRange, KRange> KernelEmitter::cutDepth(const TileForm &form) {
  int64_t k = spec.loop[Axis::K];
  KRange whole = {b.index(0), box.sizes[k], box.possibleSizes[k], form.pass};
  if (form.staggered == 0)
    return {whole, {}};
  int64_t step = form.stepDepth, room = spec.depth - form.staggered;
  KRange first = {
      whole.start, {}, {}, std::min(whole.pass, room / step * step)};
  // The rest is a loop, or LLVM would keep operands for the second half, and
  // spill.
  KRange rest = {{}, {}, {}, step};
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
void KernelEmitter::prefetchAhead(const KRange &range, int64_t from,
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
  count(spec.loop[Axis::K], range.size, range.possible, range.pass);

  for (scf::ForOp loop : ahead) {
    int64_t lines = getConstantIntValue(loop.getUpperBound()).value_or(0);
    int64_t each = std::min(ceilDiv(lines, passes), kMostPrefetchesPerPass);
    for (int64_t i = ceilDiv(each * from, range.pass);
         i < ceilDiv(each * to, range.pass); ++i) {
      Index line = b.add(b.mul(pass, b.index(each)), b.index(i));
      IRMapping mapping;
      mapping.map(loop.getInductionVar(),
                  b.value(b.min(line, b.index(lines - 1))));
      for (Operation &inner : loop.getBody()->without_terminator())
        b.clone(inner, mapping);
    }
  }
}

Values KernelEmitter::accumulate(Tile &tile, const KRange &range,
                                 const Values &sums, bool prefetches) {
  int64_t k = spec.loop[Axis::K], step = tile.form.stepDepth;
  auto emitSteps = [&](const Piece &piece, Values carried) {
    at[k] = b.add(range.start, piece.start);
    if (tile.leastKey)
      tile.leastKey = carried.pop_back_val();
    bool whole = prefetches && piece.size == range.pass;
    if (whole)
      tile.prefetchFactors(range.pass);
    for (int64_t shift = 0; shift < piece.size; shift += step) {
      if (whole)
        prefetchAhead(range, shift, shift + step);
      tile.addProducts({k, std::min(step, piece.size - shift), shift}, carried);
    }
    if (tile.leastKey)
      carried.push_back(tile.leastKey);
    return carried;
  };
  Values totals = forEachPoint(
      b, outerLoops, box.sizes, at, sums, [&](const Values &carried) {
        return cover(b, range.size, range.possible, {{range.pass, step}},
                     carried, emitSteps);
      });
  for (int64_t loop : outerLoops)
    at[loop] = b.index(0);
  at[k] = b.index(0);
  return totals;
}

/// Sums with the instruction, and again without it if a denormal turned up.
Values KernelEmitter::accumulateAndSearch(Tile &tile, KRange range) {
  Values sums = tile.zeros();
  sums.push_back(tile.leastKey =
                     splat(b, b.make<arith::ConstantIntOp>(b.getI16Type(), -1),
                           2 * grid.sumsPerVector));
  sums = accumulate(tile, range, sums, /*prefetches=*/true);
  tile.leastKey = nullptr;
  Value found = b.make<vector::ReductionOp>(
      vector::CombiningKind::OR, isDenormalKey(b, sums.pop_back_val()));
  sums = tile.merge(sums);
  found = b.either(found, spec.guarded ? op.getDpsInputs().back() : nullptr);
  auto branch = b.make<scf::IfOp>(ValueRange(sums).getTypes(), found,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.elseBlock());
  b.make<scf::YieldOp>(sums);
  b.setInsertionPointToEnd(branch.thenBlock());
  llvm::SaveAndRestore exact(expand, true);
  range.pass = tile.form.stepDepth;
  b.make<scf::YieldOp>(
      tile.merge(accumulate(tile, range, tile.zeros(), /*prefetches=*/false)));
  return branch.getResults();
}

/// Takes away what one factor's offset has added: that offset times the other's
/// sum along K.
void KernelEmitter::removeOffset(SumPatches &patches) {
  Access &factorSums = *accesses[op.getDpsInputOperands().back()];
  Value minusOffset = b.make<arith::ConstantIntOp>(
      factorSums.stored, instruction.lhs.kind == Element::Signed ? -128 : 128);
  for (auto &[patch, sums] : patches)
    for (auto [sum, other] : llvm::zip(sums, factorSums.load(patch))) {
      Value wide = splat(b, other, lanesOf(sum));
      sum = makeSum(b, sum,
                    makeProduct(b, wide, splat(b, minusOffset, lanesOf(sum))));
    }
}

/// Reads all of C's tile before it writes any, since strips may overlap.
void KernelEmitter::writeBack(SumPatches patches) {
  if (spec.offsetFactor())
    removeOffset(patches);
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
                 {spec.loop[grid.columnAxis], columns.size},
                 {spec.loop[grid.rowAxis], rows.size}};
  if (result.stride(patch.rows.loop) == 1)
    std::swap(patch.rows, patch.lanes);
  bool isAligned =
      result.stride(patch.rows.loop) % (kLineBytes / instruction.sum.bytes()) ==
          0 &&
      !ShapedType::isDynamic(result.stride(patch.rows.loop));
  if (spec.prefetch[Operand::C] != 0 && result.stride(patch.lanes.loop) == 1)
    for (int64_t row = 0; row < patch.rows.size; ++row)
      // A row that is not aligned reaches into one more line.
      result.prefetch(patch, row, 0,
                      patch.lanes.size * instruction.sum.bytes() +
                          (isAligned ? 0 : kLineBytes - 1));
}

void KernelEmitter::emitTile(const Piece &rows, const Piece &columns) {
  prefetchResult(rows, columns);
  TileForm form = formOf(rows, columns);
  std::unique_ptr<Tile> made = code->makeTile(*this, form, rows, columns);
  Tile &tile = *made;
  if (std::optional<Values> sums = code->multiply(tile))
    return writeBack(tile.arrange(*sums));
  auto [first, rest] = cutDepth(form);
  if (spec.searches())
    return writeBack(tile.arrange(accumulateAndSearch(tile, first)));
  Values sums;
  if (!form.resident)
    sums =
        tile.merge(accumulate(tile, first, tile.zeros(), /*prefetches=*/true));
  if (!form.resident && form.staggered == 0)
    return writeBack(tile.arrange(sums));

  int64_t loop = spec.loop[grid.rowAxis], unit = grid.unit[grid.rowAxis];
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
  for (auto [family, makeCode] :
       {std::pair(&broadcastFamily(), &makeBroadcastCode),
        {&dotFamily(), &makeDotCode},
        {&signTablesFamily(), &makeSignTablesCode}})
    if (family == &spec.family())
      code = makeCode(*this);
  if (!code)
    return emitError(op.getLoc())
           << "bad tile op: its loops don't suit '" << instruction.name << "'";
  coverAxis(spec.outerAxis, [&](const Piece &outer) {
    code->beginOuter(outer);
    coverAxis(across(spec.outerAxis), [&](const Piece &inner) {
      bool rowsOutside = spec.outerAxis == grid.rowAxis;
      emitTile(rowsOutside ? outer : inner, rowsOutside ? inner : outer);
    });
    at[spec.loop[across(spec.outerAxis)]] = b.index(0);
  });
  return success();
}

/// `candidate`, if it starts the sums of `op`.
Init asInit(Operation *candidate, linalg::LinalgOp op) {
  auto branch = dyn_cast<scf::IfOp>(candidate);
  auto fill = dyn_cast<linalg::FillOp>(branch ? &branch.thenBlock()->front()
                                              : candidate);
  if (!fill || fill.output() != op.getDpsInits()[0])
    return {};
  return {candidate, fill.value(), branch ? branch.getCondition() : nullptr};
}

} // namespace

LogicalResult emitKernel(linalg::LinalgOp op, const KernelSpec &spec,
                         const Target &target, bool expandInstructions) {
  llvm::Expected<Body> body = readBody(op);
  if (!body)
    return emitError(op.getLoc())
           << "bad tile op: " << toString(body.takeError());
  Type scan = op.getDpsInputs().back().getType();
  if (!Accesses::supports(op) || (spec.guarded && !scan.isInteger(1)) ||
      (spec.searches() && !spec.instruction->flushesDenormals()) ||
      (spec.offsetFactor() &&
       !(isa<MemRefType>(scan) && getElementTypeOrSelf(scan).isInteger(32))) ||
      body->a.root.getType() != typeOf(spec.instruction->sum, op.getContext()))
    return emitError(op.getLoc())
           << "bad tile op: its operands don't suit its tag";
  if (!spec.instruction->runsOn(target))
    return emitError(op.getLoc())
           << "the tile op was planned for '" << spec.instruction->name
           << "', which the target lacks; give both passes the same target";
  RegisterGrid grid(*spec.instruction, target, spec.vectorAxis);
  PerAxis<int64_t> fitting = registerTile(grid, spec.tile);
  if (llvm::any_of(kTileAxes,
                   [&](Axis axis) { return fitting[axis] != spec.tile[axis]; }))
    return emitError(op.getLoc())
           << "the tile op was planned for other vector "
              "registers; give both passes the same target";
  if (PossibleSizes depths = getPossibleSizes(op)[spec.loop[Axis::K]];
      !depths.empty() && largestSize(depths) > spec.depth)
    return emitError(op.getLoc())
           << "bad tile op: it is deeper than its tag says";
  Init init;
  SmallVector<scf::ForOp> ahead;
  if (op->getParentOp()->hasAttr(kKernelAttr))
    for (Operation &sibling : llvm::reverse(*op->getBlock())) {
      if (sibling.hasAttr(kInitAttr))
        init = asInit(&sibling, op);
      if (auto loop = dyn_cast<scf::ForOp>(sibling);
          loop && loop->hasAttr(kAheadAttr) && loop.getNumResults() == 0)
        ahead.push_back(loop);
    }
  if (spec.guarded && !spec.searches()) {
    IndexBuilder b(op);
    auto branch =
        b.make<scf::IfOp>(op.getDpsInputs().back(), /*withElseRegion=*/true);
    // Denormals are rare, so their kernel is kept short.
    KernelSpec exact = spec;
    exact.tile[Axis::K] = grid.unit[Axis::K];
    exact.prefetch = {};
    op->moveBefore(branch.thenYield());
    if (failed(
            KernelEmitter(op, *body, exact, target, /*expand=*/true, init, {})
                .emit()))
      return failure();
    op->moveBefore(branch.elseYield());
  }
  if (failed(KernelEmitter(op, *body, spec, target, expandInstructions, init,
                           ahead)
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
