//===- RowGroups.h - Ops that can run block by block ------------*- C++ -*-===//
//
// In attention, in a normalization and in a chain of layers, each row of the
// result needs only the same row of every value on the way. Such a *group* of
// ops goes into one scf.forall over blocks of rows. Its inner values then exist
// for one block only, and stay in the cache of the core that made them.
//
// A group's *axes* are the loops that the scf.forall cuts, batch loops
// included. A *layer* is a contraction with *weights*: inputs that every row
// reads, like the keys and values of attention. Each block reads them again,
// which is the price of a small block.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_ROWGROUPS_H
#define DEEPTILE_PASSES_GRAPH_ROWGROUPS_H

#include "analysis/readers/TargetReader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/MapVector.h"

namespace deeptile {

/// For each axis, the op's loop.
using Loops = llvm::SmallVector<unsigned>;

struct RowGroup {
  mlir::linalg::LinalgOp root() const {
    return llvm::cast<mlir::linalg::LinalgOp>(members.front().first);
  }

  /// In reverse program order, so the root, whose result leaves, comes first.
  llvm::MapVector<mlir::Operation *, Loops> members;
  /// For each axis, the size of a block.
  llvm::SmallVector<int64_t> block;
};

/// The groups under `scope` that are worth tiling, last first. No op is in two.
/// Fails, after an error, if a target's setting is bad.
mlir::FailureOr<llvm::SmallVector<RowGroup>>
findRowGroups(mlir::Operation *scope, TargetCache &targets);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_ROWGROUPS_H
