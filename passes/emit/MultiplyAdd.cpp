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
  bool offset = row.form == Instruction::Offset;
  lhs = convert(b, lhs, type, offset || row.lhs.kind == Element::Unsigned);
  rhs = convert(b, rhs, type, !offset && row.rhs.kind == Element::Unsigned);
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

/// A bf16 is the high half of an f32, so one shift or mask widens a vector's
/// even or odd elements, with no shuffle.
static Value widenHalves(IndexBuilder &b, Value pairs, bool high) {
  auto type = VectorType::get(lanesOf(pairs) / 2, b.getI32Type());
  Value words = b.make<vector::BitCastOp>(type, pairs);
  Value amount = b.make<arith::ConstantOp>(
      DenseElementsAttr::get(type, high ? -(1 << 16) : 16));
  words = high ? Value(b.make<arith::AndIOp>(words, amount))
               : b.make<arith::ShLIOp>(words, amount);
  return b.make<arith::BitcastOp>(type.clone(b.getF32Type()), words);
}

Value callIntrinsic(IndexBuilder &b, const Instruction &row, Type result,
                    ValueRange operands) {
  return b
      .make<LLVM::CallIntrinsicOp>(result, b.getStringAttr(row.intrinsic),
                                   operands)
      .getResult(0);
}

Value emitMultiplyAdd(IndexBuilder &b, const Instruction &row, bool expand,
                      Value sums, Value lhs, Value rhs) {
  if (row.form == Instruction::Fused)
    return b.make<vector::FMAOp>(lhs, rhs, sums);
  if (row.form == Instruction::Halves ||
      (expand && row.flushesDenormals() && row.rows == 1)) {
    for (bool high : {false, true}) {
      Value x = widenHalves(b, lhs, high);
      sums = b.make<vector::FMAOp>(x, widenHalves(b, rhs, high), sums);
    }
    return sums;
  }
  if (row.form == Instruction::Separate)
    return makeSum(b, sums, makeProduct(b, lhs, rhs));
  if (expand)
    return expandIntrinsic(b, row, sums, lhs, rhs);
  return row.form == Instruction::PairSums
             ? makeSum(b, sums,
                       callIntrinsic(b, row, sums.getType(), {lhs, rhs}))
             : callIntrinsic(b, row, sums.getType(), {sums, lhs, rhs});
}

} // namespace deeptile
