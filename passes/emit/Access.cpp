//===- Access.cpp - Loads and stores of small patches ---------------------===//

#include "passes/emit/Access.h"

#include "passes/nest/Cursor.h"
#include "passes/nest/Product.h"
#include "passes/nest/Tags.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace deeptile {

/// The loop and the divisor of `loop floordiv divisor` or `loop mod divisor`.
static std::optional<std::pair<int64_t, int64_t>> asGrouping(AffineExpr expr) {
  if (expr.getKind() != AffineExprKind::FloorDiv &&
      expr.getKind() != AffineExprKind::Mod)
    return std::nullopt;
  auto loop = dyn_cast<AffineDimExpr>(cast<AffineBinaryOpExpr>(expr).getLHS());
  auto size =
      dyn_cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(expr).getRHS());
  if (!loop || !size || size.getValue() < 1)
    return std::nullopt;
  return {{loop.getPosition(), size.getValue()}};
}

bool Access::supports(linalg::LinalgOp op, OpOperand &operand) {
  auto type = dyn_cast<MemRefType>(operand.get().getType());
  if (!type || !type.isStrided() || isa<ShapedType>(type.getElementType()))
    return false;
  return llvm::all_of(op.getMatchingIndexingMap(&operand).getResults(),
                      [&](AffineExpr expr) {
                        return !linearTerms(expr, op.getNumLoops()).empty() ||
                               (asGrouping(expr) && isInsideNest(op));
                      });
}

static Type storageOf(Type element) {
  int64_t bits = bitsOf(element);
  if (element.isSignlessInteger() || element.isBF16() || element.isF16())
    return IntegerType::get(element.getContext(),
                            std::max<uint64_t>(llvm::PowerOf2Ceil(bits), 8));
  return element;
}

Access::Access(IndexBuilder &b, linalg::LinalgOp op, OpOperand &operand)
    : b(b), element(getElementTypeOrSelf(operand.get())),
      strides(op.getNumLoops(), b.index(0)) {
  auto source = b.make<memref::ExtractStridedMetadataOp>(operand.get());
  offset = source.getConstifiedMixedOffset();
  for (auto [expr, step] :
       llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                 source.getConstifiedMixedStrides())) {
    if (auto grouping = asGrouping(expr)) {
      std::tie(groupedLoop, group) = *grouping;
      (expr.getKind() == AffineExprKind::Mod ? strides[groupedLoop]
                                             : groupStride) = step;
      continue;
    }
    SmallVector<int64_t> terms = linearTerms(expr, op.getNumLoops());
    offset = b.add(offset, b.mul(step, b.index(terms.back())));
    for (auto [total, term] : llvm::zip(strides, terms))
      total = b.add(total, b.mul(step, b.index(term)));
  }
  stored = storageOf(element);
  Value base = source.getBaseBuffer();
  if (stored != element)
    base = punElements(b, base, stored);
  flat = b.make<memref::ReinterpretCastOp>(base, b.index(0),
                                           ArrayRef<Index>(b.value(kMaxExtent)),
                                           ArrayRef(b.index(1)));
}

int64_t Access::stride(int64_t loop) const {
  return loop < 0 ? 0
                  : getConstantIntValue(strides[loop])
                        .value_or(ShapedType::kDynamic);
}

bool Access::holdsVectors() const {
  return stored.isSignlessIntOrIndex() || stored.isF32() || stored.isF64();
}

Index Access::distance(int64_t loop, Index steps) {
  if (loop < 0)
    return b.index(0);
  if (loop != groupedLoop)
    return b.mul(steps, strides[loop]);
  Index groups = b.mul(b.div(steps, b.index(group)), groupStride);
  return b.add(groups, b.mul(b.rem(steps, b.index(group)), strides[loop]));
}

/// A lane past the limit gets the address of the last one that exists. A span
/// of several iterations of the grouped loop must start with a group.
Value Access::address(const Patch &patch, int64_t row, int64_t lane) {
  if (cachedIn != b.getInsertionBlock() || patch.at != ArrayRef(cachedAt)) {
    cachedIn = b.getInsertionBlock();
    cachedAt.assign(patch.at);
    cachedAddress = offset;
    for (auto [loop, at] : llvm::enumerate(patch.at))
      cachedAddress =
          b.add(cachedAddress, distance(static_cast<int64_t>(loop), at));
  }
  Index column = b.index(lane);
  if (patch.limit && lane > 0)
    column = b.min(column, b.sub(patch.limit, b.index(1)));
  if (patch.lanes.extraShift)
    column = b.add(column, patch.lanes.extraShift);
  Index across =
      distance(patch.lanes.loop, b.add(column, b.index(patch.lanes.shift)));
  Index down = distance(patch.rows.loop, b.index(patch.rows.shift + row));
  return b.value(b.add(cachedAddress, b.add(across, down)));
}

bool Access::isContiguous(const Span &span) const {
  return span.size == 1 || (stride(span.loop) == 1 &&
                            (span.loop != groupedLoop || span.size <= group));
}

Value Access::makeMask(int64_t lanes, Index count) {
  // Comparing lanes as wide as the data's gives the mask that AVX2 wants.
  auto type = VectorType::get(
      lanes, b.getIntegerType(std::max<int64_t>(bitsOf(stored), 32)));
  auto numbers = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return APInt(type.getElementTypeBitWidth(), lane);
  });
  Value ordinals =
      b.make<arith::ConstantOp>(DenseElementsAttr::get(type, numbers));
  return b.make<arith::CmpIOp>(
      arith::CmpIPredicate::slt, ordinals,
      splat(b, convert(b, b.value(count), type.getElementType()), lanes));
}

Value Access::loadRun(Value address, int64_t size, Value limit) {
  auto whole = static_cast<int64_t>(llvm::PowerOf2Ceil(size));
  // One masked load is faster than the three that 5 to 7 words need, but CPUs
  // have none for narrower elements.
  bool masked = size > 4 && size < 8 && bitsOf(stored) >= 32;
  if (!limit && !masked)
    return b.make<vector::LoadOp>(VectorType::get(size, stored), flat, address);
  auto type = VectorType::get(whole, stored);
  Value mask = makeMask(whole, limit ? Index(limit) : b.index(size));
  return slice(
      b, b.make<vector::MaskedLoadOp>(type, flat, address, mask, b.zero(type)),
      0, size);
}

void Access::storeRun(Value address, Value vector) {
  b.make<vector::StoreOp>(vector, flat, address);
}

/// Stores a piece of each row for each bit of the limit. A branch that the next
/// tile takes too is several times cheaper than some CPUs' masked stores.
void Access::storeUpToLimit(const Patch &patch, Values rows) {
  Index done = b.index(0);
  auto starts =
      llvm::map_to_vector(llvm::seq(patch.rows.size),
                          [&](int64_t row) { return address(patch, row, 0); });
  for (auto size =
           static_cast<int64_t>(llvm::bit_floor<uint64_t>(patch.lanes.size));
       size > 0; size /= 2) {
    Index piece = b.make<arith::AndIOp>(patch.limit, b.value(size)).getResult();
    Value exists = b.compare(arith::CmpIPredicate::ne, piece, b.index(0));
    when(b, exists, [&] {
      for (auto [start, row] : llvm::zip(starts, rows)) {
        Value at = b.value(b.add(start, done));
        storeRun(at, slice(b, row, 0, size));
      }
    });
    done = b.add(done, piece);
    // Whole rows leave nothing for the smaller pieces.
    if (size == 1 || size == patch.lanes.size)
      continue;
    for (Value &row : rows) {
      Value whole = pad(b, row, 2 * size), rest = slice(b, whole, size, size);
      row = b.make<arith::SelectOp>(exists, rest, slice(b, whole, 0, size));
    }
  }
}

Values Access::loadRows(const Patch &patch) {
  const Span &lanes = patch.lanes, &rows = patch.rows;
  auto lanesFrom = [&](int64_t row, int64_t size) {
    return llvm::map_to_vector(llvm::seq(lanes.size), [&](int64_t lane) {
      return loadRun(address(patch, row, lane), size);
    });
  };
  Values result;
  for (int64_t row = 0; row < rows.size; row = countOf(result)) {
    int64_t count = std::min(segmentLanes(stored), rows.size - row);
    if (row > 0 && stride(rows.loop) == 0)
      result.push_back(Value(result[0]));
    else if (stride(lanes.loop) == 0)
      result.push_back(b.make<vector::ExtractOp>(
          loadRun(address(patch, row, 0), 1), int64_t{0}));
    else if (isContiguous(lanes))
      result.push_back(
          loadRun(address(patch, row, 0), lanes.size, patch.limit));
    else if (count > 1 && isContiguous(rows))
      result.append(piecesToRows(b, lanesFrom(row, count)));
    else
      result.push_back(concat(b, lanesFrom(row, 1)));
  }
  return result;
}

Value Access::loadInterleaved(const Patch &patch) {
  const Span &lanes = patch.lanes, &rows = patch.rows;
  if (rows.size == 1 || !isContiguous(rows))
    return interleave(b, llvm::map_to_vector(loadRows(patch), [&](Value row) {
                        return splat(b, row, lanes.size);
                      }));
  if (stride(lanes.loop) == rows.size && !patch.limit)
    return loadRun(address(patch, 0, 0), lanes.size * rows.size);
  return concat(b,
                llvm::map_to_vector(llvm::seq(lanes.size), [&](int64_t lane) {
                  return loadRun(address(patch, 0, lane), rows.size);
                }));
}

Value Access::reinterpret(Value value, Type to) {
  Type from = getElementTypeOrSelf(value);
  if (from == to || bitsOf(from) != bitsOf(to))
    return convert(b, value, to, /*isUnsigned=*/true);
  auto vector = dyn_cast<VectorType>(value.getType());
  return b.make<arith::BitcastOp>(vector ? vector.clone(to) : to, value);
}

Values Access::load(const Patch &patch) {
  Values result;
  if (holdsVectors()) {
    result =
        patch.interleaved ? Values{loadInterleaved(patch)} : loadRows(patch);
    for (Value &row : result)
      row = reinterpret(row, element);
    return result;
  }
  int64_t rows = patch.rows.size, lanes = patch.lanes.size;
  for (int64_t i = 0; i < rows * lanes; ++i)
    result.push_back(b.make<memref::LoadOp>(
        flat, patch.interleaved ? address(patch, i % rows, i / rows)
                                : address(patch, i / lanes, i % lanes)));
  return result;
}

void Access::storeRows(Patch patch, ArrayRef<Value> rows) {
  if (patch.limit && isContiguous(patch.lanes))
    return storeUpToLimit(patch, Values(rows));
  for (int64_t row = 0, count = 1; row < patch.rows.size; row += count) {
    int64_t left = patch.rows.size - row;
    count = 1;
    if (isContiguous(patch.lanes)) {
      storeRun(address(patch, row, 0), rows[row]);
      continue;
    }
    if (patch.rows.loop == groupedLoop && left >= group &&
        stride(patch.lanes.loop) == group && !patch.limit) {
      count = group;
      // A few lanes at a time, or LLVM shuffles across segments.
      int64_t step = std::max<int64_t>(2 * segmentLanes(stored) / group, 1);
      for (int64_t lane = 0; lane < patch.lanes.size; lane += step) {
        Values parts =
            llvm::map_to_vector(rows.slice(row, count), [&](Value whole) {
              return slice(b, whole, lane,
                           std::min(step, patch.lanes.size - lane));
            });
        Value mixed = interleave(b, parts);
        storeRun(address(patch, row, lane), mixed);
      }
      continue;
    }
    if (isContiguous(patch.rows))
      count = std::min(segmentLanes(stored), left);
    Values pieces =
        count > 1 ? rowsToPieces(b, rows.slice(row, count)) : Values();
    // Backwards, so that the last lane that exists overwrites those past it.
    for (int64_t lane = patch.lanes.size; lane-- > 0;) {
      Value piece = count > 1 ? pieces[lane] : slice(b, rows[row], lane, 1);
      storeRun(address(patch, row, lane), piece);
    }
  }
}

void Access::store(const Patch &patch, ArrayRef<Value> rows) {
  int64_t lanes = patch.lanes.size;
  if (holdsVectors())
    return storeRows(patch, llvm::map_to_vector(rows, [&](Value row) {
                       return splat(b, reinterpret(row, stored), lanes);
                     }));
  for (int64_t i = 0; i < patch.rows.size * lanes; ++i)
    b.make<memref::StoreOp>(rows[i], flat,
                            address(patch, i / lanes, i % lanes));
}

void Access::prefetch(const Patch &patch, int64_t row, int64_t ahead,
                      int64_t bytes) {
  Value start = address(patch, row, 0);
  for (int64_t at = ahead; at < ahead + bytes; at += kLineBytes)
    b.make<memref::PrefetchOp>(
        flat, b.value(b.add(start, b.index(at * 8 / bitsOf(stored)))),
        /*isWrite=*/false, /*localityHint=*/3U, /*isDataCache=*/true);
}

} // namespace deeptile
