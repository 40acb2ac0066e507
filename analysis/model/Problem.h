//===- Problem.h - A contraction, without its IR ----------------*- C++ -*-===//
//
// A contraction computes C += A * B over a nest of dimensions. Each dimension
// lies on one of four axes, according to the operands that it indexes:
//
//   Batch: A, B and C      M: A and C      N: B and C      K: A and B
//
// An axis may have several dimensions. M, N and K always have at least one,
// if only of extent 1.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PROBLEM_H
#define DEEPTILE_ANALYSIS_MODEL_PROBLEM_H

#include "analysis/model/Support.h"

#include <cstdint>
#include <string>
#include <vector>

namespace deeptile {

enum class Axis : uint8_t { Batch, M, N, K };
enum class Operand : uint8_t { A, B, C };

template <typename T>
using PerAxis = EnumArray<Axis, T, 4>;
template <typename T>
using PerOperand = EnumArray<Operand, T, 3>;

inline constexpr Axis kAxes[] = {Axis::Batch, Axis::M, Axis::N, Axis::K};
inline constexpr Axis kTileAxes[] = {Axis::M, Axis::N, Axis::K};
inline constexpr Operand kFactors[] = {Operand::A, Operand::B};
inline constexpr Operand kOperands[] = {Operand::A, Operand::B, Operand::C};

inline constexpr int kMaxDims = 20;
/// Bounds each extent and stride, so that no index arithmetic overflows.
inline constexpr int64_t kMaxExtent = int64_t{1} << 48;

/// A number for each dimension of a problem.
using Sizes = std::array<int64_t, kMaxDims>;

const char *nameOf(Axis axis);

/// Whether dimensions on `axis` index `operand`.
constexpr bool indexes(Axis axis, Operand operand) {
  return axis != (operand == Operand::A   ? Axis::N
                  : operand == Operand::B ? Axis::M
                                          : Axis::K);
}
/// The axis that a factor shares with C alone.
constexpr Axis ownAxis(Operand factor) {
  return factor == Operand::A ? Axis::M : Axis::N;
}
constexpr Operand factorOf(Axis axis) {
  return axis == Axis::M ? Operand::A : Operand::B;
}
/// M for N, and N for M.
constexpr Axis across(Axis axis) { return axis == Axis::M ? Axis::N : Axis::M; }

/// A set of numbers: those of a machine type.
struct Element {
  enum Kind : uint8_t { Float, BFloat, Signed, Unsigned };
  Kind kind = Float;
  int bits = 32;

  bool isInteger() const { return kind == Signed || kind == Unsigned; }
  int64_t bytes() const { return ceilDiv(bits, 8); }
  /// Whether every number of `other` is also one of these.
  bool holds(Element other) const;
  bool operator==(Element other) const {
    return kind == other.kind && bits == other.bits;
  }
  std::string name() const;
};

struct Dim {
  Axis axis = Axis::M;
  /// For a dynamic dimension, the extent to plan for.
  int64_t extent = 1;
  bool dynamic = false;
  /// In elements. An estimate where it is not static, but then never 1.
  PerOperand<int64_t> strides = {};
  PerOperand<bool> dynamicStrides = {};

  bool operator<(const Dim &other) const;
};

/// What is known at compile time of a factor's denormal values.
enum class Denormals : uint8_t { Possible, Absent, Present };

/// One side of the multiplication: an elementwise function of stored inputs.
struct Factor {
  /// The narrowest type that holds every value of the function.
  Element value;
  /// The size of an element of its largest input.
  int64_t storedBytes = 4;
  /// Operations in the function, beyond one conversion.
  int64_t operations = 0;
  /// Its one input is a constant that may be packed at compile time.
  bool constant = false;
  /// Bytes that the program reads between two runs of the contraction, where
  /// known.
  double bytesBetweenRuns = 0;
  /// The function may trap, so it must never see the unused lanes of a vector.
  bool mayTrap = false;
  Denormals denormals = Denormals::Possible;
};

struct Problem {
  std::vector<Dim> dims;
  Factor a, b;
  /// The type in which products are summed. Integer sums wrap.
  Element sum;
  /// The size of an element of C.
  int64_t resultBytes = 4;
  /// C can hold partial sums. If not, they are kept in scratch memory.
  bool sumsInPlace = true;
  /// C starts as one value, so it is never read.
  bool filled = true;
  /// Operations on each element of C after its sum is complete.
  int64_t epilogueOperations = 0;
  /// If dimensions are dynamic: further extents that the plan should suit.
  std::vector<Sizes> otherExtents;

  int rank() const { return static_cast<int>(dims.size()); }
  const Factor &factor(Operand operand) const {
    return operand == Operand::A ? a : b;
  }
  Factor &factor(Operand operand) { return operand == Operand::A ? a : b; }
  /// The size of an element of `operand` in memory.
  int64_t storedBytes(Operand operand) const {
    return operand == Operand::C ? resultBytes : factor(operand).storedBytes;
  }
  /// The product of the extents on `axis`, saturating at kMaxExtent.
  int64_t extent(Axis axis) const;
  int64_t countDims(Axis axis) const;
  /// The position in `dims` of the `ordinal`th (from 1) dimension on `axis`.
  int findDim(Axis axis, int64_t ordinal) const;
  bool isDynamic(Axis axis) const;
  double multiplyAdds() const;
  bool hasDenormals() const {
    return a.denormals == Denormals::Present ||
           b.denormals == Denormals::Present;
  }
  /// A copy with other extents, and the strides that follow from them.
  Problem withExtents(const Sizes &extents) const;
  /// The dimensions that index `operand`, from the smallest stride up.
  std::vector<int> dimsByStride(Operand operand) const;
  /// Any order in which only equal problems tie.
  bool operator<(const Problem &other) const;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PROBLEM_H
