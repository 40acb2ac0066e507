//===- ScheduleTest.cpp - Any valid plan gives a sound loop nest ----------===//

#include "analysis/model/Schedule.h"
#include "analysis/model/Cost.h"
#include "test/unit/Samples.h"

namespace deeptile::test {
namespace {

void forSchedules(
    const std::function<void(const Sample &, const Schedule &)> &test) {
  forSamples(1000, 5000, [&](const Sample &s) {
    ASSERT_EQ(checkPins(pinAll(s.plan), s.problem, s.target), std::nullopt);
    test(s, Schedule(s.problem, s.target, s.plan));
  });
}

TEST(Schedule, ThreadsCoverEachDimensionAndNoneIsIdle) {
  forSchedules([](const Sample &s, const Schedule &schedule) {
    PerAxis<int64_t> threads = {{1, 1, 1, 1}};
    for (int d = 0; d < s.problem.rank(); ++d) {
      const Dim &dim = s.problem.dims[d];
      EXPECT_EQ(schedule.threads[d],
                ceilDiv(dim.extent, schedule.threadBox[d]));
      threads[dim.axis] *= schedule.threads[d];
    }
    for (Axis axis : kAxes)
      EXPECT_LE(threads[axis], s.plan.threads(axis));
    EXPECT_EQ(schedule.partialSums, threads[Axis::K]);
  });
}

TEST(Schedule, EachLoopShrinksTheBoxUntilItIsOneTile) {
  forSchedules([](const Sample &s, const Schedule &schedule) {
    for (int at = 0; at < schedule.depth(); ++at) {
      const Loop &loop = schedule.loops[at];
      EXPECT_GE(loop.step, 1);
      EXPECT_LT(loop.step, schedule.boxAt(at)[loop.dim]);
    }
    Sizes tile = schedule.boxAt(schedule.depth());
    for (int d = 0; d < s.problem.rank(); ++d) {
      Axis axis = s.problem.dims[d].axis;
      bool inRegisters = axis != Axis::Batch && d == schedule.tileDim[axis];
      EXPECT_LE(tile[d], axis == Axis::K ? s.plan.block(axis)
                         : inRegisters   ? s.plan.innermost(axis)
                                         : 1);
    }
  });
}

TEST(Schedule, SumsThatCannotLiveInTheResultAreStagedAroundAllOfK) {
  forSchedules([](const Sample &s, const Schedule &schedule) {
    EXPECT_TRUE(schedule.stagesSums() ||
                (s.problem.sumsInPlace && schedule.partialSums == 1));
    for (int at = 0; schedule.stagesSums() && at < schedule.packAt[Operand::C];
         ++at)
      EXPECT_NE(s.problem.dims[schedule.loops[at].dim].axis, Axis::K);
  });
}

TEST(Schedule, FactorsArePackedOnlyInWaysThatTheyAllow) {
  forSchedules([](const Sample &s, const Schedule &schedule) {
    for (Operand operand : kFactors) {
      const Factor &factor = s.problem.factor(operand);
      EXPECT_TRUE(factor.constant ||
                  schedule.packing[operand] != Packing::Constant);
      EXPECT_FALSE(factor.mayTrap &&
                   schedule.packing[operand] == Packing::None);
    }
  });
}

TEST(Schedule, NeitherVectorsNorPanelsLieAlongASpreadLoop) {
  int spread = 0;
  forSchedules([&](const Sample &s, const Schedule &schedule) {
    for (int at = 0; at < schedule.depth(); ++at) {
      const Loop &loop = schedule.loops[at];
      if (!loop.spread)
        continue;
      ++spread;
      Axis axis = s.problem.dims[loop.dim].axis;
      EXPECT_EQ(s.plan.spreadAxis(), axis);
      EXPECT_NE(axis, schedule.vectorAxis);
      for (Operand factor : kFactors)
        EXPECT_FALSE(indexes(axis, factor) &&
                     schedule.packing[factor] == Packing::Constant &&
                     schedule.layout[factor].hasPanels());
    }
  });
  EXPECT_GT(spread, 0);
}

TEST(Schedule, ItsPlanSaysWhatRunsAndRunsTheSame) {
  int changed = 0;
  forSchedules([&](const Sample &s, const Schedule &schedule) {
    const Plan &plan = schedule.plan;
    changed += plan != s.plan ? 1 : 0;
    for (Operand operand : kOperands) {
      EXPECT_EQ(plan.packing(operand), schedule.packing[operand]);
      EXPECT_EQ(plan.prefetches(operand), schedule.aheadAt[operand] != 0);
    }
    EXPECT_EQ(Schedule(s.problem, s.target, plan).plan, plan);
    EXPECT_EQ(estimate(s.problem, s.target, plan).cycles,
              estimate(s.problem, s.target, s.plan).cycles);
  });
  EXPECT_GT(changed, 0);
}

TEST(RegisterTile, FitsTheRegistersWhateverIsPinned) {
  forSchedules([](const Sample &s, const Schedule &schedule) {
    const RegisterGrid &grid = schedule.grid;
    PerAxis<int64_t> tile = registerTile(grid, schedule.innermost);
    for (Axis axis : kTileAxes) {
      EXPECT_EQ(tile[axis] % grid.unit[axis], 0);
      EXPECT_GT(tile[axis], 0);
      EXPECT_LE(tile[axis], roundUp(s.plan.innermost(axis), grid.unit[axis]));
    }
    int64_t sums =
        tile[Axis::M] / grid.unit[Axis::M] * tile[Axis::N] / grid.unit[Axis::N];
    // Each step also needs a register for each factor.
    EXPECT_LE(sums + 2 + schedule.instruction.scratchRegisters(),
              s.target.vectorRegisters);
  });
}

} // namespace
} // namespace deeptile::test
