//===- Tags.h - What the nest builder tells the kernel emitter --*- C++ -*-===//
//
// Every op in a nest means what linalg says it does, so stock lowering is
// right. The tags only add what the emitter needs to make it fast.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_NEST_TAGS_H
#define DEEPTILE_PASSES_NEST_TAGS_H

#include "analysis/model/Instruction.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace deeptile {

/// Every extent that a loop can have at run time. Empty if any is possible.
using PossibleSizes = llvm::SmallVector<int64_t, 2>;

int64_t largestSize(const PossibleSizes &sizes);

/// What is left of `sizes` in the pieces of a loop that steps by `step`.
PossibleSizes cutSizes(const PossibleSizes &sizes, int64_t step);

void setPossibleSizes(mlir::linalg::LinalgOp op,
                      llvm::ArrayRef<PossibleSizes> sizes);
/// For each loop of `op`, from its types and what setPossibleSizes() recorded.
llvm::SmallVector<PossibleSizes> getPossibleSizes(mlir::linalg::LinalgOp op);

/// Marks the linalg.fill, or the scf.if around one, that starts a tile's sums.
inline constexpr llvm::StringLiteral kInitAttr = "deep_tile.init";

/// Marks an op that gives the same result if it computes a point twice, such as
/// the copy of a factor to scratch.
inline constexpr llvm::StringLiteral kRepeatableAttr = "deep_tile.repeatable";

/// Marks a loop of prefetches, before those, that may run among the tile's
/// steps.
inline constexpr llvm::StringLiteral kAheadAttr = "deep_tile.ahead";

/// More prefetches than this in one pass of a kernel's loop only hold it up.
inline constexpr int64_t kMostPrefetchesPerPass = 32;

/// Marks a tile op: the contraction of one innermost block.
struct TileTag {
  void attachTo(mlir::Operation *op) const;
  /// Nothing if `op` has no tag; an error if it has a malformed one.
  static mlir::FailureOr<std::optional<TileTag>>
  read(mlir::linalg::LinalgOp op);

  /// The type in which the instruction takes `factor`.
  Element elementOf(Operand factor) const {
    return (factor == Operand::A) != swapsFactors ? instruction->lhs
                                                  : instruction->rhs;
  }

  const Instruction *instruction = nullptr;
  bool swapsFactors = false;
  Axis vectorAxis = Axis::N;
  /// The outer loop, if the op is larger than one register tile.
  Axis outerAxis = Axis::M;
  /// The loop of each axis that lies in the registers, and its block.
  PerAxis<int64_t> loop = {}, innermost = {};
  /// The vector side's rows are filled with zeros up to a whole vector.
  bool padded = false;
  /// The op's last input is an i1 that says whether a factor has a denormal,
  /// which the instruction would read as zero.
  bool guarded = false;
  /// Bytes ahead of its reads at which the kernel prefetches each factor, and
  /// whether it prefetches its tile of C. 0 turns it off.
  PerOperand<int64_t> prefetch = {};
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_TAGS_H
