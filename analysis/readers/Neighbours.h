//===- Neighbours.h - The ops that run as part of a contraction -*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_NEIGHBOURS_H
#define DEEPTILE_ANALYSIS_READERS_NEIGHBOURS_H

#include "analysis/readers/LoopSpace.h"

namespace deeptile {

/// Marks an elementwise linalg.generic that may run on each tile of the product
/// just before it. On memrefs it also promises that distinct arguments of the
/// function do not overlap, as holds for those that were tensors.
inline constexpr llvm::StringLiteral kEpilogueAttr = "deep_tile.epilogue";

/// The one value that a contraction's result starts as.
struct Fill {
  explicit operator bool() const { return !value.isNull(); }

  mlir::OpFoldResult value;
  /// The linalg.fill that wrote it, if it is not a splat constant.
  mlir::linalg::FillOp op;
};

Fill findFill(mlir::linalg::LinalgOp contraction);

struct Epilogue {
  explicit operator bool() const { return op != nullptr; }
  Addressed address(mlir::OpOperand &operand) const;

  mlir::linalg::GenericOp op;
  /// From the contraction's loops to the epilogue's.
  mlir::AffineMap loops;
  /// Nothing else reads the product, so it need not be stored.
  bool consumesProduct = false;
  /// A result of the product's type that may hold sums until it is written.
  mlir::OpOperand *spareResult = nullptr;
};

Epilogue findEpilogue(mlir::linalg::LinalgOp contraction, const Fill &fill,
                      const LoopSpace &space);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_NEIGHBOURS_H
