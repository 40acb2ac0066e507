//===- Lower.h - Shared by the lowering passes ------------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_LOWER_LOWER_H
#define DEEPTILE_PASSES_LOWER_LOWER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"

namespace deeptile {

/// On an omp.parallel: the most threads that its team can have.
inline constexpr llvm::StringLiteral kMaxTeamAttr = "deep_tile.max_team";

/// On a math.exp that gives a softmax its weights: the operand is not positive.
inline constexpr llvm::StringLiteral kWeightAttr = "deep_tile.weight";

/// Calls one of OpenMP's `int f(void)` functions, and returns an index.
mlir::Value queryOpenMP(mlir::OpBuilder &builder, mlir::Location loc,
                        llvm::StringRef name);

/// Spells bf16 arithmetic, and the ops that LLVM has no intrinsic for, in ops
/// that need no library but libm.
mlir::LogicalResult expandArithmetic(mlir::ModuleOp module);

/// A scalar or vector type of the same shape as `type`.
inline mlir::Type withElementType(mlir::Type type, mlir::Type element) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.clone(element) : element;
}

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_LOWER_H
