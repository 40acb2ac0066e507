//===- DeepTiling.h - Rewrites contractions into loop nests -----*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_DEEPTILING_H
#define DEEPTILE_PASSES_NEST_DEEPTILING_H

#include "analysis/readers/TargetReader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace deeptile {

/// What a contraction became. One with dynamic sizes has several nests, which
/// are listed one after the other.
struct TiledNest {
  /// Outermost first: the scf.forall, cache loops and tile loops.
  llvm::SmallVector<mlir::Operation *> loops;
  llvm::SmallVector<mlir::Operation *> tileOps;
};

/// Tiles every contraction at or in `root`, with a remark on each op that it
/// takes or declines. Fails before any change, and with an error, if a setting
/// is bad. A `root` that is itself a linalg op must be a contraction.
mlir::FailureOr<TiledNest>
tileContractions(mlir::Operation *root, const TargetOptions &options,
                 mlir::OpBuilder::Listener *listener = nullptr);

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_DEEPTILING_H
