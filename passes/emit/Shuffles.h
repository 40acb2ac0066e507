//===- Shuffles.h - Rearranging the lanes of vectors ------------*- C++ -*-===//
//
// All vectors are one-dimensional. A segment is kSegmentBits of one.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_SHUFFLES_H
#define DEEPTILE_PASSES_EMIT_SHUFFLES_H

#include "passes/nest/IndexBuilder.h"

namespace deeptile {

using Values = llvm::SmallVector<mlir::Value>;
using Combiner = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

template <typename Range>
int64_t countOf(const Range &range) {
  return static_cast<int64_t>(range.size());
}

int64_t lanesOf(mlir::Value vector);
int64_t segmentLanes(mlir::Type element);

/// A vector of `lanes` copies of a scalar, or the vector that `value` is.
mlir::Value splat(IndexBuilder &b, mlir::Value value, int64_t lanes);

/// `lanes` lanes, of which lane i is lane source(i) of `x` followed by `y`.
mlir::Value shuffle(IndexBuilder &b, mlir::Value x, mlir::Value y,
                    int64_t lanes, llvm::function_ref<int64_t(int64_t)> source);

mlir::Value slice(IndexBuilder &b, mlir::Value vector, int64_t start,
                  int64_t lanes);
/// `vector` followed by copies of the scalar `filler`, or zeros if it is null.
mlir::Value pad(IndexBuilder &b, mlir::Value vector, int64_t lanes,
                mlir::Value filler = nullptr);
/// `vector` over and over, up to `lanes`.
mlir::Value repeat(IndexBuilder &b, mlir::Value vector, int64_t lanes);
mlir::Value concat(IndexBuilder &b, llvm::ArrayRef<mlir::Value> vectors);
/// Lane 0 of each of `rows`, then lane 1 of each, and so on.
mlir::Value interleave(IndexBuilder &b, llvm::ArrayRef<mlir::Value> rows);

/// From `pieces` of at most a segment each, the vector of their first lanes,
/// that of their second lanes, and so on.
Values piecesToRows(IndexBuilder &b, llvm::ArrayRef<mlir::Value> pieces);
/// The reverse, for at most as many `rows` as a segment has lanes.
Values rowsToPieces(IndexBuilder &b, llvm::ArrayRef<mlir::Value> rows);

/// Combines the halves of `vector` until `lanes` are left.
mlir::Value foldHalves(IndexBuilder &b, mlir::Value vector, int64_t lanes,
                       Combiner combine);
/// The sum of each `run` lanes in a row, of all `vectors` one after another.
mlir::Value sumRuns(IndexBuilder &b, llvm::ArrayRef<mlir::Value> vectors,
                    int64_t run);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_SHUFFLES_H
