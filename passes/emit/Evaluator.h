//===- Evaluator.h - A linalg body, on vectors ------------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_EMIT_EVALUATOR_H
#define DEEPTILE_PASSES_EMIT_EVALUATOR_H

#include "analysis/readers/Body.h"
#include "passes/emit/Access.h"

namespace deeptile {

/// The accesses of all of an op's memref operands.
class Accesses {
public:
  /// Whether the op's operands and body are ones that can be evaluated.
  static bool supports(mlir::linalg::LinalgOp op);

  Accesses(IndexBuilder &b, mlir::linalg::LinalgOp op);
  /// Null for a scalar operand.
  Access *operator[](mlir::OpOperand *operand) {
    std::optional<Access> &access = all[operand->getOperandNumber()];
    return access ? &*access : nullptr;
  }

private:
  llvm::SmallVector<std::optional<Access>, 4> all;
};

/// Computes values of an op's body over one patch, each once and on demand.
/// What is the same in all lanes stays a scalar, and an op that has no vector
/// form runs lane by lane.
class Evaluator {
public:
  Evaluator(IndexBuilder &b, mlir::linalg::LinalgOp op, Accesses &accesses,
            const Patch &patch);

  /// One vector for each row; one in all if the patch is interleaved.
  Values vectors(mlir::Value value);
  /// As Access::store() takes them.
  Values storable(mlir::Value value, const Access &destination);

private:
  /// One vector, one scalar for all lanes, or one scalar for each.
  using Row = llvm::SmallVector<mlir::Value, 1>;
  using Rows = llvm::SmallVector<Row, 1>;

  Rows evaluate(mlir::Value value);
  Rows load(mlir::BlockArgument argument);
  Row index(int64_t loop, int64_t row);
  void apply(mlir::Operation *inner);
  mlir::Value asVector(const Row &row);
  mlir::Value laneOf(const Row &row, int64_t lane);

  IndexBuilder &b;
  mlir::linalg::LinalgOp op;
  Accesses &accesses;
  Patch patch;
  int64_t rows, lanes;
  llvm::DenseMap<mlir::Value, Rows> known;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_EVALUATOR_H
