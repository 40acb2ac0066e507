//===- AliasSets.h - Keeps one-shot bufferization linear --------*- C++ -*-===//
//
// For each operand, upstream's analysis compares every read with every write of
// all the tensors that share its buffer. That takes cubic time on a long chain
// of updates, and quadratic time on a tensor with many readers. The functions
// here keep those sets of tensors small.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_ALIASSETS_H
#define DEEPTILE_PASSES_GRAPH_ALIASSETS_H

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"

namespace deeptile {

/// Gives each user of a tensor with many users a read-only tensor of its own,
/// on the same buffer.
void splitReaders(mlir::Operation *root,
                  const mlir::bufferization::BufferizationOptions &options);

/// Interrupts each long chain of updates with copies, and returns them.
llvm::SmallVector<mlir::bufferization::AllocTensorOp>
cutChains(mlir::Operation *root);

/// Once `state` has the analysis, bypasses each of `cuts` whose source is
/// writable and of no further use. They are then dead, but `state` refers to
/// them.
void rejoinChains(llvm::ArrayRef<mlir::bufferization::AllocTensorOp> cuts,
                  mlir::bufferization::OneShotAnalysisState &state);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_ALIASSETS_H
