//===- MultiplyAdd.h - One row of the instruction table, as IR --*- C++ -*-===//

#ifndef DEEPTILE_PASSES_EMIT_MULTIPLYADD_H
#define DEEPTILE_PASSES_EMIT_MULTIPLYADD_H

#include "analysis/model/Instruction.h"
#include "passes/nest/IndexBuilder.h"

namespace deeptile {

/// `sums` plus the products of `lhs` and `rhs`, in each of which `row.depth`
/// neighbouring lanes lie along K. With `expand`, an intrinsic is spelled in
/// portable ops, which lets any CPU run the row's nests and layouts, and keeps
/// denormals.
mlir::Value emitMultiplyAdd(IndexBuilder &b, const Instruction &row,
                            bool expand, mlir::Value sums, mlir::Value lhs,
                            mlir::Value rhs);

mlir::Value callIntrinsic(IndexBuilder &b, const Instruction &row,
                          mlir::Type result, mlir::ValueRange operands);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_MULTIPLYADD_H
