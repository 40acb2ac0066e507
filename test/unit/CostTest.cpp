//===- CostTest.cpp - Laws that hold however the model is tuned -----------===//

#include "analysis/model/Planner.h"
#include "test/unit/Samples.h"

namespace deeptile::test {
namespace {

double cycles(const Sample &s) {
  return estimate(s.problem, s.target, s.plan).cycles;
}

/// Checks that `improve` makes no sample slower, and some faster.
void expectOnlyHelps(const std::function<void(Sample &)> &improve) {
  int helped = 0;
  forSamples(500, 5000, [&](const Sample &s) {
    Sample better = s;
    improve(better);
    EXPECT_LE(cycles(better), cycles(s) * (1 + 1e-9));
    helped += cycles(better) < cycles(s) ? 1 : 0;
  });
  EXPECT_GT(helped, 0);
}

TEST(Cost, IsFiniteAndNeverBeatsThePeak) {
  forSamples(1000, 1 << 18, [](const Sample &s) {
    Estimate cost = estimate(s.problem, s.target, s.plan);
    EXPECT_TRUE(std::isfinite(cost.cycles));
    EXPECT_GT(cost.peakSeconds, 0);
    EXPECT_GE(cost.seconds, cost.peakSeconds);
  });
}

// Each level has its own estimate of how much of a line is used, so a single
// plan may come out a little slower with a larger cache.
TEST(Cost, EveryLevelOfCacheCounts) {
  for (int level = 0; level < 3; ++level) {
    double gain = 0;
    forSamples(500, 5000, [&](const Sample &s) {
      Sample better = s;
      better.target.caches[level].bytes *= 2;
      gain += std::log(cycles(s) / cycles(better));
    });
    EXPECT_GT(gain, 0) << "L" << level + 1;
  }
}

TEST(Cost, FasterMemoryOnlyHelps) {
  expectOnlyHelps([](Sample &s) { s.target.memoryBytesPerCycle *= 2; });
}

TEST(Cost, DroppingTheEpilogueOnlyHelps) {
  expectOnlyHelps([](Sample &s) { s.problem.epilogueOperations = 0; });
}

TEST(Cost, WorkingSetsGrowOutwards) {
  forSamples(500, 5000, [](const Sample &s) {
    auto sets = estimate(s.problem, s.target, s.plan).workingSets;
    for (Operand operand : kOperands) {
      EXPECT_GT(sets[0][operand], 0);
      EXPECT_LE(sets[0][operand], sets[1][operand]);
      EXPECT_LE(sets[1][operand], sets[2][operand]);
    }
  });
}

TEST(Cost, NamesTheBoundOfTheTextbookCases) {
  auto bound = [](const Problem &problem) {
    return estimate(problem, avx2(), choosePlan(problem, avx2())).bound;
  };
  EXPECT_EQ(bound(matmul(2048, 2048, 2048)), Bound::Arithmetic);
  EXPECT_EQ(bound(matmul(1, 16384, 16384)), Bound::Memory);
}

} // namespace
} // namespace deeptile::test
