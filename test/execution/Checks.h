//===- Checks.h - GoogleTest's view of running programs ---------*- C++ -*-===//

#ifndef DEEPTILE_TEST_EXECUTION_CHECKS_H
#define DEEPTILE_TEST_EXECUTION_CHECKS_H

#include "test/execution/support/Case.h"
#include "test/execution/support/Cpus.h"
#include "test/execution/support/Inspect.h"

#include <gtest/gtest.h>

namespace deeptile::test {

using In = llvm::ArrayRef<Expr>;
using Programs = std::vector<Program>;

inline testing::AssertionResult succeeds(llvm::Error error) {
  if (error)
    return testing::AssertionFailure() << toString(std::move(error));
  return testing::AssertionSuccess();
}

/// Through the pipeline.
inline testing::AssertionResult
areRight(const Programs &programs,
         const jit::Options &options = quickOptions()) {
  return succeeds(check(programs, options));
}

/// Through the pipeline, and through the pass alone and then stock lowering.
inline testing::AssertionResult areRightBothWays(const Programs &programs) {
  jit::Options options = quickOptions();
  testing::AssertionResult result = areRight(programs, options);
  if (!result)
    return result << "\n(through the pipeline)";
  options.lowering = jit::Lowering::Reference;
  return areRight(programs, options) << "\n(through the pass alone)";
}

/// Right both ways, and not by being declined.
inline testing::AssertionResult areTiledRight(const Programs &programs) {
  testing::AssertionResult result = succeeds(checkTiled(programs));
  return result ? areRightBothWays(programs) : result;
}

/// Right through the pipeline, with a loop nest in each program. Its nests hold
/// every op called `fused`, if that is given, and there is one.
inline testing::AssertionResult
areRightInNests(const Programs &programs,
                const jit::Options &options = quickOptions(),
                const std::string &fused = "") {
  for (const Program &program : programs) {
    Nests nests = nestsOf(program, options);
    if (nests.inside.empty())
      return testing::AssertionFailure() << program.title << ": not tiled";
    if (!fused.empty() &&
        (nests.inside.count(fused) == 0 || nests.outside.count(fused) > 0))
      return testing::AssertionFailure()
             << program.title << ": " << fused << " is not fused";
  }
  return areRight(programs, options);
}

/// For tests that look at the code: AVX2's plans, whatever the host is.
inline jit::Options avx2Options() {
  const Cpu &cpu = findCpu("x86-64-v3");
  jit::Options options = cpu.select(quickOptions());
  options.expandInstructions = !cpu.runsOnHost();
  return options;
}

inline Expr multiplyAdd(In in) { return addProduct(in[2], in[0], in[1]); }

/// out + a * b, as a linalg.matmul.
inline Array addMatmul(Program &p, const Array &a, const Array &b,
                       const Array &out, const std::string &pins = "") {
  return p.op("mk,kn->mn", {a, b}, out, multiplyAdd, {"matmul", "", pins});
}

/// An einsum on small sizes that divide nothing.
inline Case form(const std::string &spec, const std::string &op = "generic") {
  return einsum(spec, {{'b', 3},
                       {'c', 2},
                       {'m', 7},
                       {'n', 19},
                       {'k', 11},
                       {'x', 4},
                       {'y', 5},
                       {'z', 3},
                       {'l', 2}})
      .with(&Case::op, op);
}

/// Blocks that divide nothing, so that a small problem has several of each.
inline const std::string kSmallBlocks = "MBlock = 12, NBlock = 20, KBlock = 9";
inline const std::string kSplitK = "KThreads = 3, KBlock = 4";

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_CHECKS_H
