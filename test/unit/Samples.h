//===- Samples.h - Problems, targets and plans to test on -------*- C++ -*-===//

#ifndef DEEPTILE_TEST_UNIT_SAMPLES_H
#define DEEPTILE_TEST_UNIT_SAMPLES_H

#include "analysis/model/Plan.h"
#include "test/Random.h"

#include <gtest/gtest.h>

namespace deeptile::test {

/// Row-major operands, with A and B of `factor` and C of `sum`.
Problem matmul(int64_t m, int64_t n, int64_t k, Element factor = {},
               Element sum = {});

/// One for each set of features that the instruction table tells apart.
const std::vector<Target> &allTargets();
Target avx2(int64_t threads = 1);
Target avx512(int64_t threads = 1);

struct Sample {
  Problem problem;
  Target target;
  /// Any plan that checkPins() accepts, however slow.
  Plan plan;
  /// Some of that plan's settings.
  Pins pins;
};

/// Calls `test` on seeded samples with extents of up to `maxExtent`, and stops
/// at the first that fails.
void forSamples(int count, int64_t maxExtent,
                const std::function<void(const Sample &)> &test);

Pins pinAll(const Plan &plan);
std::string describe(const Problem &problem, const Target &target);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_UNIT_SAMPLES_H
