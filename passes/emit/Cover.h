//===- Cover.h - Loops whose bodies have static sizes -----------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_EMIT_COVER_H
#define DEEPTILE_PASSES_EMIT_COVER_H

#include "passes/emit/Shuffles.h"
#include "passes/nest/Tags.h"

namespace deeptile {

/// How to cut an extent into pieces of static size.
struct Steps {
  /// Each takes as many pieces as fit, the largest first. Where the possible
  /// extents are known, the rest is one piece of just its size.
  llvm::SmallVector<int64_t, 2> sizes;
  /// Otherwise it is one masked piece of a multiple of this size, or, if this
  /// is 0, pieces of `smaller` sizes, which end in 1.
  int64_t maskUnit = 0;
  llvm::SmallVector<int64_t, 4> smaller = {1};
  /// If not 0, a known rest may end in a piece of this size that overlaps the
  /// one before it, in place of several small ones.
  int64_t overlapUnit = 0;
};

struct Piece {
  Index start;
  int64_t size;
  /// If not null, only this much of it exists, which ends in its last unit.
  mlir::Value limit = nullptr;
};

/// Emits one piece. Takes the values that the pieces carry, and returns them.
using PieceBuilder = llvm::function_ref<Values(const Piece &, const Values &)>;

/// Emits `body` for pieces that cover 0 to `extent` in order.
Values cover(IndexBuilder &b, Index extent, const PossibleSizes &possible,
             const Steps &steps, Values carried, PieceBuilder body);

/// Emits `body` for each point of `loops`, outermost first, with `at` set to
/// it.
Values forEachPoint(IndexBuilder &b, llvm::ArrayRef<int64_t> loops,
                    llvm::ArrayRef<Index> extents,
                    llvm::MutableArrayRef<Index> at, const Values &carried,
                    llvm::function_ref<Values(const Values &)> body);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_COVER_H
