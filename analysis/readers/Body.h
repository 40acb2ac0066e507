//===- Body.h - What a linalg op's body computes ----------------*- C++ -*-===//
//
// Upstream's isaContractionOpInterface accepts bodies that are not a
// multiply-add, and refuses some that are, so the body is read here.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_READERS_BODY_H
#define DEEPTILE_ANALYSIS_READERS_BODY_H

#include "analysis/model/Problem.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace deeptile {

/// A value of a linalg op's body, and all in the body that it depends on.
struct Expression {
  Expression() = default;
  Expression(mlir::linalg::LinalgOp op, mlir::Value root);

  mlir::Value root;
  /// The operands whose elements it reads, in the op's order.
  llvm::SmallVector<mlir::OpOperand *> inputs;
  /// In the body's order.
  llvm::SmallVector<mlir::Operation *> ops;
};

/// A body that yields `out + a * b`, or `out - a * b`.
struct Body {
  enum Kind : uint8_t {
    Real,
    Complex,
    Boolean ///< on i1, with `or` for the sum
  };
  const Expression &factor(Operand operand) const {
    return operand == Operand::A ? a : b;
  }

  /// A is the factor that reads the op's first input.
  Expression a, b;
  Kind kind = Real;
  bool subtracts = false;
};

/// The reason for leaving an op as it is.
llvm::Error decline(const llvm::Twine &reason);

llvm::Expected<Body> readBody(mlir::linalg::LinalgOp op);

/// The narrowest type that holds every value of `factor`, or for an integer,
/// one that agrees with it in all bits of the factor's own type.
/// If `small` is given, run-time scalars such as zero points are assumed to fit
/// in kSmallScalarBits, and are added to it.
Element narrowestElement(mlir::Value factor,
                         llvm::SmallVectorImpl<mlir::Value> *small = nullptr);
inline constexpr int kSmallScalarBits = 14;

/// `value` before any widening conversions of floats.
mlir::Value stripFloatExtensions(mlir::Value value);

mlir::Type typeOf(Element element, mlir::MLIRContext *context);
int64_t bitsOf(mlir::Type elementType);

/// About how many vector instructions `op` becomes.
int64_t countOperations(mlir::Operation *op);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_BODY_H
