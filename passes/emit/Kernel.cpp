//===- Kernel.cpp - Turns a tile op into a register kernel ----------------===//

#include "passes/emit/Kernel.h"

#include "analysis/model/RegisterTile.h"
#include "passes/emit/Cover.h"
#include "passes/emit/Evaluator.h"
#include "passes/emit/MultiplyAdd.h"
#include "passes/nest/Cursor.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace deeptile {
namespace {

/// The part of a register tile's height or width that one register covers.
struct Strip {
  Span span;
  Value limit;
};

/// One register tile, of a static size. Sums are in row-major order.
struct Tile {
  SmallVector<Strip> rows, columns;
  /// Lanes of a register of sums.
  int64_t lanes = 0;
  /// Elements of K in one step, and how many lanes in a row that makes of a
  /// sum.
  int64_t group = 1, folds = 1;
  int64_t count() const { return countOf(rows) * countOf(columns); }
};

/// What replaces C's contents, and when. Both are null if it never happens.
struct Init {
  Operation *op = nullptr;
  Value value, condition;
};

class KernelEmitter {
public:
  KernelEmitter(linalg::LinalgOp op, Body body, const TileTag &tag,
                const Target &target, bool expand, const Init &init,
                ArrayRef<scf::ForOp> ahead)
      : b(op), op(op), body(std::move(body)), tag(tag),
        instruction(*tag.instruction),
        grid(instruction, target, tag.vectorAxis),
        size(registerTile(grid, tag.innermost)), expand(expand), init(init),
        ahead(ahead), accesses(b, op), box(Cursor(b, op).box), at(box.offsets),
        fullLanes(instruction.sumsPerVector(target)) {}

  void emit();

private:
  Values coverAxis(Axis axis, const Steps &steps, const Values &carried,
                   PieceBuilder emitPiece);
  SmallVector<Strip> cutIntoStrips(Axis axis, const Piece &piece);
  Value loadOperand(const Tile &tile, Axis axis, Strip strip, Span depth);
  void emitStep(const Tile &tile, Span depth, MutableArrayRef<Value> sums);
  void prefetchFactors(const Tile &tile, int64_t depth);
  void prefetchAhead(ArrayRef<int64_t> outerLoops, int64_t depth);
  Values accumulate(const Tile &tile);
  SmallVector<std::pair<Patch, Values>>
  arrange(const Tile &tile, int64_t height, const Values &sums);
  void writeBack(SmallVector<std::pair<Patch, Values>> patches);
  void emitTile(const Piece &rows, const Piece &columns);

  IndexBuilder b;
  linalg::LinalgOp op;
  Body body;
  const TileTag &tag;
  const Instruction &instruction;
  RegisterGrid grid;
  PerAxis<int64_t> size;
  bool expand;
  Init init;
  ArrayRef<scf::ForOp> ahead;
  Accesses accesses;
  Box box;
  SmallVector<Index> at;
  int64_t fullLanes;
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

SmallVector<Strip> KernelEmitter::cutIntoStrips(Axis axis, const Piece &piece) {
  int64_t unit = grid.unit[axis];
  SmallVector<Strip> strips;
  for (int64_t shift = 0; shift < piece.size; shift += unit)
    strips.push_back(
        {{tag.loop[axis], std::min(unit, piece.size - shift), shift}, nullptr});
  Strip &last = strips.back();
  // A partial last vector moves back over its neighbour, which computes the
  // same sums in the lanes that they share. That is free, and a mask is not.
  if (axis != tag.vectorAxis || strips.size() == 1)
    last.limit = piece.limit;
  else if (piece.limit)
    last.span = {tag.loop[axis], unit, -unit, piece.limit};
  else
    last.span = {tag.loop[axis], unit, piece.size - unit};
  return strips;
}

/// The register that the factor on `axis` gives to one instruction.
Value KernelEmitter::loadOperand(const Tile &tile, Axis axis, Strip strip,
                                 Span depth) {
  Operand factor = factorOf(axis);
  Type type = typeOf(tag.elementOf(factor), b.getContext());
  int64_t across = axis == tag.vectorAxis
                       ? tile.lanes / instruction.rows / tile.folds
                       : grid.unit[axis];
  if (axis == tag.vectorAxis && tag.padded)
    std::tie(strip.span.size, strip.limit) = std::pair(across, nullptr);
  Patch patch = tag.vectorAxis == Axis::K
                    ? Patch{at, depth, strip.span}
                    : Patch{at, strip.span, depth, strip.limit, true};
  Value root = beforeWidening(body.factor(factor).root, type);
  Value vector =
      convert(b, Evaluator(b, op, accesses, patch).vectors(root)[0], type);

  // What lies past the end of K, or of the strip, counts as zero.
  int64_t group = tile.group, loaded = lanesOf(vector);
  if (loaded != across * group)
    vector = shuffle(
        b, vector, b.zero(vector.getType()), across * group, [&](int64_t i) {
          return i % group < depth.size
                     ? std::min(i / group * depth.size + i % group, loaded)
                     : loaded;
        });
  int64_t total = tile.lanes / instruction.rows * instruction.depth;
  if (lanesOf(vector) == total)
    return vector;
  if (group == 1)
    return splat(b, b.make<vector::ExtractOp>(vector, int64_t{0}), total);
  if (tile.folds > 1)
    return shuffle(b, vector, vector, total,
                   [&](int64_t i) { return i % group; });
  // As one word, the group is broadcast by the load itself.
  Type word = b.getIntegerType(group * bitsOf(type));
  Value words = b.make<vector::BroadcastOp>(
      VectorType::get(tile.lanes, word),
      b.make<vector::BitCastOp>(VectorType::get(1, word), vector));
  return b.make<vector::BitCastOp>(VectorType::get(total, type), words);
}

/// Holds the operands of the tile's shorter side, and streams the other's.
void KernelEmitter::emitStep(const Tile &tile, Span depth,
                             MutableArrayRef<Value> sums) {
  size_t height = tile.rows.size(), width = tile.columns.size();
  Values rows(height), columns(width);
  bool rowsFirst = instruction.rows > 1 ||
                   (factorOf(grid.rowAxis) == Operand::A) != tag.swapsFactors;
  for (size_t i = 0; i < height * width; ++i) {
    size_t r = height >= width ? i / width : i % height;
    size_t c = height >= width ? i % width : i / height;
    if (!columns[c])
      columns[c] = loadOperand(tile, grid.columnAxis, tile.columns[c], depth);
    if (!rows[r])
      rows[r] = loadOperand(tile, grid.rowAxis, tile.rows[r], depth);
    Value &sum = sums[r * width + c];
    sum = emitMultiplyAdd(b, instruction, expand, sum,
                          rowsFirst ? rows[r] : columns[c],
                          rowsFirst ? columns[c] : rows[r]);
  }
}

void KernelEmitter::prefetchFactors(const Tile &tile, int64_t depth) {
  for (Operand factor : kFactors) {
    Access *access = accesses[body.factor(factor).inputs[0]];
    if (!access || tag.prefetch[factor] == 0)
      continue;
    Axis axis = ownAxis(factor);
    const Span &last =
        (axis == grid.rowAxis ? tile.rows : tile.columns).back().span;
    Span run = {tag.loop[axis],
                last.extraShift ? size[axis] : last.shift + last.size},
         runs = {tag.loop[Axis::K], depth};
    int64_t panel = roundUp(tag.innermost[axis], grid.unit[axis]);
    if (access->groupedLoop >= 0 || access->stride(runs.loop) == panel)
      std::tie(run.size, runs.size) = std::pair(depth * panel, 1);
    else if (access->stride(runs.loop) == 1)
      std::swap(run, runs);
    for (int64_t row = 0; row < runs.size; ++row)
      access->prefetch({at, {}, runs}, row, tag.prefetch[factor],
                       run.size * bitsOf(access->stored) / 8);
  }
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
    for (int64_t i = 0, each = ceilDiv(lines, passes); i < each; ++i) {
      Index line = b.add(b.mul(pass, b.index(each)), b.index(i));
      IRMapping mapping;
      mapping.map(loop.getInductionVar(),
                  b.value(b.min(line, b.index(lines - 1))));
      for (Operation &inner : loop.getBody()->without_terminator())
        b.clone(inner, mapping);
    }
  }
}

Values KernelEmitter::accumulate(const Tile &tile) {
  int64_t unit = tile.group, count = tile.count(),
          pass = roundUp(size[Axis::K], unit);
  int64_t chains = countChains(instruction, grid, count, pass / unit);

  SmallVector<int64_t> outerLoops;
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (kind == utils::IteratorType::reduction &&
        static_cast<int64_t>(loop) != tag.loop[Axis::K])
      outerLoops.push_back(static_cast<int64_t>(loop));

  auto emitSteps = [&](const Piece &piece, Values sums) {
    if (piece.size == pass) {
      prefetchFactors(tile, piece.size);
      prefetchAhead(outerLoops, pass);
    }
    for (int64_t k = 0; k < piece.size; k += unit)
      emitStep(tile, {tag.loop[Axis::K], std::min(unit, piece.size - k), k},
               MutableArrayRef(sums).slice(k / unit % chains * count, count));
    return sums;
  };
  Value zero = b.zero(
      VectorType::get(tile.lanes, typeOf(instruction.sum, b.getContext())));
  Values sums = forEachPoint(
      b, outerLoops, box.sizes, at, Values(chains * count, zero),
      [&](const Values &carried) {
        return coverAxis(Axis::K, {{pass, unit}}, carried, emitSteps);
      });
  for (int64_t i = (chains - 1) * count; i-- > 0;)
    sums[i] = makeSum(b, sums[i], sums[i + count]);
  sums.resize(count);
  for (int64_t loop : outerLoops)
    at[loop] = b.index(0);
  at[tag.loop[Axis::K]] = b.index(0);
  return sums;
}

/// The sums as patches of C.
SmallVector<std::pair<Patch, Values>>
KernelEmitter::arrange(const Tile &tile, int64_t height, const Values &sums) {
  Span rows = {tag.loop[grid.rowAxis], height};
  int64_t width = countOf(tile.columns);
  SmallVector<std::pair<Patch, Values>> patches;
  if (tag.vectorAxis == Axis::K) {
    Span columns = {tag.loop[grid.columnAxis], width};
    bool alongRows =
        width == 1 || accesses[op.getDpsInitOperand(0)]->stride(rows.loop) == 1;
    Patch patch =
        alongRows ? Patch{at, rows, columns} : Patch{at, columns, rows};
    int64_t lanes = patch.lanes.size;
    Value all = sumRuns(
        b,
        llvm::map_to_vector(
            llvm::seq(tile.count()),
            [&](int64_t i) {
              return sums[alongRows ? i % lanes * width + i / lanes : i];
            }),
        tile.lanes);
    patches.emplace_back(
        patch,
        llvm::map_to_vector(llvm::seq(patch.rows.size), [&](int64_t row) {
          return slice(b, all, row * lanes, lanes);
        }));
    return patches;
  }
  if (tile.folds > 1) {
    const Span &columns = tile.columns[0].span;
    Value all = sumRuns(b, sums, tile.folds);
    patches.push_back({{at, columns, rows}, {}});
    for (int64_t row = 0; row < height; ++row)
      patches.back().second.push_back(
          slice(b, all, row * tile.lanes / tile.folds, columns.size));
    return patches;
  }
  for (auto [c, strip] : llvm::enumerate(tile.columns)) {
    patches.push_back({{at, strip.span, rows, strip.limit}, {}});
    for (int64_t row = 0; row < height; ++row)
      patches.back().second.push_back(
          slice(b, sums[row / instruction.rows * width + c],
                row % instruction.rows * tile.lanes / instruction.rows,
                strip.span.size));
  }
  return patches;
}

/// Reads all of C's tile before it writes any, since strips may overlap.
void KernelEmitter::writeBack(SmallVector<std::pair<Patch, Values>> patches) {
  Access &result = *accesses[op.getDpsInitOperand(0)];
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
  int64_t step = result.stride(patches[0].first.lanes.loop) == 1 ? 1 : height;
  for (int64_t row = 0; row < height; row += step)
    for (auto [i, entry] : llvm::enumerate(patches)) {
      Patch patch = entry.first;
      patch.rows = {patch.rows.loop, step, row};
      result.store(patch, ArrayRef(totals).slice(i * height + row, step));
    }
}

void KernelEmitter::emitTile(const Piece &rows, const Piece &columns) {
  Tile tile = {cutIntoStrips(grid.rowAxis, rows),
               cutIntoStrips(grid.columnAxis, columns), fullLanes,
               grid.unit[Axis::K]};
  int64_t k = tag.loop[Axis::K];
  Access *rowFactor = accesses[body.factor(factorOf(grid.rowAxis)).inputs[0]];
  if (!columns.limit && rowFactor && rowFactor->stride(k) == 1)
    tile.folds = countFolds(instruction, grid, rows.size, columns.size,
                            largestSize(box.possibleSizes[k]));
  tile.group *= tile.folds;
  // An intrinsic has one width, but other instructions also have narrower ones.
  if (tag.vectorAxis != Axis::K && instruction.depth == 1)
    tile.lanes = std::min<int64_t>(fullLanes, llvm::PowerOf2Ceil(columns.size) *
                                                  tile.folds);

  Access &result = *accesses[op.getDpsInitOperand(0)];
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
  writeBack(arrange(tile, rows.size, accumulate(tile)));
}

void KernelEmitter::emit() {
  PerAxis<Steps> steps;
  steps[grid.rowAxis] = {{size[grid.rowAxis]}, 0, {4, 2, 1}};
  steps[grid.columnAxis] = {
      {size[grid.columnAxis]},
      tag.vectorAxis == Axis::K ? 0 : grid.unit[grid.columnAxis],
      {2, 1}};
  Axis outer = tag.outerAxis, inner = across(outer);
  coverAxis(outer, steps[outer], {}, [&](const Piece &first, const Values &) {
    return coverAxis(inner, steps[inner], {},
                     [&](const Piece &second, const Values &) {
                       emitTile(outer == grid.rowAxis ? first : second,
                                outer == grid.rowAxis ? second : first);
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
