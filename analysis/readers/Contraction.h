//===- Contraction.h - Recognizes a contraction -----------------*- C++ -*-===//
//
// Matching reads indexing maps and the body, never the op's name, and changes
// nothing.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_READERS_CONTRACTION_H
#define DEEPTILE_ANALYSIS_READERS_CONTRACTION_H

#include "analysis/readers/Neighbours.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace deeptile {

/// Marks the scf.execute_region that holds a finished loop nest.
inline constexpr llvm::StringLiteral kNestAttr = "deep_tile.nest";

/// All that is known of one contraction before it is rewritten.
///
/// A complex one is computed as a real one with two more dimensions of extent
/// 2, the last in `space`: the part of A, on K, and the part of C, on N.
struct Contraction {
  Addressed address(mlir::OpOperand *operand) const {
    return {operand->get(),
            mlir::linalg::LinalgOp(op).getMatchingIndexingMap(operand)};
  }

  mlir::linalg::LinalgOp op;
  Body body;
  Fill fill;
  Epilogue epilogue;
  LoopSpace space;
  /// The buffer that is C to the kernels: the op's result, or one of the
  /// epilogue's if the product need not be stored.
  Addressed result;
  /// Its dimensions are those of `space`.
  Problem problem;
  /// Run-time scalars that `problem` assumes to fit in kSmallScalarBits, which
  /// narrows its factors, and the problem for when they don't.
  llvm::SmallVector<mlir::Value, 2> smallScalars;
  Problem wideProblem;
  /// The constant global that each factor is a plain view of, or null. Only
  /// decide() looks for them.
  PerOperand<mlir::memref::GlobalOp> constants = {};
};

/// Whether `op`, on tensors or memrefs, is a contraction.
bool isContraction(mlir::linalg::LinalgOp op);

/// `op` as a contraction, or the reason that it must stay as it is.
llvm::Expected<Contraction> matchContraction(mlir::linalg::LinalgOp op);

bool isInsideNest(mlir::Operation *op);

/// Whether the pipeline shares the body of `op` among threads.
bool runsInParallel(mlir::Operation *op);
bool isInsideParallelLoop(mlir::Operation *op);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_CONTRACTION_H
