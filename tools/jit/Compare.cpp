//===- Compare.cpp - Is a result right? -----------------------------------===//

#include "tools/jit/Compare.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace deeptile::jit {

static bool areComparable(ElementType actual, ElementType expected) {
  if (actual.isInteger() || expected.isInteger())
    return actual == expected;
  return actual.isComplex() == expected.isComplex();
}

static bool isClose(double actual, double expected, double allowed) {
  if (std::isfinite(actual) && std::isfinite(expected))
    return actual == expected || std::abs(actual - expected) <= allowed;
  return actual == expected || (std::isnan(actual) && std::isnan(expected));
}

static bool isClose(int64_t actual, int64_t expected, double allowed) {
  uint64_t distance = static_cast<uint64_t>(std::max(actual, expected)) -
                      static_cast<uint64_t>(std::min(actual, expected));
  return distance == 0 || static_cast<double>(distance) <= allowed;
}

static bool matchesAt(Index index, const Buffer &actual, const Buffer &expected,
                      const Tolerance &tolerance) {
  double slack = tolerance.slack ? tolerance.slack->getNumber(index).real() : 0;
  auto allowed = [&](double magnitude) {
    return tolerance.absolute + slack +
           (std::isfinite(magnitude) ? tolerance.relative * magnitude : 0);
  };
  if (actual.type().isInteger()) {
    int64_t want = expected.getInteger(index);
    return isClose(actual.getInteger(index), want,
                   allowed(std::abs(static_cast<double>(want))));
  }
  std::complex<double> got = actual.getNumber(index);
  std::complex<double> want = expected.getNumber(index);
  double limit = allowed(std::abs(want));
  return isClose(got.real(), want.real(), limit) &&
         isClose(got.imag(), want.imag(), limit);
}

Error compare(const Buffer &actual, const Buffer &expected,
              const Tolerance &tolerance) {
  if (actual.sizes() != expected.sizes() ||
      !areComparable(actual.type(), expected.type()))
    return createStringError(
        "it is " + formatType(actual.sizes(), actual.type()) + ", not " +
        formatType(expected.sizes(), expected.type()));
  int64_t wrong = 0;
  Shape first;
  forEachIndex(actual.sizes(), [&](Index index) {
    if (!matchesAt(index, actual, expected, tolerance) && wrong++ == 0)
      first = index.vec();
  });
  if (wrong == 0)
    return Error::success();
  return createStringError(
      formatv("at [{0}] it is {1}, not {2} ({3} of {4} elements are wrong)",
              iterator_range(first), actual.format(first),
              expected.format(first), wrong, actual.numElements()));
}

} // namespace deeptile::jit
