//===- Halves.cpp - Conversions of bf16 and f16, as bits ------------------===//

#include "passes/lower/Halves.h"

#include "passes/lower/Lower.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace deeptile {

/// How many more bits of fraction f32 has than f16.
constexpr int64_t kF16Shift = 13;
/// The difference of the two types' exponent biases, in an f32's exponent.
constexpr int64_t kF16Rebias = int64_t{127 - 15} << 23;
constexpr int64_t kF16Infinity = 0x7c00, kF16Sign = 0x8000;
constexpr int64_t kF32Infinity = 0x7f800000;

static Value createSplat(ImplicitLocOpBuilder &builder, Type type,
                         Attribute value) {
  if (auto vector = dyn_cast<VectorType>(type))
    value = DenseElementsAttr::get(vector, value);
  return ConstantOp::create(builder, type, value);
}

Value createNumberLike(ImplicitLocOpBuilder &builder, Value like,
                       double value) {
  return createSplat(builder, like.getType(),
                     builder.getFloatAttr(getElementTypeOrSelf(like), value));
}

static Value integerLike(ImplicitLocOpBuilder &builder, Value like,
                         int64_t value) {
  return createSplat(builder, like.getType(),
                     builder.getIntegerAttr(getElementTypeOrSelf(like), value));
}

/// The binary op `Op` on `x` and a constant.
template <typename Op>
static Value apply(ImplicitLocOpBuilder &builder, Value x, int64_t constant) {
  return Op::create(builder, x, integerLike(builder, x, constant));
}

static Value exceeds(ImplicitLocOpBuilder &builder, Value x, int64_t limit) {
  return ICmpOp::create(builder, ICmpPredicate::ugt, x,
                        integerLike(builder, x, limit));
}

/// The cast `Op` of each element of `x`.
template <typename Op>
static Value convert(ImplicitLocOpBuilder &builder, Value x, Type element) {
  return Op::create(builder, withElementType(x.getType(), element), x);
}

Value HalfConverter::widenF16(Value words) {
  Type f32 = builder.getF32Type(), i32 = builder.getI32Type();
  Value size = apply<AndOp>(builder, words, kF16Sign - 1);
  Value shifted = apply<ShlOp>(builder, size, kF16Shift);
  Value normal = apply<AddOp>(builder, shifted, kF16Rebias);
  Value special = apply<OrOp>(builder, shifted, kF32Infinity);
  Value count = convert<SIToFPOp>(builder, size, f32);
  Value denormal = convert<BitcastOp>(
      builder,
      FMulOp::create(builder, count, createNumberLike(builder, count, 0x1p-24)),
      i32);
  Value result = SelectOp::create(builder, exceeds(builder, size, 0x3ff),
                                  normal, denormal);
  result = SelectOp::create(builder, exceeds(builder, size, kF16Infinity - 1),
                            special, result);
  Value sign = apply<AndOp>(builder, words, kF16Sign);
  return OrOp::create(builder, result, apply<ShlOp>(builder, sign, 16));
}

Value HalfConverter::widen(Value bits, Type element) {
  Type f32 = builder.getF32Type();
  Value number;
  if (half.isF16() && hasF16) {
    number =
        convert<FPExtOp>(builder, convert<BitcastOp>(builder, bits, half), f32);
  } else {
    Value words = convert<ZExtOp>(builder, bits, builder.getI32Type());
    number = convert<BitcastOp>(
        builder,
        half.isF16() ? widenF16(words) : apply<ShlOp>(builder, words, 16), f32);
  }
  return element == f32 ? number : convert<FPExtOp>(builder, number, element);
}

/// Shifts `words` right, rounding to the nearest and at a tie to even.
Value HalfConverter::roundOff(Value words, int64_t dropped) {
  Value odd = apply<AndOp>(builder, apply<LShrOp>(builder, words, dropped), 1);
  Value bias = apply<AddOp>(builder, odd, (int64_t{1} << (dropped - 1)) - 1);
  return apply<LShrOp>(builder, AddOp::create(builder, words, bias), dropped);
}

Value HalfConverter::narrowF16(Value number) {
  Type i32 = builder.getI32Type();
  Value magnitude = FAbsOp::create(builder, number);
  Value size = convert<BitcastOp>(builder, magnitude, i32);
  Value normal = roundOff(apply<SubOp>(builder, size, kF16Rebias), kF16Shift);
  normal = apply<UMinOp>(builder, normal, kF16Infinity);
  // The last place of 0.5 is that of f16's denormals, so the addition rounds.
  Value sum = FAddOp::create(builder, magnitude,
                             createNumberLike(builder, number, 0.5));
  Value denormal =
      apply<AndOp>(builder, convert<BitcastOp>(builder, sum, i32), 0x7ff);
  Value result = SelectOp::create(
      builder, exceeds(builder, size, kF16Rebias + (1 << 23) - 1), normal,
      denormal);
  Value nan = integerLike(builder, size, 0x7e00);
  result = SelectOp::create(builder, exceeds(builder, size, kF32Infinity), nan,
                            result);
  Value high =
      apply<LShrOp>(builder, convert<BitcastOp>(builder, number, i32), 16);
  return OrOp::create(builder, result, apply<AndOp>(builder, high, kF16Sign));
}

/// Rounding an inexact value to odd makes this rounding and a later one to
/// fewer bits equal to a single one.
Value HalfConverter::roundToOddF32(Value wide) {
  Type i32 = builder.getI32Type();
  Value nearest = convert<FPTruncOp>(builder, wide, builder.getF32Type());
  Value back = FAbsOp::create(
      builder, convert<FPExtOp>(builder, nearest, getElementTypeOrSelf(wide)));
  Value exact = FAbsOp::create(builder, wide);
  auto flag = [&](FCmpPredicate predicate) {
    return convert<ZExtOp>(
        builder, FCmpOp::create(builder, predicate, back, exact), i32);
  };
  Value bits = convert<BitcastOp>(builder, nearest, i32);
  bits = SubOp::create(builder, bits, flag(FCmpPredicate::ogt));
  bits = OrOp::create(builder, bits, flag(FCmpPredicate::one));
  return convert<BitcastOp>(builder, bits, builder.getF32Type());
}

Value HalfConverter::narrow(Value number) {
  Type i16 = builder.getI16Type();
  if (!getElementTypeOrSelf(number).isF32())
    number = roundToOddF32(number);
  if (half.isF16())
    return hasF16 ? convert<BitcastOp>(
                        builder, convert<FPTruncOp>(builder, number, half), i16)
                  : convert<TruncOp>(builder, narrowF16(number), i16);
  Value bits = convert<TruncOp>(
      builder,
      roundOff(convert<BitcastOp>(builder, number, builder.getI32Type()), 16),
      i16);
  Value isNan = FCmpOp::create(builder, FCmpPredicate::uno, number, number);
  return SelectOp::create(builder, isNan, integerLike(builder, bits, 0x7fc0),
                          bits);
}

/// An integer that f32 would round is infinite in f16, and goes to bf16 through
/// f64. One that f64 would round too is first rounded to odd, at a bit that f64
/// holds.
Value HalfConverter::fromInteger(Value integer, bool isSigned) {
  unsigned bits =
      half.isF16() ? 0 : getElementTypeOrSelf(integer).getIntOrFloatBitWidth();
  if (bits > 53) {
    constexpr int64_t low = 0x7ff;
    Value carry =
        apply<AddOp>(builder, apply<AndOp>(builder, integer, low), low);
    Value odd =
        apply<AndOp>(builder, OrOp::create(builder, integer, carry), ~low);
    Value size = isSigned ? AbsOp::create(builder, integer.getType(), integer,
                                          /*is_int_min_poison=*/false)
                          : integer;
    integer = SelectOp::create(
        builder, exceeds(builder, size, int64_t{1} << 52), odd, integer);
  }
  Type real = bits > 24 ? builder.getF64Type() : builder.getF32Type();
  return narrow(isSigned ? convert<SIToFPOp>(builder, integer, real)
                         : convert<UIToFPOp>(builder, integer, real));
}

} // namespace deeptile
