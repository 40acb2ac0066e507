//===- Compare.h - Is a result right? ---------------------------*- C++ -*-===//
//
// The one comparison behind the tests, the benchmarks and the tool.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_COMPARE_H
#define DEEPTILE_TOOLS_JIT_COMPARE_H

#include "tools/jit/Buffer.h"

namespace deeptile::jit {

/// An element may be off by `absolute + relative * |expected| + slack[index]`.
/// The default allows nothing.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  /// Floats, one for each element; may be null.
  const Buffer *slack = nullptr;
};

/// Succeeds if the sizes agree and every element is within `tolerance`, and
/// otherwise names the first wrong index, both values, and how many are wrong.
///
/// The layouts may differ. So may the widths of two float types, so that a
/// reference can stay in f64. Whatever the tolerance, a NaN matches only a NaN
/// and an infinity only itself. Complex numbers are compared part by part.
llvm::Error compare(const Buffer &actual, const Buffer &expected,
                    const Tolerance &tolerance = {});

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_COMPARE_H
