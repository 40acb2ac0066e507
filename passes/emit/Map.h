//===- Map.h - Vectorizes a linalg op that is not a tile op -----*- C++ -*-===//
//
// This serves packing and epilogues in a nest, and the elementwise ops,
// transposes and reductions between nests.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_MAP_H
#define DEEPTILE_PASSES_EMIT_MAP_H

#include "analysis/model/Target.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace deeptile {

/// Whether emitMap() can take `op`.
bool canEmitMap(mlir::linalg::LinalgOp op);

/// Replaces `op` by loops over vectors. Outside a nest it becomes a nest of its
/// own, with threads if it is large enough.
void emitMap(mlir::linalg::LinalgOp op, const Target &target);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_MAP_H
