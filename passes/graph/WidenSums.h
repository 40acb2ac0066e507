//===- WidenSums.h - Sums of bf16 and f16 are kept in f32 -------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_GRAPH_WIDENSUMS_H
#define DEEPTILE_PASSES_GRAPH_WIDENSUMS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace deeptile {

/// Makes an op on memrefs keep each of its bf16 and f16 sums in a buffer of
/// f32, which may replace the op. Returns the ops that round them in the end.
llvm::SmallVector<mlir::Operation *> widenSums(mlir::linalg::LinalgOp op);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_WIDENSUMS_H
