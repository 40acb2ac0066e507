//===- Layers.h - What models put around a contraction ----------*- C++ -*-===//
//
// Everything here is spelled op by op, as front ends emit it.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_LAYERS_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_LAYERS_H

#include "test/execution/support/Program.h"

namespace deeptile::test {

/// The first three work on every type, and those up to Truncate on every real
/// one. The rest convert an integer to f32 first.
enum class Epilogue : uint8_t {
  Bias,
  Residual,
  Transpose,
  Relu,
  Scale,
  /// Zero where the last index exceeds the first.
  Mask,
  Truncate,
  /// One op with erf.
  Gelu,
  /// Several ops with tanh, which read their input four times.
  TanhGelu,
  Silu,
  /// From exact values to i8.
  Requantize
};

Array addEpilogue(Program &p, Epilogue epilogue, const Array &x);

Array add(Program &p, const Array &x, const Array &y);
/// A fill with 0 and then the named op, on f32.
Array multiply(Program &p, const std::string &op, llvm::StringRef spec,
               const Array &a, const Array &b);
/// x times transposed constant weights, plus a bias. Weights are broadcast if x
/// has a batch dimension.
Array linear(Program &p, const Array &x, int64_t outputs);
/// Along the last dimension.
Array softmax(Program &p, const Array &x);
/// Along the last dimension, with its mean in f64.
Array layerNorm(Program &p, const Array &x);
/// On arrays of heads x positions x features.
Array attention(Program &p, const Array &queries, const Array &keys,
                const Array &values, bool causal);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_LAYERS_H
