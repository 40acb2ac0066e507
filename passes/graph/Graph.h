//===- Graph.h - Terms shared by the passes on tensors ----------*- C++ -*-===//
//
// A contraction's result is its *product*. A *pointwise* op is a
// linalg.generic on tensors that has only parallel loops and writes each
// element of its results once, without reading it. An *epilogue* is a
// pointwise op that reads each element of a product once, and so can run
// inside the product's loop nest.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_GRAPH_H
#define DEEPTILE_PASSES_GRAPH_GRAPH_H

#include "analysis/readers/Contraction.h"

namespace deeptile {

bool isPointwise(mlir::Operation *op);

/// Whether `op` is pointwise and computes nothing: a copy, a transpose or a
/// broadcast.
bool isDataMovement(mlir::Operation *op);

bool isReshape(mlir::Operation *op);
mlir::Value skipReshapes(mlir::Value value);

/// Whether `use`, of a value from the block of `op`, happens once `op` is done.
bool comesAfter(mlir::OpOperand &use, mlir::Operation *op);

/// Whether `value` is the result of a contraction on tensors.
bool isProduct(mlir::Value value);

/// The input through which `op` can be an epilogue, or null. Of several
/// products it is the one computed last.
mlir::OpOperand *findProduct(mlir::linalg::GenericOp op);

/// A tensor.empty with the sizes and element type of `tensor`, whose dimension
/// `i` is the tensor's `order[i]`; by default, in the same order.
mlir::Value createEmptyLike(mlir::OpBuilder &builder, mlir::Value tensor,
                            llvm::ArrayRef<int64_t> order = {});

/// The scalar that `tensor` is known to hold everywhere, or null.
mlir::Value getSplatValue(mlir::OpBuilder &builder, mlir::Value tensor);

/// Applies `patterns` under `root` until nothing changes, along with those that
/// tidy up reshapes, slices and sizes. Returns whether anything changed.
bool simplify(mlir::Operation *root, mlir::RewritePatternSet patterns);

/// Moves the division of each softmax that feeds a contraction to after that
/// contraction. Returns whether there was one.
bool deferSoftmaxDivisions(mlir::Operation *root);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_GRAPH_H
