//===- Halves.h - Conversions of bf16 and f16, as bits ----------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_LOWER_HALVES_H
#define DEEPTILE_PASSES_LOWER_HALVES_H

#include "mlir/IR/Builders.h"

namespace deeptile {

/// Converts, in the LLVM dialect, between a scalar or vector of i16 and the
/// numbers that it stands for as `half`, which is bf16 or f16. Nothing calls a
/// library or flushes a denormal.
class HalfConverter {
public:
  /// `hasF16` says whether the CPU converts between f16 and f32.
  HalfConverter(mlir::ImplicitLocOpBuilder &builder, mlir::Type half,
                bool hasF16)
      : builder(builder), half(half), hasF16(hasF16) {}

  /// The exact value of `bits` as a float of type `element`.
  mlir::Value widen(mlir::Value bits, mlir::Type element);
  /// The bits of the nearest half to a float, rounded once.
  mlir::Value narrow(mlir::Value number);
  mlir::Value fromInteger(mlir::Value integer, bool isSigned);

private:
  mlir::Value widenF16(mlir::Value words);
  mlir::Value narrowF16(mlir::Value number);
  mlir::Value roundToOddF32(mlir::Value wide);
  mlir::Value roundOff(mlir::Value words, int64_t dropped);

  mlir::ImplicitLocOpBuilder &builder;
  mlir::Type half;
  bool hasF16;
};

/// A constant of the scalar or vector type of `like`.
mlir::Value createNumberLike(mlir::ImplicitLocOpBuilder &builder,
                             mlir::Value like, double value);

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_HALVES_H
