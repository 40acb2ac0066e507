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

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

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

/// Those of `sizes` that `shape` leaves dynamic.
llvm::SmallVector<mlir::Value>
listDynamicSizes(mlir::OpBuilder &builder, mlir::Location loc,
                 llvm::ArrayRef<int64_t> shape,
                 llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// A tensor.empty of `type`, whose dynamic sizes are taken from `sizes`.
mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::RankedTensorType type,
                        llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// A tensor.empty with the sizes and element type of `tensor`, whose dimension
/// `i` is the tensor's `order[i]`; by default, in the same order.
mlir::Value createEmptyLike(mlir::OpBuilder &builder, mlir::Value tensor,
                            llvm::ArrayRef<int64_t> order = {});

/// Gives all users of `tensor` a new buffer in its place, which starts as a
/// copy or with undefined contents.
mlir::bufferization::AllocTensorOp copyForUsers(mlir::Value tensor,
                                                bool withContents);

/// Turns each dense_resource whose type is `chosen` into an inline constant.
void inlineResources(mlir::Operation *root,
                     llvm::function_ref<bool(mlir::ShapedType)> chosen);

/// How a run-time message starts: "model.mlir:12: ", or nothing.
std::string describePlace(mlir::Location loc);

/// The scalar that `tensor` is known to hold everywhere, or null.
mlir::Value getSplatValue(mlir::OpBuilder &builder, mlir::Value tensor);

/// Moves the division of each softmax that feeds a contraction to after that
/// contraction. Returns whether there was one.
bool deferSoftmaxDivisions(mlir::Operation *root);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_GRAPH_H
