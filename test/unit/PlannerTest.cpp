//===- PlannerTest.cpp - Properties of the plans that are chosen ----------===//

#include "analysis/model/Planner.h"
#include "analysis/model/Schedule.h"
#include "analysis/model/Variants.h"
#include "test/unit/Samples.h"

#include <algorithm>

namespace deeptile::test {
namespace {

Estimate estimateBest(const Problem &problem, const Target &target) {
  return estimate(problem, target, choosePlan(problem, target));
}

void expectHonoured(const Sample &s, const Plan &plan) {
  EXPECT_EQ(checkPins(pinAll(plan), s.problem, s.target), std::nullopt);
  for (const SettingInfo &info : allSettings())
    EXPECT_EQ(plan[info.setting],
              s.pins[info.setting].value_or(plan[info.setting]))
        << info.name;
}

TEST(Planner, HonoursAnySubsetOfPins) {
  forSamples(80, 5000, [](const Sample &s) {
    std::vector<Plan> plans = rankPlans(s.problem, s.target, s.pins, 3);
    ASSERT_FALSE(plans.empty());
    EXPECT_LE(plans.size(), 3U);
    for (const Plan &plan : plans)
      expectHonoured(s, plan);
    for (const Plan &plan : neighbours(s.problem, s.target, s.pins, plans[0])) {
      EXPECT_NE(plan, plans[0]);
      expectHonoured(s, plan);
    }
  });
}

TEST(Planner, ReturnsAFullyPinnedPlanAsItIs) {
  forSamples(80, 5000, [](const Sample &s) {
    EXPECT_EQ(choosePlan(s.problem, s.target, pinAll(s.plan)).spell(),
              s.plan.spell());
  });
}

TEST(Planner, KeepsToTheTargetsThreadsAndRegisters) {
  forSamples(80, 1 << 18, [](const Sample &s) {
    Plan plan = choosePlan(s.problem, s.target);
    SCOPED_TRACE(plan.spell());
    EXPECT_EQ(checkPins(pinAll(plan), s.problem, s.target), std::nullopt);
    EXPECT_LE(plan.totalThreads(), s.target.threads);
    Schedule schedule(s.problem, s.target, plan);
    PerAxis<int64_t> tile = registerTile(schedule.grid, schedule.innermost);
    for (Axis axis : {Axis::M, Axis::N})
      EXPECT_GE(tile[axis], plan.innermost(axis));
  });
}

// The search is local, so two searches may end a little apart.
TEST(Planner, ExpectsNoLossFromMoreThreads) {
  forSamples(60, 5000, [](const Sample &s) {
    Target serial = s.target;
    serial.threads = 1;
    EXPECT_LE(estimateBest(s.problem, s.target).cycles,
              1.1 * estimateBest(s.problem, serial).cycles);
  });
}

TEST(Planner, TakesTheLargestExtents) {
  for (const Problem &problem :
       {matmul(kMaxExtent, 1, 1), matmul(1, kMaxExtent, 1),
        matmul(1, 1, kMaxExtent), matmul(1 << 24, 1 << 24, 1 << 24)}) {
    Plan plan = choosePlan(problem, avx512(128));
    EXPECT_EQ(checkPins(pinAll(plan), problem, avx512(128)), std::nullopt);
    EXPECT_EQ(plan.totalThreads(), 128);
  }
}

TEST(Planner, SmallProblemsGetNoThreadsAndNoScratch) {
  for (Target target : allTargets())
    for (int64_t size : {1, 3, 8, 16}) {
      target.threads = 8;
      Problem problem = matmul(size, size, size);
      SCOPED_TRACE(describe(problem, target));
      EXPECT_EQ(choosePlan(problem, target).totalThreads(), 1);
      EXPECT_EQ(estimateBest(problem, target).scratchBytes, 0);
    }
}

TEST(Planner, EachShapeGetsItsKindOfPlan) {
  auto planFor = [](int64_t m, int64_t n, int64_t k) {
    return choosePlan(matmul(m, n, k), avx2(8));
  };
  EXPECT_NE(planFor(4096, 4096, 4096).packing(Operand::B), Packing::None);
  EXPECT_EQ(planFor(1, 8192, 8192).packing(Operand::B), Packing::None);
  EXPECT_EQ(choosePlan(matmul(4, 2048, 32768), avx2()).spreadAxis(), Axis::K);
  EXPECT_EQ(planFor(8192, 1, 8192).axis(Setting::VectorAxis), Axis::K);
  EXPECT_GT(planFor(4, 16, 1 << 22).threads(Axis::K), 1);
  EXPECT_EQ(choosePlan(matmul(1, 5000, 5000), avx2(2)).threads(Axis::N), 2);

  Problem batched = matmul(8, 8, 8);
  batched.dims.push_back({Axis::Batch, 1 << 14, false, {{64, 64, 64}}});
  EXPECT_EQ(choosePlan(batched, avx2(8)).threads(Axis::Batch), 8);

  Problem layer = matmul(128, 3072, 768);
  layer.b.constant = true;
  EXPECT_EQ(choosePlan(layer, avx2()).packing(Operand::B), Packing::Constant);
}

TEST(Planner, ScratchIsBoundedByTheCachesWhateverTheOperands) {
  forSamples(80, 1 << 18, [](const Sample &s) {
    EXPECT_LE(estimateBest(s.problem, s.target).scratchBytes,
              std::max(s.target.caches[1].bytes,
                       s.target.cacheShare(2, s.target.threads)));
  });
}

// Blocks along a dynamic dimension are allocated whole, whatever its extent.
TEST(Planner, ScratchIsBoundedForDynamicExtentsToo) {
  forSamples(30, 5000, [](const Sample &s) {
    Problem dynamic = s.problem;
    dynamic.b.constant = false;
    for (Dim &dim : dynamic.dims)
      dim.dynamic = dim.extent % 4 != 0;
    for (const Variant &variant : listVariants(dynamic)) {
      const Problem &problem = variant.problem;
      Plan plan = choosePlan(problem, s.target);
      Schedule schedule(problem, s.target, plan);
      for (Operand operand : kOperands) {
        // The parts of a split K are sized at run time.
        if (!schedule.hasScratch(operand) ||
            (operand == Operand::C && schedule.partialSums > 1))
          continue;
        Sizes box = largestBox(problem, schedule, schedule.packAt[operand]);
        double elements = 1;
        for (int d = 0; d < problem.rank(); ++d)
          elements *= indexes(problem.dims[d].axis, operand) ? box[d] : 1;
        EXPECT_LE(elements * problem.a.storedBytes, s.target.caches[2].bytes)
            << describe(problem, s.target) << " " << variant.describe()
            << plan.spell();
      }
    }
  });
}

class ManyThreads : public testing::TestWithParam<int64_t> {};

TEST_P(ManyThreads, LargeProblemsAreBalancedAndFitTheirCaches) {
  Random random({static_cast<uint64_t>(GetParam())});
  for (int sample = 0; sample < 40 && !HasFailure(); ++sample) {
    Target target = random.pick(allTargets());
    target.threads = GetParam();
    std::array<int64_t, 3> sizes = {};
    for (int64_t &size : sizes)
      size = random.oneIn(3) ? 1024 << random.between(1, 4)
                             : random.between(2000, 16000);
    Problem problem = matmul(sizes[0], sizes[1], sizes[2]);
    Plan plan = choosePlan(problem, target);
    SCOPED_TRACE(describe(problem, target) + ": " + plan.spell());

    Sizes box = Schedule(problem, target, plan).threadBox;
    double busiest = static_cast<double>(box[0] * box[1] * box[2]);
    EXPECT_LE(busiest * target.threads, 1.1 * problem.multiplyAdds());

    // Each loop reuses one operand, which must stay in a cache meanwhile: the
    // outer tile axis's panel in L1 or L2, and the other's block in L2 or L3.
    auto sets = estimate(problem, target, plan).workingSets;
    Axis outer = plan.axis(Setting::OuterTileAxis);
    EXPECT_LE(sets[0][factorOf(outer)], target.cacheShare(1, target.threads));
    EXPECT_LE(sets[1][factorOf(across(outer))],
              std::max(target.cacheShare(1, target.threads),
                       target.cacheShare(2, target.threads)));
  }
}

INSTANTIATE_TEST_SUITE_P(Planner, ManyThreads, testing::Values(8, 56, 128),
                         testing::PrintToStringParamName());

TEST(Planner, AvoidsFlushingTheDenormalsOfAConstant) {
  Target zen = describeCpu("x86_64", "znver4", avx512().features);
  auto flushes = [&](Denormals inB) {
    Problem problem = matmul(1024, 8192, 8192, {Element::BFloat, 16});
    problem.b.denormals = inB;
    return choosePlan(problem, zen).instruction().flushesDenormals();
  };
  EXPECT_TRUE(flushes(Denormals::Possible));
  EXPECT_FALSE(flushes(Denormals::Present));
  zen.fastMath = true;
  EXPECT_TRUE(flushes(Denormals::Present));
}

TEST(Planner, StreamsOneRowsWeightsWithoutConflictsOrWastedLanes) {
  Target zen = describeCpu("x86_64", "znver4", avx512().features);
  for (int64_t n : {1500, 4096, 9000}) {
    Problem problem = matmul(1, n, 4096);
    problem.dims[1].strides[Operand::B] = 4096;
    problem.dims[2].strides[Operand::B] = 1;
    Plan plan = choosePlan(problem, zen);
    EXPECT_EQ(plan.axis(Setting::VectorAxis), Axis::K);
    // The rows are whole pages apart, so they all share one set of L1.
    EXPECT_LE(plan.innermost(Axis::N), zen.caches[0].ways);
  }
}

TEST(Planner, TakesTablesOnlyWhereNoPinWouldBeIgnored) {
  Problem problem =
      matmul(256, 256, 256, {Element::Signed, 8}, {Element::Signed, 32});
  Pins pins = {};
  EXPECT_EQ(choosePlan(problem, avx2(), pins).instruction().form,
            Instruction::Tables);
  pins[Setting::PackB] = code(Packing::Block);
  EXPECT_NE(choosePlan(problem, avx2(), pins).instruction().form,
            Instruction::Tables);
}

} // namespace
} // namespace deeptile::test
