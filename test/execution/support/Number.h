//===- Number.h - A value, and how far from it a program may be -*- C++ -*-===//
//
// The *slack* of a number is how far a correct program may be from it. An
// elementwise op on exact values is rounded as IEEE 754 says and has none.
// Slack comes from sums, whose order is free, and from math functions, and is
// carried through every later op.
//
// Where correct programs may disagree on whether a value is finite, its slack
// is infinite. Such a number is *unknown*, and anything passes for it.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_NUMBER_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_NUMBER_H

#include "tools/jit/Buffer.h"

#include <cmath>

namespace deeptile::test {

/// An element type, from MLIR's spelling.
struct Type : jit::ElementType {
  Type(llvm::StringRef name);
  Type(const char *name) : Type(llvm::StringRef(name)) {}

  std::string name() const { return isIndex ? "index" : str(); }
  /// The float type in which sums and math functions of this one are computed.
  Type widened() const { return bits == 64 ? "f64" : "f32"; }
  double smallestNormal() const;
  double largest() const;

  bool isIndex;
};

struct Number {
  bool isUnknown() const { return !(slack < HUGE_VAL); }
  /// Correct programs may give it either sign.
  bool straddlesZero() const { return slack > 0 && std::abs(real) <= slack; }

  /// Sign-extended from the width of its type.
  int64_t integer = 0;
  double real = 0, imag = 0, slack = 0;
  /// How far rounding moved a product. An addition that is fused with the
  /// multiplication skips that rounding, and so has this much more slack.
  double fusedSlack = 0;
};

inline constexpr Number kUnknown = {0, 0, 0, HUGE_VAL};

/// The nearest number of `type` to `value`.
Number makeNumber(Type type, double value);
/// The nearest float of `type` to `value`.
double roundTo(Type type, double value);
/// The result of an op whose operands' slack moves it by up to `slack`.
Number rounded(Type type, double real, double slack, double imag = 0);

/// How a number that is not complex is stored, and the reverse.
uint64_t toBits(Type type, const Number &number);
Number fromBits(Type type, uint64_t bits);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_NUMBER_H
