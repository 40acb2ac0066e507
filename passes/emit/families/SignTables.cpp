//===- SignTables.cpp - Exact sums of bytes from a saturating product -----===//
//
// vpmaddubsw multiplies unsigned bytes by signed ones, twice as many as any
// other AVX2 instruction, but saturates each pair's sum. It can't if the
// unsigned ones are at most 128, as the magnitudes of signed bytes are:
//
//   a0 b0 + a1 b1 = sign(a0) (|a0| b0 + |a1|  b1)       if the signs agree
//                 = sign(a0) (|a0| b0 + |a1| ~b1) - a1  if they differ
//
// The vpmaddwd that adds up two pairs multiplies by the signs for free. So a
// kernel keeps each step of the columns in four versions, one for each way that
// two pairs can agree, and each step of a row looks its version up. An unsigned
// factor is taken as 128 plus a signed one. What that and the a1s add depends
// on the row or on the column alone, and is where the sums start.
//
//===----------------------------------------------------------------------===//

#include "passes/emit/MultiplyAdd.h"
#include "passes/emit/Tile.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;

namespace deeptile {

/// The bytes in a step. A word of 128s, and one of two 16-bit ones.
static constexpr int64_t kDepth = 4;
static constexpr uint32_t kBias = 0x80808080, kOnes = 0x00010001;

namespace {
class SignTables : public FamilyCode {
public:
  /// Allocates both tables, and fills that of the rows.
  explicit SignTables(TileContext &context);

  /// Fills the table of the columns with these.
  void beginOuter(const Piece &outer) override;
  /// The sums of `tile`, which is one row of those columns.
  std::optional<Values> multiply(Tile &tile) override;

private:
  /// Each has a word for each step of a row.
  enum Plane : uint8_t { Magnitudes, Signs, Versions, PlaneCount };

  void fillRow();
  Values loadColumns(Tile &tile, ArrayRef<Strip> strips, int64_t depth);
  void storeVersions(Index step, int64_t vector, Value bytes);
  void fillVectors(Tile &tile, int64_t first, int64_t count, int64_t depth);
  void prefetchColumns();
  Value noteSteps(const Piece &piece, Value start);
  Index inRow(Plane plane, Index step);
  Index inColumns(Index step, int64_t version, int64_t vector);
  Value load(Value table, Index at);
  void store(Value table, Index at, Value vector);
  Value words(uint32_t word);
  Value as(int64_t bits, Value vector);
  Value addPairs(Value sums, Value x, Value y);
  Value addProducts(Value sums, Value magnitudes, Value bytes, Value signs);
  Value addBiasProducts(Value sums, Value bytes);
  bool isUnsigned(Axis axis) const;

  TileContext &c;
  IndexBuilder &b;
  int64_t rowLoop, k;
  /// The most steps along K, and the words in a vector, a plane and a version.
  int64_t steps, lanes, planeWords, versionWords;
  Value rows, columns;
};
} // namespace

static int64_t boundOf(TileContext &c, Axis axis) {
  int64_t loop = c.spec.loop[axis];
  if (!c.box.possibleSizes[loop].empty())
    return largestSize(c.box.possibleSizes[loop]);
  return ValueBoundsConstraintSet::computeConstantBound(
             presburger::BoundType::UB, c.box.sizes[loop], nullptr,
             /*closedUB=*/true)
      .value_or(kMaxExtent);
}

/// Whether the tile op has a shape that tables can be made for.
static bool suitsTables(TileContext &c) {
  return c.spec.vectorAxis == c.spec.outerAxis &&
         boundOf(c, Axis::K) <= kMostTableDepth &&
         boundOf(c, c.grid.rowAxis) <= kMostTableRows &&
         llvm::all_of(llvm::enumerate(c.box.possibleSizes), [&](auto loop) {
           return largestSize(loop.value()) == 1 ||
                  llvm::is_contained(llvm::drop_begin(c.spec.loop),
                                     static_cast<int64_t>(loop.index()));
         });
}

SignTables::SignTables(TileContext &context)
    : c(context), b(context.b), rowLoop(c.spec.loop[c.grid.rowAxis]),
      k(c.spec.loop[Axis::K]), steps(ceilDiv(boundOf(c, Axis::K), kDepth)),
      lanes(c.grid.sumsPerVector), planeWords(roundUp(steps, lanes) + lanes),
      versionWords(c.spec.tile[c.grid.columnAxis]) {
  rows = allocateAround(
      b, c.op, b.index(boundOf(c, c.grid.rowAxis) * PlaneCount * planeWords),
      b.getI32Type());
  columns = allocateAround(b, c.op,
                           b.index((steps * kTableVersions + 1) * versionWords),
                           b.getI32Type());
  forEachPoint(b, rowLoop, c.box.sizes, c.at, {}, [&](const Values &) {
    fillRow();
    return Values();
  });
  c.at[rowLoop] = b.index(0);
}

bool SignTables::isUnsigned(Axis axis) const {
  return c.spec.elementOf(factorOf(axis)).kind == Element::Unsigned;
}

/// After its last step, the plane of magnitudes has the row's start.
Index SignTables::inRow(Plane plane, Index step) {
  Index row = b.mul(c.at[rowLoop], b.index(PlaneCount * planeWords));
  return b.add(b.add(row, step), b.index(plane * planeWords));
}

/// After the last step come the columns' starts.
Index SignTables::inColumns(Index step, int64_t version, int64_t vector) {
  return b.add(b.mul(step, b.index(kTableVersions * versionWords)),
               b.index(version * versionWords + vector * lanes));
}

Value SignTables::load(Value table, Index at) {
  return b.make<vector::LoadOp>(VectorType::get(lanes, b.getI32Type()), table,
                                b.value(at));
}

void SignTables::store(Value table, Index at, Value vector) {
  Value address = b.value(at);
  b.make<vector::StoreOp>(as(32, vector), table, address);
}

Value SignTables::words(uint32_t word) {
  return b.make<arith::ConstantOp>(DenseElementsAttr::get(
      VectorType::get(lanes, b.getI32Type()), APInt(32, word)));
}

Value SignTables::as(int64_t bits, Value vector) {
  int64_t all = lanesOf(vector) * bitsOf(getElementTypeOrSelf(vector));
  return b.createOrFold<vector::BitCastOp>(
      b.loc, VectorType::get(all / bits, b.getIntegerType(bits)), vector);
}

/// Adds the products of the 16-bit halves of `x` and `y` to each word.
Value SignTables::addPairs(Value sums, Value x, Value y) {
  x = as(16, x);
  return emitMultiplyAdd(b, *findInstruction(kAvx2Pairs), /*expand=*/false,
                         sums, x, as(16, y));
}

Value SignTables::addProducts(Value sums, Value magnitudes, Value bytes,
                              Value signs) {
  magnitudes = as(8, magnitudes);
  bytes = as(8, bytes);
  return addPairs(sums,
                  callIntrinsic(b, c.instruction,
                                VectorType::get(2 * lanes, b.getI16Type()),
                                {magnitudes, bytes}),
                  signs);
}

/// Adds what the other factor's 128s make of `bytes`.
Value SignTables::addBiasProducts(Value sums, Value bytes) {
  Value bias = words(kBias);
  return addProducts(sums, bias, bytes, words(kOnes));
}

/// Notes up to a vector of the row's bytes, and adds their part of its start.
/// Zeros fill the vector, and the next piece overwrites them.
Value SignTables::noteSteps(const Piece &piece, Value start) {
  c.at[k] = piece.start;
  Value row =
      c.loadFactor(c.grid.rowAxis, {c.at, {k, piece.size}, {rowLoop, 1}})[0];
  row = as(32, pad(b, row, lanes * kDepth));
  if (isUnsigned(c.grid.rowAxis))
    row = b.make<arith::XOrIOp>(row, words(kBias));
  if (isUnsigned(c.grid.columnAxis))
    start = addBiasProducts(start, row);

  auto halves = [&](uint32_t number) { return as(16, words(number * kOnes)); };
  Value pairs = as(16, row), top = halves(15);
  Value first = b.make<arith::ShLIOp>(pairs, halves(8));
  Value second = b.make<arith::ShRSIOp>(pairs, halves(8));
  Value negative = b.make<arith::ShRSIOp>(first, top);
  // -1 where the signs differ.
  Value differ =
      b.make<arith::ShRSIOp>(b.make<arith::XOrIOp>(first, pairs), top);
  auto back = static_cast<uint16_t>(-versionWords);
  Value distances = words(back | static_cast<uint32_t>(2 * back) << 16);

  Index step = b.div(piece.start, b.index(kDepth));
  auto note = [&](Plane plane, Value value) {
    store(rows, inRow(plane, step), value);
  };
  note(Magnitudes, b.make<math::AbsIOp>(as(8, row)));
  note(Signs, b.make<arith::OrIOp>(negative, halves(1)));
  note(Versions, addPairs(words(0), differ, distances));
  return addPairs(start, differ, second);
}

void SignTables::fillRow() {
  Value start = cover(b, c.box.sizes[k], c.box.possibleSizes[k],
                      {{lanes * kDepth}, 0, {kDepth, 3, 2, 1}}, {words(0)},
                      [&](const Piece &piece, const Values &sums) {
                        return Values{noteSteps(piece, sums[0])};
                      })[0];
  c.at[k] = b.index(0);
  start = b.make<vector::ReductionOp>(vector::CombiningKind::ADD, start);
  b.make<memref::StoreOp>(start, rows,
                          b.value(inRow(Magnitudes, b.index(steps))));
}

/// The operands of `strips` for `depth` elements of K, step by step.
Values SignTables::loadColumns(Tile &tile, ArrayRef<Strip> strips,
                               int64_t depth) {
  Axis axis = c.grid.columnAxis;
  Span span = strips[0].span;
  // Several steps of one strip are a transposition of words.
  if (depth > kDepth) {
    Values runs = c.loadFactor(axis, {c.at, {k, depth}, span});
    for (Value &run : runs)
      run = as(32, run);
    return piecesToRows(b, runs);
  }
  // One step of four whole strips is a whole vector of each row.
  if (depth == kDepth &&
      strips.back().span.shift == span.shift + (kDepth - 1) * lanes) {
    span.size = kDepth * lanes;
    Value all = c.loadFactor(
        axis, {c.at, span, {k, depth}, nullptr, /*interleaved=*/true})[0];
    return llvm::map_to_vector(llvm::seq(kDepth), [&](int64_t strip) {
      return slice(b, all, strip * span.size, span.size);
    });
  }
  return llvm::map_to_vector(strips, [&](const Strip &strip) {
    return tile.loadOperand(axis, strip, {k, depth});
  });
}

void SignTables::storeVersions(Index step, int64_t vector, Value bytes) {
  bytes = as(32, bytes);
  uint32_t bias = isUnsigned(c.grid.columnAxis) ? kBias : 0;
  for (uint32_t version = 0; version < kTableVersions; ++version) {
    Value flipped = b.make<arith::XOrIOp>(
        bytes, words(bias ^ (version % 2 * 0xff00 + version / 2 * 0xff000000)));
    store(columns, inColumns(step, version, vector), flipped);
  }
}

/// Fills `count` vectors of each step, `depth` elements of K at a time.
void SignTables::fillVectors(Tile &tile, int64_t first, int64_t count,
                             int64_t depth) {
  auto fill = [&](const Piece &piece, Values starts) {
    c.at[k] = piece.start;
    Index step = b.div(piece.start, b.index(kDepth));
    for (int64_t done = 0; done < count; done += kDepth) {
      int64_t size = std::min(kDepth, count - done);
      Values operands = loadColumns(
          tile, ArrayRef(tile.columns).slice(first + done, size), piece.size);
      for (int64_t i = 0; i < countOf(operands); ++i) {
        int64_t vector = done + i % size;
        storeVersions(b.add(step, b.index(i / size)), first + vector,
                      operands[i]);
        if (!starts.empty())
          starts[vector] = addBiasProducts(starts[vector], operands[i]);
      }
    }
    return starts;
  };
  Values starts(isUnsigned(c.grid.rowAxis) ? count : 0, words(0));
  starts = cover(b, c.box.sizes[k], c.box.possibleSizes[k],
                 {{depth, kDepth}, 0, {3, 2, 1}}, starts, fill);
  c.at[k] = b.index(0);
  for (int64_t i = 0; i < countOf(starts); ++i)
    store(columns, inColumns(b.index(steps), 0, first + i), starts[i]);
}

/// Follows the factor's memory order, so that each line is read at once.
void SignTables::beginOuter(const Piece &outer) {
  Piece row = {b.index(0), 1};
  Tile tile(c, c.formOf(row, outer), row, outer);
  Access *source = c.accessOf(factorOf(c.grid.columnAxis));
  if (!source || source->stride(k) != 1)
    return fillVectors(tile, 0, countOf(tile.columns), kDepth);
  for (auto [i, strip] : llvm::enumerate(tile.columns)) {
    bool whole =
        strip.span.size == lanes && !strip.limit && !strip.span.extraShift;
    fillVectors(tile, static_cast<int64_t>(i), 1,
                whole ? kSegmentBits / 8 : kDepth);
  }
}

/// Fetches this row's share of what the next table of columns is made from.
void SignTables::prefetchColumns() {
  Access *source = c.accessOf(factorOf(c.grid.columnAxis));
  Span runs = {k, steps * kDepth},
       run = {c.spec.loop[c.grid.columnAxis], versionWords};
  SmallVector<Index> at = c.at;
  at[run.loop] = b.add(at[run.loop], b.index(run.size));
  if (source && source->stride(k) == 1)
    std::swap(runs, run);
  if (!source || source->stride(run.loop) != 1)
    return;
  int64_t share = std::min(ceilDiv(runs.size, boundOf(c, c.grid.rowAxis)),
                           kMostPrefetchesPerPass);
  Index first =
      b.min(b.mul(at[rowLoop], b.index(share)), b.index(runs.size - share));
  at[runs.loop] = b.add(at[runs.loop], first);
  for (int64_t i = 0; i < share; ++i)
    source->prefetch({at, run, runs}, i, 0,
                     run.size * bitsOf(source->stored) / 8);
}

std::optional<Values> SignTables::multiply(Tile &tile) {
  prefetchColumns();
  auto noted = [&](Plane plane, Index step) -> Value {
    return b.make<memref::LoadOp>(rows, b.value(inRow(plane, step)));
  };
  Values starts(tile.countSums(),
                splat(b, noted(Magnitudes, b.index(steps)), lanes));
  for (int64_t i = 0; isUnsigned(c.grid.rowAxis) && i < countOf(starts); ++i)
    starts[i] =
        makeSum(b, starts[i], load(columns, inColumns(b.index(steps), 0, i)));

  auto addStep = [&](const Piece &piece, Values sums) {
    Value magnitudes = splat(b, noted(Magnitudes, piece.start), lanes);
    Value signs = splat(b, noted(Signs, piece.start), lanes);
    Index version = b.make<arith::IndexCastUIOp>(b.getIndexType(),
                                                 noted(Versions, piece.start))
                        .getResult();
    Index first = b.add(inColumns(piece.start, 0, 0), version);
    for (int64_t i = 0; i < countOf(sums); ++i)
      sums[i] =
          addProducts(sums[i], magnitudes,
                      load(columns, b.add(first, b.index(i * lanes))), signs);
    return sums;
  };
  return cover(b, b.ceilDiv(c.box.sizes[k], b.index(kDepth)), {}, {{1}}, starts,
               addStep);
}

std::unique_ptr<FamilyCode> makeSignTablesCode(TileContext &context) {
  // Portable ops don't saturate.
  if (context.expand)
    return makeBroadcastCode(context);
  return suitsTables(context) ? std::make_unique<SignTables>(context) : nullptr;
}

} // namespace deeptile
