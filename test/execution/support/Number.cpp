//===- Number.cpp - A value, and how far from it a program may be ---------===//

#include "test/execution/support/Number.h"

#include "llvm/ADT/APFloat.h"

using namespace llvm;

namespace deeptile::test {

Type::Type(StringRef name) : isIndex(name == "index") {
  std::optional<ElementType> parsed = parse(name);
  if (!parsed)
    reportFatalUsageError("no element type is called " + name);
  ElementType::operator=(*parsed);
}

double Type::smallestNormal() const {
  if (*this == jit::kF16)
    return 0x1p-14;
  return bits == 64 ? 0x1p-1022 : 0x1p-126;
}

double Type::largest() const { return (2 - epsilon()) * 2 / smallestNormal(); }

double roundTo(Type type, double value) {
  if (type.bits == 64 || value == 0 || !std::isfinite(value))
    return value;
  if (type.bits == 32)
    return static_cast<float>(value);
  int exponent = std::ilogb(std::max(std::abs(value), type.smallestNormal()));
  double step = std::ldexp(type.epsilon(), exponent);
  double nearest = std::nearbyint(value / step) * step;
  return std::abs(nearest) <= type.largest() ? nearest : nearest * HUGE_VAL;
}

Number makeNumber(Type type, double value) {
  if (type.isInteger())
    return fromBits(type, static_cast<int64_t>(value));
  return {0, roundTo(type, value)};
}

Number rounded(Type type, double real, double slack, double imag) {
  if (!(slack < HUGE_VAL))
    return kUnknown;
  double size = imag == 0 ? std::abs(real) : std::hypot(real, imag);
  if (slack == 0 || !std::isfinite(size))
    return {0, roundTo(type, real), roundTo(type, imag)};
  if (size + slack > type.largest()) {
    bool overflows = size > slack && std::isinf(roundTo(type, size - slack));
    return overflows ? Number{0, real * HUGE_VAL} : kUnknown;
  }
  // In f64, `real` has been rounded as well.
  double roundings = type.bits == 64 ? 2 : 1;
  return {0, real, imag,
          slack + (roundings * type.epsilon() / 2 *
                   (size + type.smallestNormal() + slack))};
}

static const fltSemantics &semanticsOf(Type type) {
  if (type.bits == 16)
    return type == jit::kF16 ? APFloat::IEEEhalf() : APFloat::BFloat();
  return type.bits == 32 ? APFloat::IEEEsingle() : APFloat::IEEEdouble();
}

uint64_t toBits(Type type, const Number &number) {
  if (type.isInteger())
    return number.integer & maskTrailingOnes<uint64_t>(type.bits);
  APFloat value(number.real);
  bool losesInfo = false;
  value.convert(semanticsOf(type), APFloat::rmNearestTiesToEven, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

Number fromBits(Type type, uint64_t bits) {
  if (type.isInteger())
    return {SignExtend64(bits, type.bits)};
  APFloat value(semanticsOf(type), APInt(type.bits, bits));
  // Whether a signalling NaN behaves as a quiet one is up to libm.
  return value.isSignaling() ? kUnknown : Number{0, value.convertToDouble()};
}

} // namespace deeptile::test
