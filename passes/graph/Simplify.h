//===- Simplify.h - Upstream's tidying, and its repairs ---------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_GRAPH_SIMPLIFY_H
#define DEEPTILE_PASSES_GRAPH_SIMPLIFY_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/PatternMatch.h"

namespace deeptile {

/// Upstream's patterns take an expansion's sizes to be constants just where its
/// type has them, but neither its verifier nor they themselves see to that.
mlir::LogicalResult matchSizesToType(mlir::tensor::ExpandShapeOp op,
                                     mlir::PatternRewriter &rewriter);

/// Whether upstream would get the sizes of `tensor` wrong. It works those of a
/// linalg op's result out from the loops, which need not cover all of it.
bool hasMisleadingLoops(mlir::Value tensor);

/// Applies `patterns` under `root` until nothing changes, along with those that
/// tidy up reshapes, slices and sizes. Returns whether anything changed.
bool simplify(mlir::Operation *root, mlir::RewritePatternSet patterns);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_SIMPLIFY_H
