//===- ElementType.h - What a buffer holds ----------------------*- C++ -*-===//
//
// An element type as generated code stores it. An integer takes the next
// power-of-two number of bytes, and the bits above its width mean nothing. A
// complex number is its real part, then its imaginary part.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_ELEMENTTYPE_H
#define DEEPTILE_TOOLS_JIT_ELEMENTTYPE_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>

namespace deeptile::jit {

struct ElementType {
  enum class Kind : uint8_t { Integer, Float, BFloat, Complex };

  Kind kind = Kind::Float;
  /// The width of the value, or of one part of a complex value.
  unsigned bits = 32;

  /// Reads MLIR's spelling: i1 to i64, f16, bf16, f32, f64, complex<f32> or
  /// complex<f64>. `index` is i64, and siN and uiN are iN.
  static std::optional<ElementType> parse(llvm::StringRef name);

  /// MLIR's spelling.
  std::string str() const;
  /// The distance in memory from one element to the next.
  int64_t bytes() const;
  /// The gap between 1 and the next larger value; 0 for integers.
  double epsilon() const;

  bool isInteger() const { return kind == Kind::Integer; }
  bool isComplex() const { return kind == Kind::Complex; }

  bool operator==(ElementType other) const {
    return kind == other.kind && bits == other.bits;
  }
  bool operator!=(ElementType other) const { return !(*this == other); }
};

constexpr ElementType integerType(unsigned bits) {
  return {ElementType::Kind::Integer, bits};
}
inline constexpr ElementType kF16{ElementType::Kind::Float, 16};
inline constexpr ElementType kBF16{ElementType::Kind::BFloat, 16};
inline constexpr ElementType kF32{ElementType::Kind::Float, 32};
inline constexpr ElementType kF64{ElementType::Kind::Float, 64};
inline constexpr ElementType kComplexF32{ElementType::Kind::Complex, 32};
inline constexpr ElementType kComplexF64{ElementType::Kind::Complex, 64};

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_ELEMENTTYPE_H
