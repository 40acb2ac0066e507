//===- Step.h - One timed call into a library -------------------*- C++ -*-===//
//
// A contender computes a workload as a list of steps. Everything that can be
// done ahead of time (choosing a kernel, generating code, packing constant
// weights) is done when a step is made; only calling it is timed.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_BENCH_HARNESS_STEP_H
#define DEEPTILE_BENCH_HARNESS_STEP_H

#include "tools/jit/Buffer.h"

#include <functional>
#include <map>
#include <string>

namespace deeptile::bench {

/// Empty if the library has no tuned kernel for the operands.
using Step = std::function<void()>;

/// What a step works on. A product is `c = a * b`, on matrices or on batches of
/// them; each matrix has one unit stride, and `c` is row-major.
struct Operands {
  std::map<std::string, jit::Buffer> buffers;
  /// Whether the first matrix holds unsigned integers.
  bool unsignedA = false;
  /// Whether the second matrix never changes, and so may be packed beforehand.
  bool constantB = false;
  /// "relu", "gelu" or "": applied after the buffer "bias" is added.
  std::string activation;

  const jit::Buffer &operator[](const std::string &name) const {
    return buffers.at(name);
  }
};

/// Takes "bias", "aZero" and "bZero" (zero points) too, where they are given.
Step oneDnnProduct(const Operands &operands);
/// Through dnnl_sgemm, which is often faster than the primitive above.
Step oneDnnGemm(const Operands &operands);
/// Whether oneDNN adds pairs of int8 products with saturation on this CPU.
bool oneDnnSaturates();
/// Copies "a" to "c".
Step oneDnnReorder(const Operands &operands);
/// Along the last dimension of "c", in place.
Step oneDnnSoftmax(const Operands &operands);
Step openBlasProduct(const Operands &operands);
Step libxsmmProduct(const Operands &operands);

/// Multiplies and adds f32 vectors, in registers alone, on every thread.
void runAtPeak();
/// How many operations one call of runAtPeak() does.
double peakOperations();

} // namespace deeptile::bench

#endif // DEEPTILE_BENCH_HARNESS_STEP_H
