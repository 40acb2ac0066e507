//===- CompoundOps.h - Tensor ops that are several plain ones ---*- C++ -*-===//

#ifndef DEEPTILE_PASSES_GRAPH_COMPOUNDOPS_H
#define DEEPTILE_PASSES_GRAPH_COMPOUNDOPS_H

#include "mlir/IR/Operation.h"

namespace deeptile {

/// Spells each tensor.bitcast, gather and scatter in ops that can be
/// bufferized.
void expandUnbufferizableOps(mlir::Operation *root);

/// Does that, and spells softmax, pack, unpack and pad as linalg ops, reshapes
/// and slices. It must come before any folding: upstream drops a pad that
/// leaves the shape as it is, even if it shifts the elements.
void expandCompoundOps(mlir::Operation *root);

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_COMPOUNDOPS_H
