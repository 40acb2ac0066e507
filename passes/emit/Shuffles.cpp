//===- Shuffles.cpp - Rearranging the lanes of vectors --------------------===//

#include "passes/emit/Shuffles.h"

#include "analysis/model/Target.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace deeptile {

int64_t lanesOf(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

int64_t segmentLanes(Type element) {
  return std::max<int64_t>(kSegmentBits / std::max<int64_t>(bitsOf(element), 8),
                           1);
}

Value splat(IndexBuilder &b, Value value, int64_t lanes) {
  if (isa<VectorType>(value.getType()))
    return value;
  return b.make<vector::BroadcastOp>(VectorType::get(lanes, value.getType()),
                                     value);
}

Value shuffle(IndexBuilder &b, Value x, Value y, int64_t lanes,
              function_ref<int64_t(int64_t)> source) {
  auto mask = llvm::map_to_vector(llvm::seq(lanes), source);
  if (llvm::equal(mask, llvm::seq(lanesOf(x))))
    return x;
  // Operands of one length lower to one LLVM shuffle, and not lane by lane.
  int64_t first = lanesOf(x), longer = std::max(first, lanesOf(y));
  for (Value *operand : {&x, &y}) {
    int64_t own = lanesOf(*operand);
    *operand = own == longer
                   ? *operand
                   : shuffle(b, *operand, *operand, longer,
                             [&](int64_t i) { return i < own ? i : -1; });
  }
  for (int64_t &lane : mask)
    lane += lane >= first ? longer - first : 0;
  return b.make<vector::ShuffleOp>(x, y, mask);
}

Value slice(IndexBuilder &b, Value vector, int64_t start, int64_t lanes) {
  return shuffle(b, vector, vector, lanes,
                 [&](int64_t i) { return start + i; });
}

Value pad(IndexBuilder &b, Value vector, int64_t lanes, Value filler) {
  int64_t own = lanesOf(vector);
  if (own == lanes)
    return vector;
  filler = filler ? splat(b, filler, own) : b.zero(vector.getType());
  return shuffle(b, vector, filler, lanes,
                 [&](int64_t i) { return std::min(i, own); });
}

Value repeat(IndexBuilder &b, Value vector, int64_t lanes) {
  return shuffle(b, vector, vector, lanes,
                 [&](int64_t i) { return i % lanesOf(vector); });
}

Value concat(IndexBuilder &b, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors[0];
  size_t half = llvm::PowerOf2Ceil(vectors.size()) / 2;
  Value x = concat(b, vectors.take_front(half));
  Value y = concat(b, vectors.drop_front(half));
  return shuffle(b, x, y, lanesOf(x) + lanesOf(y), [](int64_t i) { return i; });
}

/// Interleaves the same segment of all `vectors`, whose number is a power of
/// two, by zipping the first half of them with the second, once for each bit.
/// With as many vectors as a segment has lanes, that is a transposition.
static Values zipSegments(IndexBuilder &b, Values vectors) {
  int64_t count = countOf(vectors), lanes = lanesOf(vectors[0]),
          side = segmentLanes(getElementTypeOrSelf(vectors[0]));
  for (int64_t done = 1; done < count; done *= 2) {
    Values zipped;
    for (int64_t i = 0; i < count; ++i)
      zipped.push_back(shuffle(b, vectors[i / 2], vectors[i / 2 + count / 2],
                               lanes, [&](int64_t lane) {
                                 return lane / side * side + lane % side / 2 +
                                        i % 2 * side / 2 + lane % 2 * lanes;
                               }));
    vectors = zipped;
  }
  return vectors;
}

Value interleave(IndexBuilder &b, ArrayRef<Value> rows) {
  int64_t count = countOf(rows), lanes = lanesOf(rows[0]),
          side = segmentLanes(getElementTypeOrSelf(rows[0]));
  if (count <= 2 || !llvm::isPowerOf2_64(count) || lanes % side != 0) {
    Value all = concat(b, rows);
    return shuffle(b, all, all, count * lanes,
                   [&](int64_t i) { return i % count * lanes + i / count; });
  }
  // LLVM finds no short way by itself, and undoes this one if it can see that
  // the segments are made of the same elements.
  auto whole = VectorType::get(lanes / side * 2, b.getI64Type());
  Values zipped = llvm::map_to_vector(
      zipSegments(b, Values(rows)), [&](Value vector) -> Value {
        return b.make<vector::BitCastOp>(whole, vector);
      });
  Values parts;
  for (int64_t segment = 0; segment < lanes / side; ++segment)
    for (int64_t i = 0; i < count; i += 2) {
      Value two = shuffle(b, zipped[i], zipped[i + 1], 4, [&](int64_t lane) {
        return 2 * segment + lane % 2 + lane / 2 * whole.getNumElements();
      });
      parts.push_back(b.make<vector::BitCastOp>(
          VectorType::get(2 * side, getElementTypeOrSelf(rows[0])), two));
    }
  return concat(b, parts);
}

Values piecesToRows(IndexBuilder &b, ArrayRef<Value> pieces) {
  int64_t side = segmentLanes(getElementTypeOrSelf(pieces[0]));
  int64_t count = countOf(pieces);
  Values vectors;
  for (int64_t i = 0; i < side; ++i) {
    Values segments;
    for (int64_t piece = i; piece < roundUp(count, side); piece += side)
      segments.push_back(pad(b, pieces[std::min(piece, count - 1)], side));
    vectors.push_back(concat(b, segments));
  }
  vectors = zipSegments(b, vectors);
  vectors.resize(lanesOf(pieces[0]));
  for (Value &row : vectors)
    row = slice(b, row, 0, count);
  return vectors;
}

Values rowsToPieces(IndexBuilder &b, ArrayRef<Value> rows) {
  int64_t side = segmentLanes(getElementTypeOrSelf(rows[0]));
  int64_t count = lanesOf(rows[0]);
  Values vectors = llvm::map_to_vector(
      rows, [&](Value row) { return pad(b, row, roundUp(count, side)); });
  vectors.resize(side, vectors.back());
  vectors = zipSegments(b, vectors);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t piece) {
    return slice(b, vectors[piece % side], piece / side * side, countOf(rows));
  });
}

Value foldHalves(IndexBuilder &b, Value vector, int64_t lanes,
                 Combiner combine) {
  for (int64_t half = lanesOf(vector) / 2; half >= lanes; half /= 2) {
    Value low = slice(b, vector, 0, half);
    vector = combine(low, slice(b, vector, half, half));
  }
  return vector;
}

Value sumRuns(IndexBuilder &b, ArrayRef<Value> vectors, int64_t run) {
  int64_t lanes = lanesOf(vectors[0]);
  int64_t side =
      std::min(segmentLanes(getElementTypeOrSelf(vectors[0])), lanes);
  Values level(vectors);
  // For each lane of `level`, the sum that it is a part of.
  auto owners = llvm::map_to_vector(llvm::seq(countOf(vectors) * lanes),
                                    [&](int64_t i) { return i / run; });
  // Each round halves every run and packs two vectors into one. Neighbouring
  // lanes are added within their segments first, and then whole segments.
  for (int64_t done = 1; done < run; done *= 2) {
    int64_t span = done < side ? side : lanes, piece = done < side ? 1 : side;
    auto evenSource = [&](int64_t lane) {
      return lane / span * span + lane / piece * 2 * piece % span +
             lane % piece + (lane % span >= span / 2 ? lanes : 0);
    };
    Values next;
    SmallVector<int64_t> nextOwners;
    for (int64_t i = 0; i < countOf(level); i += 2) {
      int64_t other = std::min(i + 1, countOf(level) - 1);
      Value even = shuffle(b, level[i], level[other], lanes, evenSource);
      next.push_back(makeSum(
          b, even, shuffle(b, level[i], level[other], lanes, [&](int64_t lane) {
            return evenSource(lane) + piece;
          })));
      for (int64_t source : llvm::map_range(llvm::seq(lanes), evenSource))
        nextOwners.push_back(
            owners[(source < lanes ? i : other) * lanes + source % lanes]);
    }
    level = next;
    owners = nextOwners;
  }
  Value all = concat(b, level);
  return shuffle(b, all, all, countOf(vectors) * lanes / run, [&](int64_t sum) {
    return llvm::find(owners, sum) - owners.begin();
  });
}

} // namespace deeptile
