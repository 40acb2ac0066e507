//===- Schedule.cpp - The loop nest that a plan stands for ----------------===//

#include "analysis/model/Schedule.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>

namespace deeptile {

/// An operand in place is prefetched in boxes of up to this part of L2, which
/// holds two such of each operand. A factor that is copied may take twice as
/// much.
static constexpr double kAheadShareOfL2 = 0.25;

Sizes largestBox(const Problem &problem, const Schedule &schedule,
                 int position) {
  Sizes box = schedule.threadBox;
  for (int d = 0; d < problem.rank(); ++d)
    if (problem.dims[d].dynamic)
      box[d] = kMaxExtent;
  for (int at = 0; at < position; ++at)
    box[schedule.loops[at].dim] = schedule.loops[at].step;
  return box;
}

int countOuterLoops(const Problem &problem, const Schedule &s,
                    bool hasEpilogue) {
  if (s.family.packsFactors)
    return s.tileLoopsAt;
  bool varies =
      std::any_of(std::begin(kTileAxes), std::end(kTileAxes),
                  [&](Axis axis) { return problem.isDynamic(axis); }) ||
      std::any_of(s.loops.begin() + s.tileLoopsAt, s.loops.end(),
                  [&](const Loop &loop) {
                    return s.threadBox[loop.dim] % loop.step != 0;
                  });
  // Packing, finishing and prefetching stay at their places in the nest.
  int least = hasEpilogue ? std::max(s.finishAt, s.tileLoopsAt) : s.tileLoopsAt;
  for (Operand operand : kOperands)
    least = std::max({least, s.scanAt[operand].value_or(0),
                      s.aheadAt[operand] != 0 ? s.depth() : s.packAt[operand]});
  int count = s.depth();
  for (; varies && count > least; --count) {
    const Loop &loop = s.loops[count - 1];
    Axis axis = problem.dims[loop.dim].axis;
    if (loop.dim != s.tileDim[axis] || loop.spread ||
        s.layout[factorOf(axis)].hasPanels() ||
        s.packing[factorOf(across(axis))] == Packing::Constant)
      break;
  }
  return count;
}

int64_t countKernelPasses(const Problem &problem, const Schedule &s) {
  Sizes box = s.boxAt(s.depth());
  int k = s.tileDim[Axis::K];
  box[k] = std::max<int64_t>(box[k] / s.kernel.tile[Axis::K], 1);
  double passes = 1;
  for (int d = 0; d < problem.rank(); ++d)
    passes *= problem.dims[d].axis == Axis::K ? static_cast<double>(box[d]) : 1;
  return static_cast<int64_t>(std::min<double>(passes, kMaxExtent));
}

static double countElements(const Problem &problem, Operand operand,
                            const Sizes &box) {
  double elements = 1;
  for (int d = 0; d < problem.rank(); ++d)
    if (indexes(problem.dims[d].axis, operand))
      elements *= static_cast<double>(box[d]);
  return elements;
}

double scratchBytes(const Problem &problem, const Schedule &schedule,
                    Operand operand) {
  bool sums = operand == Operand::C;
  Sizes box = sums && schedule.partialSums > 1
                  ? schedule.threadBox
                  : largestBox(problem, schedule, schedule.packAt[operand]);
  return countElements(problem, operand, box) *
         static_cast<double>(schedule.layout[operand].elementBytes);
}

/// Gives each prime factor of `count` to the dimension on `axis` that it cuts
/// most evenly, preferring the outermost.
static void shareThreads(const Problem &problem, Axis axis, int64_t count,
                         Schedule &s) {
  auto part = [&](int d, int64_t parts) {
    return roundUp(ceilDiv(problem.dims[d].extent, parts), s.granule[d]);
  };
  for (int64_t prime = count; count > 1; count /= prime) {
    prime = count;
    for (int64_t p = 2; p * p <= prime; ++p)
      while (prime % p == 0 && prime > p)
        prime /= p;
    int best = -1;
    double bestGain = 0;
    for (int d = 0; d < problem.rank(); ++d) {
      double gain = static_cast<double>(s.threadBox[d]) /
                    static_cast<double>(part(d, s.threads[d] * prime));
      if (problem.dims[d].axis == axis && gain > bestGain) {
        best = d;
        bestGain = gain;
      }
    }
    if (best < 0)
      return;
    s.threads[best] *= prime;
    s.threadBox[best] = part(best, s.threads[best]);
    if (!problem.dims[best].dynamic)
      s.threadBox[best] =
          std::min(s.threadBox[best], problem.dims[best].extent);
  }
}

/// The dimension on `axis` along which a block should grow next: the one that
/// lengthens the shortest contiguous run of any operand. -1 if it is whole.
static int nextToGrow(const Problem &problem, const Schedule &s, Axis axis,
                      const Sizes &block) {
  int best = -1;
  double shortest = 0;
  for (int d = 0; d < problem.rank(); ++d) {
    if (problem.dims[d].axis != axis || block[d] >= s.threadBox[d])
      continue;
    for (Operand operand : kOperands) {
      double run =
          static_cast<double>(block[d]) *
          static_cast<double>(std::abs(problem.dims[d].strides[operand]));
      if (indexes(axis, operand) && (best < 0 || run < shortest)) {
        best = d;
        shortest = run;
      }
    }
  }
  return best;
}

/// Shapes a block of at most `volume` elements from the dimensions on `axis`.
static void shareBlock(const Problem &problem, const Schedule &s, Axis axis,
                       int64_t volume, Sizes &block) {
  int tileDim = s.tileDim[axis];
  if (problem.countDims(axis) == 1 || volume == kMaxExtent) {
    for (int d = 0; d < problem.rank(); ++d)
      if (problem.dims[d].axis == axis)
        block[d] = volume;
    return;
  }
  block[tileDim] = std::min({volume, s.granule[tileDim], s.threadBox[tileDim]});
  int64_t used = block[tileDim];
  for (int d; (d = nextToGrow(problem, s, axis, block)) >= 0;) {
    int64_t others = used / block[d];
    int64_t room = volume / others / s.granule[d] * s.granule[d];
    int64_t size = s.threadBox[d];
    if (size > std::min(2 * block[d], volume / others))
      size = std::min(2 * block[d], room);
    if (size <= block[d])
      break;
    block[d] = size;
    used = others * size;
  }
  for (int d = 0; d < problem.rank(); ++d)
    if (problem.dims[d].axis == axis && block[d] >= s.granule[d])
      block[d] = evenPart(s.threadBox[d], block[d], s.granule[d]);
}

/// Adds a loop for each dimension on `axis` that `steps` cuts further, in the
/// memory order of the operand `leader`.
static void addLoops(const Problem &problem, Axis axis, const Sizes &steps,
                     const std::vector<int> &leader, Schedule &s) {
  for (auto d = leader.rbegin(); d != leader.rend(); ++d) {
    const Dim &dim = problem.dims[*d];
    if (dim.axis != axis)
      continue;
    int64_t size = dim.dynamic ? kMaxExtent : s.threadBox[*d];
    for (const Loop &loop : s.loops)
      if (loop.dim == *d)
        size = loop.step;
    if (steps[*d] < size)
      s.loops.push_back({*d, steps[*d]});
  }
}

static void addAllLoops(const Problem &problem, const Plan &plan, Schedule &s) {
  Sizes block, tile;
  block.fill(1);
  tile.fill(1);
  for (Axis axis : kTileAxes) {
    if (s.family.packsFactors)
      block[s.tileDim[axis]] = plan.block(axis);
    else
      shareBlock(problem, s, axis, plan.block(axis), block);
    tile[s.tileDim[axis]] = s.innermost[axis];
  }
  const std::vector<int> &byC = s.strideOrder[Operand::C];
  addLoops(problem, Axis::Batch, block, byC, s);

  // In the order of the larger operand, which then comes back to the same
  // pages.
  auto addBlockLoops = [&](Axis axis) {
    bool factorLeads =
        problem.extent(Axis::K) * problem.storedBytes(factorOf(axis)) >
        problem.extent(across(axis)) * problem.resultBytes;
    addLoops(problem, axis, block,
             factorLeads ? s.strideOrder[factorOf(axis)] : byC, s);
  };

  // Staged sums cover one block of C, so K must be innermost around them.
  Axis outer = plan.axis(Setting::OuterBlockAxis);
  bool kInnermost = s.stagesSums() && s.partialSums == 1;
  addBlockLoops(outer);
  if (kInnermost)
    addBlockLoops(across(outer));
  s.packAt[Operand::C] = s.depth();
  addLoops(problem, Axis::K, block, s.strideOrder[Operand::A], s);
  addBlockLoops(across(outer));

  s.tileLoopsAt = s.depth();
  addLoops(problem, s.outerTileAxis, tile, byC, s);
  s.innerLoopsAt = s.depth();
  addLoops(problem, across(s.outerTileAxis), tile, byC, s);
  s.finishAt = s.stagesSums()          ? s.packAt[Operand::C]
               : s.family.packsFactors ? s.tileLoopsAt
                                       : s.innerLoopsAt;
}

/// Whether every tile starts where a panel of the whole of `factor` does.
static bool alignsWithPanels(const Problem &problem, const Schedule &s,
                             Operand factor) {
  return std::all_of(s.loops.begin(), s.loops.end(), [&](const Loop &loop) {
    Axis axis = problem.dims[loop.dim].axis;
    return !indexes(axis, factor) || loop.step % s.granule[loop.dim] == 0;
  });
}

static void placePacking(const Problem &problem, Packing wanted, Operand factor,
                         bool scanned, Schedule &s) {
  Axis axis = ownAxis(factor);
  const Factor &source = problem.factor(factor);
  if ((wanted == Packing::Constant &&
       (!source.constant || scanned ||
        !alignsWithPanels(problem, s, factor))) ||
      (wanted == Packing::Panel && axis != s.outerTileAxis) ||
      (wanted == Packing::None && source.mayTrap))
    wanted = Packing::Block;
  s.packing[factor] = wanted;

  s.packAt[factor] = wanted == Packing::Panel   ? s.innerLoopsAt
                     : wanted != Packing::Block ? 0
                     : s.family.packsFactors
                         ? s.tileLoopsAt
                         : s.lastMove(problem, factor, s.tileLoopsAt);
}

static int placeScan(const Problem &problem, const Target &target,
                     Operand factor, const Schedule &s) {
  auto isCached = [&](const Sizes &box) {
    return countElements(problem, factor, box) *
               static_cast<double>(problem.storedBytes(factor)) <=
           kAheadShareOfL2 * static_cast<double>(target.cacheShare(1, s.team));
  };
  // Sums must cover just the kernel's block of K.
  if (s.kernel.offsetFactor()) {
    int at = s.lastMove(problem, factor, s.tileLoopsAt);
    bool byPanel = s.hasScratch(factor) ? s.packing[factor] == Packing::Panel
                                        : !isCached(largestBox(problem, s, at));
    return byPanel && ownAxis(factor) == s.outerTileAxis ? s.innerLoopsAt : at;
  }
  // Each element is searched once, as close to its first use as that allows, so
  // that only one of the two has to fetch it.
  int at = 0;
  while (at < s.innerLoopsAt &&
         indexes(problem.dims[s.loops[at].dim].axis, factor) &&
         (s.hasScratch(factor) ? at < s.packAt[factor]
                               : at < s.tileLoopsAt || !isCached(s.boxAt(at))))
    ++at;
  return at;
}

/// Spreads the last loop over `axis`, unless vectors or panels need neighbours.
/// Returns whether it did.
static bool spreadLoop(Axis axis, Schedule &s) {
  int at = s.depth() - 1;
  while (at >= 0 && s.loops[at].dim != s.tileDim[axis])
    --at;
  if (at < 0 || axis == s.vectorAxis)
    return false;
  for (Operand factor : kFactors)
    if (indexes(axis, factor) && s.packAt[factor] <= at &&
        s.layout[factor].hasPanels())
      return false;
  Loop &loop = s.loops[at];
  loop.spacing = ceilDiv(s.boxAt(at)[loop.dim], loop.step);
  loop.spread = true;
  return true;
}

/// The position whose boxes of `operand` can be prefetched, or 0.
static int placeLookahead(const Problem &problem, const Target &target,
                          Operand operand, const Schedule &s) {
  auto fits = [&](int position, double share) {
    return countElements(problem, operand, largestBox(problem, s, position)) *
               static_cast<double>(problem.storedBytes(operand)) <=
           share * static_cast<double>(target.cacheShare(1, s.team));
  };
  int at = s.hasScratch(operand) ? s.packAt[operand] : 0;
  while (!s.hasScratch(operand) && at < s.depth() && !fits(at, kAheadShareOfL2))
    ++at;
  bool possible =
      s.packing[operand] != Packing::Constant &&
      (operand != Operand::C || s.partialSums == 1) &&
      fits(at, (operand == Operand::C ? 1 : 2) * kAheadShareOfL2) &&
      std::any_of(problem.dims.begin(), problem.dims.end(),
                  [&](const Dim &dim) { return dim.strides[operand] == 1; }) &&
      std::none_of(s.loops.begin(), s.loops.begin() + at,
                   [](const Loop &loop) { return loop.spread; });
  return possible ? at : 0;
}

Schedule::Schedule(const Problem &problem, const Target &target,
                   const Plan &wanted)
    : plan(wanted), instruction(plan.instruction()), family(familyOf(plan)),
      vectorAxis(plan.axis(Setting::VectorAxis)),
      grid(instruction, target, vectorAxis) {
  assert(instruction.computes(problem) && "checkPins() refuses other rows");
  family.restrict(plan, grid);
  assignFactors(problem, target, *this);
  outerTileAxis = plan.axis(Setting::OuterTileAxis);
  for (Operand operand : kOperands)
    strideOrder[operand] = problem.dimsByStride(operand);
  threads.fill(1);
  granule.fill(1);
  loops.reserve(2 * problem.dims.size());
  for (int d = 0; d < problem.rank(); ++d)
    threadBox[d] = problem.dims[d].extent;
  for (Axis axis : kTileAxes) {
    tileDim[axis] = problem.findDim(axis, plan[tileDimSetting(axis)]);
    innermost[axis] = plan.innermost(axis);
    granule[tileDim[axis]] =
        axis == Axis::K ? grid.unit[axis] : innermost[axis];
  }
  for (Axis axis : kAxes)
    shareThreads(problem, axis, plan.threads(axis), *this);
  for (int d = 0; d < problem.rank(); ++d) {
    const Dim &dim = problem.dims[d];
    if (!dim.dynamic)
      threads[d] = ceilDiv(dim.extent, threadBox[d]);
    team *= threads[d];
    if (dim.axis == Axis::K)
      partialSums *= threads[d];
  }
  packing[Operand::C] = problem.sumsInPlace && partialSums == 1
                            ? plan.packing(Operand::C)
                            : Packing::Block;
  addAllLoops(problem, plan, *this);
  for (Operand factor : kFactors) {
    bool scanned = needsScan(problem, target, factor, *this);
    placePacking(problem, plan.packing(factor), factor, scanned, *this);
    if (scanned)
      scanAt[factor] = placeScan(problem, target, factor, *this);
    if (!scanned || !kernel.offsetFactor())
      continue;
    scanLayout.elementBytes = problem.sum.bytes();
    for (int d : strideOrder[factor])
      if (problem.dims[d].axis != Axis::K)
        scanLayout.order[scanLayout.rank++] = d;
  }
  for (Operand operand : kOperands) {
    layout[operand] = layOut(problem, *this, operand);
    plan[packSetting(operand)] = code(packing[operand]);
  }
  if (std::optional<Axis> axis = plan.spreadAxis();
      axis && !spreadLoop(*axis, *this))
    plan[Setting::SpreadLoop] = 1;
  for (Operand operand : kOperands) {
    if (plan.prefetches(operand))
      aheadAt[operand] = placeLookahead(problem, target, operand, *this);
    plan[prefetchSetting(operand)] = aheadAt[operand] != 0 ? 2 : 1;
  }
  specifyKernel(problem, target, *this);
}

int64_t Schedule::strideAt(const Problem &problem, Operand operand, int dim,
                           int position) const {
  int64_t stride = problem.dims[dim].strides[operand];
  for (int at = 0; at < position; ++at)
    if (loops[at].spread && loops[at].dim == dim)
      stride *= std::min(loops[at].spacing,
                         kMaxExtent / std::max<int64_t>(std::abs(stride), 1));
  return stride;
}

int Schedule::lastMove(const Problem &problem, Operand operand,
                       int position) const {
  while (position > 0 &&
         !indexes(problem.dims[loops[position - 1].dim].axis, operand))
    --position;
  return position;
}

Sizes Schedule::boxAt(int position) const {
  Sizes box = threadBox;
  for (int i = 0; i < position; ++i)
    box[loops[i].dim] = std::min(box[loops[i].dim], loops[i].step);
  return box;
}

} // namespace deeptile
