//===- Storage.h - Tensors that live in the program's memrefs ---*- C++ -*-===//
//
// A tensor is a value: it does not change when the memref that it came from is
// written. One-shot bufferization does not look at memrefs, so it would let a
// read of the tensor see such a write. Fusion may also have moved the read.
//
// The passes on tensors therefore move ops freely, and the functions here put
// the order right just before bufferization, with a copy where one is needed.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_STORAGE_H
#define DEEPTILE_PASSES_GRAPH_STORAGE_H

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace deeptile {

/// How DeepTile sets up one-shot bufferization.
mlir::bufferization::OneShotBufferizationOptions bufferizationOptions();

/// Whether `function` may overwrite a tensor argument. A public function needs
/// leave to.
bool isWritable(mlir::func::FuncOp function, unsigned argument);
/// Tells bufferization so; it would otherwise use any argument as scratch.
void protectArguments(mlir::func::FuncOp function);

/// Turns each materialize_in_destination in a tensor into an insertion, which
/// bufferization does in place if it can, and otherwise does not refuse.
void relaxStores(mlir::Operation *root);

/// Lets ops compute a value where it will be inserted or materialized, in place
/// of a tensor.empty, unless something still needs what is there.
mlir::LogicalResult computeInDestinations(
    mlir::func::FuncOp function,
    const mlir::bufferization::OneShotBufferizationOptions &options);

/// Copies each memref that is written while a tensor still needs its contents.
void protectTensors(
    mlir::func::FuncOp function,
    const mlir::bufferization::OneShotBufferizationOptions &options);

/// Keeps each tensor that a read-only memref shows from being overwritten
/// before its block ends.
void protectBuffers(mlir::Operation *root);

/// Mends a bufferized branch. Upstream casts one branch's results before it has
/// bufferized the other, and may only then find that their layouts differ.
void castToCommonLayout(mlir::scf::YieldOp yield);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_STORAGE_H
