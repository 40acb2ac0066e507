//===- MultiplyAdd.cpp - One row of the instruction table, as IR ----------===//

#include "passes/emit/MultiplyAdd.h"

#include "passes/emit/Shuffles.h"
#include "passes/nest/Product.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace deeptile {

/// With one row, sum i takes group i of both operands. With several, the sums
/// are a matrix in row-major order, of `lhs`'s groups by `rhs`'s.
static Value expandIntrinsic(IndexBuilder &b, const Instruction &row,
                             Value sums, Value lhs, Value rhs) {
  Type type = getElementTypeOrSelf(sums);
  lhs = convert(b, lhs, type, row.lhs.kind == Element::Unsigned);
  rhs = convert(b, rhs, type, row.rhs.kind == Element::Unsigned);
  int64_t count = lanesOf(sums), columns = count / row.rows;
  for (int64_t k = 0; k < row.depth; ++k) {
    Value x = shuffle(b, lhs, lhs, count, [&](int64_t i) {
      return (row.rows == 1 ? i : i / columns) * row.depth + k;
    });
    Value y = shuffle(b, rhs, rhs, count,
                      [&](int64_t i) { return i % columns * row.depth + k; });
    sums = makeSum(b, sums, makeProduct(b, x, y));
  }
  return sums;
}

Value emitMultiplyAdd(IndexBuilder &b, const Instruction &row, bool expand,
                      Value sums, Value lhs, Value rhs) {
  if (row.form == Instruction::Fused)
    return b.make<vector::FMAOp>(lhs, rhs, sums);
  if (row.form == Instruction::Separate)
    return makeSum(b, sums, makeProduct(b, lhs, rhs));
  if (expand)
    return expandIntrinsic(b, row, sums, lhs, rhs);
  auto call = [&](ValueRange operands) {
    return b
        .make<LLVM::CallIntrinsicOp>(sums.getType(),
                                     b.getStringAttr(row.intrinsic), operands)
        .getResult(0);
  };
  return row.form == Instruction::PairSums ? makeSum(b, sums, call({lhs, rhs}))
                                           : call({sums, lhs, rhs});
}

} // namespace deeptile
