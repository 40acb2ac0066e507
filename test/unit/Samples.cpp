//===- Samples.cpp - Problems, targets and plans to test on ---------------===//

#include "test/unit/Samples.h"

#include <algorithm>
#include <numeric>
#include <sstream>

namespace deeptile::test {

Problem matmul(int64_t m, int64_t n, int64_t k, Element factor, Element sum) {
  Problem problem;
  problem.dims = {{Axis::M, m, false, {{k, 0, n}}},
                  {Axis::N, n, false, {{0, 1, 1}}},
                  {Axis::K, k, false, {{1, n, 0}}}};
  problem.a = problem.b = {factor, factor.bytes()};
  problem.sum = sum;
  problem.resultBytes = sum.bytes();
  return problem;
}

const std::vector<Target> &allTargets() {
  static const std::vector<Target> targets = {
      describeCpu("x86_64", "znver3", {"sse2", "avx", "avx2", "fma"}),
      describeCpu("x86_64", "sapphirerapids",
                  {"sse2", "avx", "avx2", "fma", "avx512bw", "avx512vl",
                   "avx512vnni", "avx512bf16", "avxvnni"}),
      describeCpu("x86_64", "x86-64", {"sse2"}),
      describeCpu("x86_64", "alderlake",
                  {"sse2", "avx", "avx2", "fma", "avxvnni"}),
      describeCpu("aarch64", "cortex-a53", {"neon"}),
      describeCpu("aarch64", "neoverse-v1",
                  {"neon", "dotprod", "i8mm", "bf16"}),
      describeCpu("riscv64", "generic-rv64", {})};
  return targets;
}

static Target withThreads(Target target, int64_t threads) {
  target.threads = threads;
  return target;
}

Target avx2(int64_t threads) { return withThreads(allTargets()[0], threads); }
Target avx512(int64_t threads) { return withThreads(allTargets()[1], threads); }

static Target drawTarget(Random &random) {
  Target target = withThreads(random.pick(allTargets()),
                              random.pick({1, 1, 2, 3, 8, 56, 128}));
  target.caches[0].bytes = random.pick({16, 32, 48, 128}) << 10;
  target.caches[1].bytes = random.pick({256, 512, 1280, 2048}) << 10;
  target.caches[2].bytes = random.pick({8, 32, 105}) << 20;
  return target;
}

/// Each operand is contiguous, with its dimensions in an order of its own.
static Problem drawProblem(Random &random, int64_t maxExtent) {
  Problem problem;
  for (Axis axis : kAxes) {
    if (axis != Axis::Batch)
      problem.dims.push_back({axis, random.magnitude(maxExtent)});
    if (random.oneIn(4))
      problem.dims.push_back({axis, 1 + random.magnitude(15)});
  }
  std::vector<int> order(problem.dims.size());
  std::iota(order.begin(), order.end(), 0);
  for (Operand operand : kOperands) {
    int64_t stride = 1;
    for (int d : random.shuffled(order))
      if (Dim &dim = problem.dims[d]; indexes(dim.axis, operand)) {
        dim.strides[operand] = stride;
        stride *= dim.extent;
      }
  }
  const Instruction row = random.pick(instructionTable());
  problem.a = {row.lhs, row.lhs.bytes(), random.pick({0, 0, 3})};
  problem.b = {row.rhs, row.rhs.bytes()};
  problem.a.mayTrap = random.oneIn(10);
  problem.b.constant = random.oneIn(4);
  problem.sum = row.sum;
  problem.resultBytes = row.sum.bytes();
  problem.sumsInPlace = !random.oneIn(5);
  problem.filled = !random.oneIn(3);
  problem.epilogueOperations = random.pick({0, 0, 2, 30});
  return problem;
}

static Plan drawPlan(Random &random, const Problem &problem,
                     const Target &target) {
  Plan plan = {};
  for (const SettingInfo &info : allSettings())
    plan[info.setting] = random.between(1, std::min<int64_t>(info.limit, 4));
  for (Axis axis : kTileAxes) {
    plan[blockSetting(axis)] = random.magnitude(2 * problem.extent(axis));
    plan[innermostSetting(axis)] = random.magnitude(64);
    plan[tileDimSetting(axis)] = random.between(1, problem.countDims(axis));
  }
  const Instruction *row = random.pick(usableInstructions(problem, target));
  plan[Setting::InstructionId] = row->id;
  plan[Setting::VectorAxis] = random.between(1, row->sumsAlongK() ? 3 : 2);
  return plan;
}

void forSamples(int count, int64_t maxExtent,
                const std::function<void(const Sample &)> &test) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    Random random({static_cast<uint64_t>(seed)});
    Sample s{drawProblem(random, maxExtent), drawTarget(random), {}, {}};
    s.plan = drawPlan(random, s.problem, s.target);
    for (const SettingInfo &info : allSettings())
      if (random.oneIn(3))
        s.pins[info.setting] = s.plan[info.setting];
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " +
                 describe(s.problem, s.target) + "; drawn " + s.plan.spell());
    test(s);
  }
}

Pins pinAll(const Plan &plan) {
  Pins pins = {};
  std::copy(plan.begin(), plan.end(), pins.begin());
  return pins;
}

std::string describe(const Problem &problem, const Target &target) {
  std::ostringstream text;
  for (const Dim &dim : problem.dims)
    text << nameOf(dim.axis) << "=" << dim.extent << "("
         << dim.strides[Operand::A] << "," << dim.strides[Operand::B] << ","
         << dim.strides[Operand::C] << ") ";
  text << "of " << problem.a.value.name() << " on " << target.threads << " x "
       << target.cpu;
  return text.str();
}

} // namespace deeptile::test
