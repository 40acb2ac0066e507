//===- Support.h - Small helpers of the model -------------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_SUPPORT_H
#define DEEPTILE_ANALYSIS_MODEL_SUPPORT_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace deeptile {

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}

/// The size of the fewest equal parts of at most about `limit` that cover
/// `extent`, as a multiple of `unit`.
constexpr int64_t evenPart(int64_t extent, int64_t limit, int64_t unit = 1) {
  return roundUp(ceilDiv(extent, ceilDiv(extent, roundUp(limit, unit))), unit);
}

/// An array with one entry for each of the `Size` values of an enum.
template <typename Enum, typename T, size_t Size>
struct EnumArray : std::array<T, Size> {
  constexpr T &operator[](Enum key) {
    return this->data()[static_cast<size_t>(key)];
  }
  constexpr const T &operator[](Enum key) const {
    return this->data()[static_cast<size_t>(key)];
  }
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_SUPPORT_H
