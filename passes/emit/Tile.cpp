//===- Tile.cpp - One register tile of a kernel ---------------------------===//

#include "passes/emit/Tile.h"

#include "passes/emit/MultiplyAdd.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace deeptile {

TileContext::TileContext(linalg::LinalgOp op, Body body, const KernelSpec &spec,
                         const Target &target, bool expand)
    : b(op), op(op), body(std::move(body)), spec(spec),
      instruction(*spec.instruction),
      grid(instruction, target, spec.vectorAxis), expand(expand),
      accesses(b, op), box(Cursor(b, op).box), at(box.offsets) {}

Access *TileContext::accessOf(Operand operand) {
  return accesses[operand == Operand::C ? op.getDpsInitOperand(0)
                                        : body.factor(operand).inputs[0]];
}

Values TileContext::loadFactor(Axis axis, const Patch &patch) {
  Operand factor = factorOf(axis);
  Type type = typeOf(spec.elementOf(factor), b.getContext());
  Values vectors = Evaluator(b, op, accesses, patch)
                       .vectors(beforeWidening(body.factor(factor).root, type));
  for (Value &vector : vectors) {
    vector = convert(b, vector, type);
    if (factor == spec.offsetFactor())
      vector = b.make<arith::XOrIOp>(
          vector, splat(b, b.make<arith::ConstantIntOp>(type, INT8_MIN),
                        lanesOf(vector)));
  }
  return vectors;
}

Tile::Tile(TileContext &context, const TileForm &form, const Piece &allRows,
           const Piece &allColumns)
    : form(form), c(context), b(context.b), lanes(c.grid.sumsPerVector) {
  // An intrinsic has one width, but other instructions also have narrower ones.
  if (c.grid.unit[Axis::K] == 1 && form.stack == 1)
    lanes = std::min<int64_t>(lanes,
                              llvm::PowerOf2Ceil(allColumns.size) * form.folds);
  setHeight(allRows.size);
  columns = cutIntoStrips(c.grid.columnAxis, allColumns,
                          c.grid.unit[c.grid.columnAxis]);
}

void Tile::setHeight(int64_t elements) {
  height = elements;
  rows = cutIntoStrips(c.grid.rowAxis, {{}, height},
                       c.grid.unit[c.grid.rowAxis] * form.stack);
}

Values Tile::zeros() {
  Type type = typeOf(c.instruction.sum, b.getContext());
  Values sums;
  for (int64_t i = 0; i < form.chains * countSums(); ++i) {
    Value zero =
        b.zero(VectorType::get(columns[i % countOf(columns)].lanes, type));
    // Adding to -0 changes nothing, so a set starts with a plain
    // multiplication. The first set has +0, which keeps a sum of zeros
    // positive.
    sums.push_back(i < countSums() || !isa<FloatType>(type)
                       ? zero
                       : b.make<arith::NegFOp>(zero));
  }
  return sums;
}

SmallVector<Strip> Tile::cutIntoStrips(Axis axis, const Piece &piece,
                                       int64_t unit) const {
  int64_t loop = c.spec.loop[axis];
  SmallVector<Strip> strips;
  for (int64_t shift = 0; shift < piece.size; shift += unit)
    strips.push_back(
        {{loop, std::min(unit, piece.size - shift), shift}, nullptr, lanes});
  Strip &last = strips.back();
  // A partial last vector moves back over its neighbour, which computes the
  // same sums in the lanes that they share. That is free, and a mask is not.
  if (axis != c.spec.vectorAxis || strips.size() == 1)
    last.limit = piece.limit;
  else if (piece.limit)
    last.span = {loop, unit, -unit, piece.limit};
  else {
    // The narrowest vector that will do straddles the fewest cache lines.
    if (c.grid.unit[Axis::K] == 1)
      last.lanes = unit =
          static_cast<int64_t>(llvm::PowerOf2Ceil(last.span.size));
    last.span = {loop, unit, piece.size - unit};
  }
  return strips;
}

Patch Tile::patchOf(const Strip &strip, Span depth) const {
  return {c.at, strip.span, depth, strip.limit, /*interleaved=*/true};
}

Value Tile::loadOperand(Axis axis, Strip strip, Span depth) {
  int64_t across = axis == c.spec.vectorAxis
                       ? strip.lanes / c.instruction.rows / form.folds
                       : c.grid.unit[axis];
  if (axis == c.spec.vectorAxis && c.spec.padded)
    std::tie(strip.span.size, strip.limit) = std::pair(across, nullptr);
  Value vector = c.loadFactor(axis, patchOf(strip, depth))[0];

  // What lies past the end of K, or of the strip, counts as zero.
  int64_t group = form.instructionDepth, loaded = lanesOf(vector);
  if (loaded != across * group)
    vector = shuffle(
        b, vector, b.zero(vector.getType()), across * group, [&](int64_t i) {
          return i % group < depth.size
                     ? std::min(i / group * depth.size + i % group, loaded)
                     : loaded;
        });
  int64_t total = strip.lanes / c.instruction.rows * c.instruction.depth;
  if (lanesOf(vector) == total)
    return vector;
  if (group == 1)
    return splat(b, b.make<vector::ExtractOp>(vector, int64_t{0}), total);
  if (form.folds > 1)
    return repeat(b, vector, total);
  // As one word, the group is broadcast by the load itself.
  Type type = getElementTypeOrSelf(vector),
       word = b.getIntegerType(group * bitsOf(type));
  Value words = b.make<vector::BroadcastOp>(
      VectorType::get(lanes, word),
      b.make<vector::BitCastOp>(VectorType::get(1, word), vector));
  return b.make<vector::BitCastOp>(VectorType::get(total, type), words);
}

void Tile::multiplyAdd(Value &sum, Value row, Value column) {
  if (lanesOf(row) > lanesOf(column))
    row = slice(b, row, 0, lanesOf(column));
  bool rowFirst = c.instruction.rows > 1 || (factorOf(c.grid.rowAxis) ==
                                             Operand::A) != c.spec.swapsFactors;
  sum = emitMultiplyAdd(b, c.instruction, c.expand, sum,
                        rowFirst ? row : column, rowFirst ? column : row);
}

/// The set of sums that takes the products at `k` in a pass of the kernel's
/// loop.
MutableArrayRef<Value> Tile::setFor(int64_t k,
                                    MutableArrayRef<Value> sums) const {
  return sums.slice(k / form.instructionDepth * countSums() % countOf(sums),
                    countSums());
}

Values Tile::merge(Values sums) {
  int64_t count = countSums();
  for (int64_t i = countOf(sums) - count; i-- > 0;)
    sums[i] = makeSum(b, sums[i], sums[i + count]);
  sums.resize(count);
  return sums;
}

/// Holds the operands of the tile's shorter side, and streams the other's.
void Tile::addProducts(Span depth, MutableArrayRef<Value> sums) {
  auto load = [&](Axis axis, const Strip &strip) {
    Value operand = loadOperand(axis, strip, depth);
    if (leastKey && c.spec.searches(factorOf(axis)))
      leastKey = b.make<arith::MinUIOp>(leastKey, denormalKey(b, operand));
    return operand;
  };
  size_t high = rows.size(), wide = columns.size();
  Values rowOperands(high), columnOperands(wide);
  for (size_t i = 0; i < high * wide; ++i) {
    size_t row = high >= wide ? i / wide : i % high;
    size_t column = high >= wide ? i % wide : i / high;
    if (!columnOperands[column])
      columnOperands[column] = load(c.grid.columnAxis, columns[column]);
    if (!rowOperands[row])
      rowOperands[row] = load(c.grid.rowAxis, rows[row]);
    multiplyAdd(setFor(depth.shift, sums)[row * wide + column],
                rowOperands[row], columnOperands[column]);
  }
}

void Tile::prefetchFactors(int64_t depth) {
  for (Operand factor : kFactors) {
    Access *access = c.accessOf(factor);
    if (!access || c.spec.prefetch[factor] == 0)
      continue;
    Axis axis = ownAxis(factor);
    const auto &strips = axis == c.grid.rowAxis ? rows : columns;
    Span run = {c.spec.loop[axis], countOf(strips) * strips[0].span.size},
         runs = {c.spec.loop[Axis::K], depth};
    int64_t panel = c.spec.panelWidth[factor];
    // A panel is one run. Otherwise each row is one, along K or across it.
    if (panel != 0)
      std::tie(run.size, runs.size) = std::pair(depth * panel, 1);
    else if (access->stride(runs.loop) == 1)
      std::swap(run, runs);
    for (int64_t row = 0; row < runs.size; ++row)
      access->prefetch({c.at, {}, runs}, row, c.spec.prefetch[factor],
                       run.size * bitsOf(access->stored) / 8);
  }
}

SumPatches Tile::arrange(const Values &sums) {
  // Each vector holds `stacked` rows, `pitch` lanes apart.
  int64_t stacked = c.instruction.rows * form.stack,
          pitch = lanes / stacked / form.folds;
  Values vectors = sums;
  if (form.folds > 1) {
    vectors = {sumRuns(b, sums, form.folds)};
    stacked = height;
  }
  SumPatches patches;
  for (auto [column, strip] : llvm::enumerate(columns)) {
    patches.push_back(
        {{c.at, strip.span, {c.spec.loop[c.grid.rowAxis], height}, strip.limit},
         {}});
    for (int64_t row = 0; row < height; ++row)
      patches.back().second.push_back(
          slice(b, vectors[row / stacked * columns.size() + column],
                row % stacked * pitch, strip.span.size));
  }
  return patches;
}

} // namespace deeptile
