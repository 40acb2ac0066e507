//===- Tags.h - What the nest builder tells the kernel emitter --*- C++ -*-===//
//
// Every op in a nest means what linalg says it does, so stock lowering is
// right. The tags only add what the emitter needs to make it fast.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_NEST_TAGS_H
#define DEEPTILE_PASSES_NEST_TAGS_H

#include "analysis/model/KernelSpec.h"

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

/// Marks an op that gives the same result if it computes a point twice, such as
/// the copy of a factor to scratch.
inline constexpr llvm::StringLiteral kRepeatableAttr = "deep_tile.repeatable";

/// Marks the scf.execute_region that ties a tile op to the next two kinds of
/// op, which its kernel takes over.
inline constexpr llvm::StringLiteral kKernelAttr = "deep_tile.kernel";

/// Marks the linalg.fill, or the scf.if around one, that starts a tile's sums.
inline constexpr llvm::StringLiteral kInitAttr = "deep_tile.init";

/// Marks a loop of prefetches that may run among the tile's
/// steps.
inline constexpr llvm::StringLiteral kAheadAttr = "deep_tile.ahead";

/// More prefetches than this in one pass of a kernel's loop only hold it up.
inline constexpr int64_t kMostPrefetchesPerPass = 32;

/// Marks `op` as a tile op: the contraction of one innermost block.
void setKernelSpec(mlir::Operation *op, const KernelSpec &spec);
/// Nothing if `op` is no tile op; an error if its spec is malformed.
mlir::FailureOr<std::optional<KernelSpec>>
getKernelSpec(mlir::linalg::LinalgOp op);

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_TAGS_H
