//===- Finisher.h - Turns complete sums into results ------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_FINISHER_H
#define DEEPTILE_PASSES_NEST_FINISHER_H

#include "passes/nest/Cursor.h"
#include "passes/nest/Product.h"

namespace deeptile {

/// Builds the elementwise op that finishes a box of C: it adds up sums that
/// were kept in scratch, rounds them once, and runs the epilogue.
class Finisher {
public:
  /// Makes the views of the epilogue's operands.
  Finisher(IndexBuilder &b, const Product &product);

  /// For sums that kernels left in C itself.
  void finishInPlace(const Box &box) const;
  /// For C's starting value plus all of `parts`, which are views of the box.
  void finishFromParts(const Box &box, mlir::ValueRange parts) const;

private:
  void build(const Box &box, mlir::ValueRange parts, bool inPlace) const;
  mlir::Value combine(mlir::Value start, mlir::ValueRange parts) const;
  llvm::SmallVector<mlir::Value> runEpilogue(const Box &box, mlir::Value result,
                                             mlir::ValueRange elements) const;

  IndexBuilder &b;
  const Product &product;
  mlir::linalg::GenericOp epilogue;
  /// Views of the epilogue's memref inputs other than the product, of its
  /// results, and of C unless it is one of those.
  llvm::SmallVector<mlir::Value> inputs, outputs;
  /// The position of C in `outputs`.
  size_t resultPosition = 0;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_FINISHER_H
