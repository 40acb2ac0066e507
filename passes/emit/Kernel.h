//===- Kernel.h - Turns a tile op into a register kernel --------*- C++ -*-===//
//
// The kernel's contract: it reads and writes only the elements of the tile op's
// operands, except that it may read a padded panel up to a whole vector. Its
// sums start at zero and stay in registers through all of K. Then it adds them
// to C, or to the value that the op's init would have filled C with.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_KERNEL_H
#define DEEPTILE_PASSES_EMIT_KERNEL_H

#include "passes/nest/Tags.h"

namespace deeptile {

/// Replaces `op`, and the init and prefetches in its region. Fails if it is not
/// what `spec` says.
mlir::LogicalResult emitKernel(mlir::linalg::LinalgOp op,
                               const KernelSpec &spec, const Target &target,
                               bool expandInstructions);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_KERNEL_H
