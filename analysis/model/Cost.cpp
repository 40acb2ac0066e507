//===- Cost.cpp - The time that a plan should take ------------------------===//

#include "analysis/model/Cost.h"

#include "analysis/model/KernelCost.h"
#include "analysis/model/Traffic.h"

#include <algorithm>
#include <cmath>

namespace deeptile {

/// Cycles to enter and leave a parallel region, for each doubling of its team.
static constexpr double kWakeCycles = 4800;
/// Cycles to enter a loop of the nest, which prepares all the addresses inside
/// it. With dynamic sizes and strides there are many more to prepare.
static constexpr double kLoopCycles = 4.7, kDynamicLoopCycles = 20;
/// Cycles that each tile spends on the addresses and the rest of a dynamic K.
static constexpr double kDynamicDepthCycles = 40;
/// Where threads share the rows of C, each one's prefetcher takes lines from
/// its neighbour. That costs this many cycles for each row, each time it is
/// written.
static constexpr double kSharedRowCycles = 37;
/// Cycles to look up a line of the next block and prefetch it.
static constexpr double kPrefetchCycles = 0.56;
/// Cycles to find the place and the size of a pass of a spread loop.
static constexpr double kSpreadCycles = 1.5;
/// Cycles for a tile op to find out which of its kernels to run.
static constexpr double kChoiceCycles = 1.5;
/// Cycles for a malloc and its free.
static constexpr double kAllocationCycles = 60;

/// When rows evict each other from L1, lines are fetched this much more often.
static constexpr double kRefetchFactor = 0.48;

const char *nameOf(Bound bound) {
  constexpr EnumArray<Bound, const char *, 7> names = {
      {"arithmetic", "L2 bandwidth", "L3 bandwidth", "memory bandwidth",
       "packing", "epilogue", "waking threads"}};
  return names[bound];
}

double wakeCycles(int64_t threads) {
  return kWakeCycles * std::log2(static_cast<double>(threads));
}

static double loopCycles(const Problem &problem, const Schedule &s) {
  Sizes box = s.threadBox;
  double entries = 1, cycles = 0;
  int outside = countOuterLoops(problem, s, problem.epilogueOperations > 0);
  for (int at = 0; at < s.depth(); ++at) {
    const Loop &loop = s.loops[at];
    cycles += entries * (at < outside && problem.dims[loop.dim].dynamic
                             ? kDynamicLoopCycles
                             : kLoopCycles);
    entries *= static_cast<double>(ceilDiv(box[loop.dim], loop.step));
    box[loop.dim] = std::min(box[loop.dim], loop.step);
    cycles += loop.spread ? entries * kSpreadCycles : 0;
    // Each time, a tile op chooses among the kernels for its tails.
    if (at + 1 == outside && problem.dims[loop.dim].dynamic)
      cycles += entries * kDynamicLoopCycles;
    else if (at + 1 == outside && s.threadBox[loop.dim] % loop.step != 0)
      cycles += entries * kChoiceCycles;
  }

  return cycles +
         (problem.isDynamic(Axis::K) ? entries * kDynamicDepthCycles : 0);
}

static double sharingCycles(const Problem &problem, const Schedule &s) {
  Sizes block = s.boxAt(s.tileLoopsAt);
  double writes = 1;
  bool shared = false;
  for (int d = 0; d < problem.rank(); ++d) {
    const Dim &dim = problem.dims[d];
    if (dim.axis == Axis::K)
      writes *= s.stagesSums()
                    ? 1
                    : static_cast<double>(ceilDiv(s.threadBox[d], block[d]));
    else if (dim.strides[Operand::C] == 1)
      shared |= s.threads[d] > 1;
    else
      writes *= static_cast<double>(s.threadBox[d]);
  }
  return shared && s.partialSums == 1 ? kSharedRowCycles * writes : 0;
}

/// Cycles for the epilogue, and for adding up the parts of a split K.
static double finishCycles(const Problem &problem, const Target &target,
                           const Schedule &s, double elements) {
  auto sumBytes = static_cast<double>(problem.sum.bytes());
  double cycles = elements * sumBytes /
                  static_cast<double>(target.vectorBytes()) *
                  static_cast<double>(problem.epilogueOperations) / 2;
  if (s.partialSums == 1)
    return cycles;
  // Parts are read from other cores' caches, at about half the rate of L3.
  double all = static_cast<double>(problem.extent(Axis::Batch)) *
               static_cast<double>(problem.extent(Axis::M)) *
               static_cast<double>(problem.extent(Axis::N));
  return cycles + 2 * all * static_cast<double>(s.partialSums) * sumBytes /
                      target.caches[2].bytesPerCycle;
}

Estimate estimate(const Problem &problem, const Target &target,
                  const Plan &plan) {
  Schedule s(problem, target, plan);
  Traffic traffic(problem, target, s);
  Estimate result;
  EnumArray<Bound, double, 7> cycles = {};

  Flow streamed;
  cycles[Bound::Arithmetic] =
      kernelCycles(problem, target, s) + loopCycles(problem, s);
  for (Operand operand : kOperands) {
    Flow reads = traffic.ofKernels(operand);
    // Only the arithmetic of its first use can hide the time to bring a line to
    // L2.
    double part = traffic.partBeyondL2(operand, reads),
           hiding = part * cycles[Bound::Arithmetic];
    if (part < 1)
      reads.stalls +=
          (1 - part) *
          (overlap(hiding, reads.transfer[1] + reads.transfer[2]) - hiding);
    streamed += reads;
    if (s.aheadAt[operand] != 0) {
      streamed += traffic.ofPrefetches(operand);
      cycles[Bound::Arithmetic] +=
          kPrefetchCycles * traffic.countPrefetches(operand);
    }
    result.workingSets[0][operand] = traffic.workingSet(operand, s.depth());
    result.workingSets[1][operand] =
        traffic.workingSet(operand, s.innerLoopsAt);
    result.workingSets[2][operand] = traffic.workingSet(operand, s.tileLoopsAt);
    if (std::optional<int> at = s.scanAt[operand]) {
      const PackedLayout &sums = s.scanLayout;
      Sizes box = largestBox(problem, s, *at);
      auto bytes = static_cast<double>(sums.elementBytes);
      for (int i = 0; i < sums.rank; ++i)
        bytes *= static_cast<double>(box[sums.order[i]]);
      result.scratchBytes += bytes;
      result.blockBytes += bytes;
      Flow flow = traffic.ofScans(operand, *at);
      cycles[Bound::Packing] +=
          overlap(traffic.countBoxes(*at) *
                      scanCycles(problem, target, s, operand, s.boxAt(*at)),
                  flow.transferred() + flow.stalls);
    }
    if (!s.hasScratch(operand))
      continue;
    double bytes = scratchBytes(problem, s, operand);
    result.scratchBytes += bytes;
    result.blockBytes += operand == Operand::C && s.partialSums > 1 ? 0 : bytes;
    Flow flow = traffic.ofCopies(operand);
    cycles[Bound::Packing] +=
        kAllocationCycles + overlap(copyCycles(problem, target, s, operand,
                                               traffic.copiedElements(operand)),
                                    flow.transferred() + flow.stalls);
  }

  cycles[Bound::Epilogue] =
      finishCycles(problem, target, s, traffic.copiedElements(Operand::C)) +
      (problem.epilogueOperations > 0 ? traffic.epilogueStalls() : 0);

  cycles[Bound::Threads] = wakeCycles(s.team) + sharingCycles(problem, s);
  double moving =
      streamed.transferred() * (1 + kRefetchFactor * traffic.setOverflow());
  result.cycles =
      (overlap(cycles[Bound::Arithmetic], moving) + streamed.stalls +
       cycles[Bound::Packing] + cycles[Bound::Epilogue]) *
          static_cast<double>(ceilDiv(s.team, target.threads)) +
      cycles[Bound::Threads];
  result.seconds = result.cycles / target.cyclesPerSecond;

  result.peakSeconds =
      problem.multiplyAdds() / s.instruction.multiplyAddsPerCycle(target) /
      target.cyclesPerSecond / static_cast<double>(target.threads);
  auto slowest =
      std::max_element(streamed.transfer.begin(), streamed.transfer.end());
  cycles[static_cast<Bound>(static_cast<int>(Bound::L2) +
                            (slowest - streamed.transfer.begin()))] =
      moving + streamed.stalls;
  result.bound = static_cast<Bound>(
      std::max_element(cycles.begin(), cycles.end()) - cycles.begin());
  return result;
}

} // namespace deeptile
