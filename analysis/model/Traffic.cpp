//===- Traffic.cpp - The cycles that moving operands takes ----------------===//

#include "analysis/model/Traffic.h"

#include <algorithm>
#include <utility>

namespace deeptile {

/// Sequential streams that a core's prefetchers follow at once.
static constexpr double kPrefetchedStreams = 10;
/// With one stream, memory delivers this much more slowly than with many.
static constexpr double kLoneStreamDelay = 1.9;
/// That delay grows by this factor when other threads also wait for memory.
static constexpr double kLoadedLatency = 2;
/// Lines of a run that miss before a prefetcher runs ahead, and the cycles that
/// each costs while others are under way, from L2, L3 and memory.
static constexpr double kLinesToCatchUp[] = {6.1, 22, 21};
static constexpr double kMissCycles[] = {0.17, 2.5, 44};
/// A kernel that computes this many cycles for each line that it reads gives
/// the prefetcher time to run ahead after half as many lines.
static constexpr double kSlackCycles = 24;
/// A miss costs this many times as much to a copy, to a prefetch of the next
/// block, and to a kernel on C, which it prefetches.
static constexpr double kCopyMissFactor[] = {6.3, 0.15, 2.1};
static constexpr double kAheadMissFactor[] = {0.1, 2.2, 1.3};
static constexpr double kResultMissFactor[] = {0.23, 0.098, 0.52};
/// Among more runs than kPrefetchedStreams, the stride prefetcher overshoots
/// the end of each walk along K, which costs a tile this many cycles.
static constexpr double kOvershootCycles = 16;
/// Cycles that a copy waits at the start of each run that L2 does not hold.
static constexpr double kCopiedRunCycles = 2;
/// What a run gains in length if the next block continues it.
static constexpr double kContinuedBytes = 380;
/// Cycles that an epilogue waits for each row of C that has left L1.
static constexpr double kRereadCycles = 20;
/// The longest runs that prefetchers see in a copy that jumps about.
static constexpr double kJumpingRunBytes = 610;
/// Rows that touch are one run in memory, but a kernel that walks them side by
/// side gets the prefetching of runs only this many times as long as a row.
static constexpr double kTouchingRows = 2.9;
/// A kernel that walks more pages than the first TLB holds loses some cycles on
/// each, wherever its data is.
static constexpr double kTlbPages = 48, kTlbMissCycles = 2.8;
/// If the inner tile loops pass over this many pages of C, each tile waits for
/// the page table for each of its rows, which no prefetch hides.
static constexpr double kSecondTlbPages = 1600, kPageWalkCycles = 18;
/// Cycles for a store to a small part of a line that L1 has dropped.
static constexpr double kPartialStoreCycles = 4.2;
/// A kernel whose outer loop along K is the contiguous one comes back to each
/// line for every element. That costs this many cycles if L1 has dropped the
/// line, and prefetchers see no longer runs than this.
static constexpr double kRevisitCycles = 0.72, kRevisitedRunBytes = 280;
/// A line that a copy writes is fetched and later written back, which costs
/// this many reads.
static constexpr double kWriteFactor = 1.8;

Flow &Flow::operator+=(const Flow &other) {
  for (size_t level = 0; level < transfer.size(); ++level)
    transfer[level] += other.transfer[level];
  stalls += other.stalls;
  return *this;
}

/// The reuse distance at `position`, as what `walk` reads meets it.
double Traffic::distance(const Walk &walk, int position) const {
  const Level &level = levels[position];
  double bytes = level.distance;
  if (walk.inPlaceAt)
    bytes += level.shapes[walk.operand].crowding;
  if (position == 0 && walk.operand != Operand::C &&
      (walk.inPlaceAt || !s.hasScratch(walk.operand)))
    bytes += problem.factor(walk.operand).bytesBetweenRuns /
             static_cast<double>(s.team);
  return bytes;
}

/// Through how many passes of a spread loop a run of `operand` goes on.
double Traffic::continuation(Operand operand, double runBytes) const {
  for (const Loop &loop : s.loops)
    if (static_cast<double>(problem.dims[loop.dim].strides[operand]) *
                storedBytes(operand) ==
            runBytes &&
        loop.spread)
      return static_cast<double>(loop.spacing);
  return 1;
}

Traffic::Walk Traffic::kernelWalk(Operand operand) const {
  if (s.packing[operand] == Packing::None) {
    // Prefetchers follow a few runs from one tile into the next.
    auto level = levels.end() - 1;
    while (level != levels.begin() &&
           !s.loops[level - levels.begin() - 1].spread &&
           (level - 1)->shapes[operand].runs <=
               std::min(level->shapes[operand].runs, kPrefetchedStreams))
      --level;
    Runs streams = level->shapes[operand];
    Sizes tile = s.boxAt(s.depth());
    int k = s.tileDim[Axis::K];
    double row = static_cast<double>(tile[k]) * storedBytes(operand);
    if (operand != Operand::C && problem.dims[k].strides[operand] == 1 &&
        tile[s.tileDim[ownAxis(operand)]] > 1 &&
        row > static_cast<double>(target.caches[0].lineBytes))
      streams.runBytes = std::min(streams.runBytes, kTouchingRows * row);
    if (isRevisited(operand))
      streams.runBytes = std::min(streams.runBytes, kRevisitedRunBytes);
    else if (streams.runs <= kPrefetchedStreams)
      streams.runBytes *= continuation(operand, streams.runBytes);
    return {operand, streams, s.depth()};
  }
  Runs streams;
  streams.runBytes =
      workingSet(operand, s.hasScratch(operand) ? s.packAt[operand] : 0);
  if (s.packing[operand] != Packing::Constant)
    return {operand, streams, std::nullopt};
  // Panels hold all of K, so a block of K cuts them into runs.
  if (!s.layout[operand].hasPanels())
    streams.runs = static_cast<double>(s.innermost[ownAxis(operand)]);
  if (streams.runs > 1 || passes(Operand::C, s.depth()) > 1)
    streams.runBytes = workingSet(operand, s.depth()) / streams.runs;
  if (streams.runs > 1 && passes(Operand::C, s.depth()) == 1)
    for (const Loop &loop : s.loops)
      streams.runBytes *= loop.dim == s.tileDim[ownAxis(operand)]
                              ? static_cast<double>(loop.spacing)
                              : 1;

  return {operand, streams, std::nullopt};
}

/// Bytes that cache `level` fetches for each that is used. A line serves the
/// largest box that the cache keeps.
double Traffic::lineWaste(const Walk &walk, int level) const {
  if (!walk.inPlaceAt)
    return 1;
  int at = *walk.inPlaceAt;
  while (at > 0 && missed(level, distance(walk, at)) < 0.5)
    --at;
  const Runs &kept = levels[at].shapes[walk.operand];
  return kept.runs * kept.lineBytes /
         (kept.elements * storedBytes(walk.operand));
}

Flow Traffic::read(const Walk &walk, double bytes, double distance) const {
  auto line = static_cast<double>(target.caches[0].lineBytes);

  double slack = walk.cyclesPerLine / kSlackCycles;
  Flow flow;
  double reaching = missed(0, distance);
  for (int from = 0; from < 3 && reaching > 0; ++from) {
    double beyond =
        from < 2 ? std::min(reaching, missed(from + 1, distance)) : 0;
    // What comes from further out is read from here too, if the nearer cache
    // drops its lines before all of each is used.
    double waste = lineWaste(walk, from);
    double moved =
        bytes *
        (reaching * waste -
         (beyond > 0 ? beyond * std::min(waste, lineWaste(walk, from + 1))
                     : 0));
    reaching = beyond;
    flow.transfer[from] =
        from < 2
            ? moved / target.caches[from + 1].bytesPerCycle
            : moved / target.memoryBytesPerCycle *
                  (1 + kLoneStreamDelay * (s.team > 1 ? kLoadedLatency : 1) /
                           walk.streams.runs);
    flow.stalls += moved / line * kMissCycles[from] *
                   (walk.by == Walk::Copy        ? kCopyMissFactor[from]
                    : walk.by == Walk::Prefetch  ? kAheadMissFactor[from]
                    : walk.operand == Operand::C ? kResultMissFactor[from]
                                                 : 1) /
                   (1 + walk.streams.runBytes / line / kLinesToCatchUp[from] *
                            (1 + slack * slack));
  }
  return flow;
}

/// The reads of data that is there from position `from`, by the code at `to`.
Flow Traffic::readAcross(const Walk &walk, int from, int to,
                         double elementBytes) const {
  Operand operand = walk.operand;
  double bytes =
      levels[0].shapes[operand].elements * passes(operand, from) * elementBytes;
  Flow flow = read(walk, bytes, distance(walk, from));
  for (int at = from; at < to; ++at) {
    if (indexes(problem.dims[s.loops[at].dim].axis, operand))
      continue;
    const Level &inside = levels[at + 1];
    flow += read(walk, bytes * (inside.trips - 1), distance(walk, at + 1));
    bytes *= inside.trips;
  }
  return flow;
}

/// The lanes in which a kernel multiplies each element of `factor`. Empty lanes
/// take time too, unless they are given further steps along K.
static double countUses(const Schedule &s, Operand factor) {
  Axis other = across(ownAxis(factor));
  int64_t uses = s.innermost[other], width = s.threadBox[s.tileDim[other]];
  if (other == s.vectorAxis && width < uses)
    uses /= s.family
                .formOf(s.kernel, s.grid,
                        {s.kernel.tile[s.grid.rowAxis], width, false})
                .folds;
  return static_cast<double>(uses);
}

Flow Traffic::ofKernels(Operand operand) const {
  Walk walk = kernelWalk(operand);
  const Runs &tile = levels.back().shapes[operand];
  if (operand != Operand::C && walk.streams.runs <= kPrefetchedStreams)
    walk.cyclesPerLine =
        countUses(s, operand) *
        static_cast<double>(target.caches[0].lineBytes) / kernelBytes(operand) /
        s.instruction.multiplyAddsPerCycle(target) *
        (walk.inPlaceAt ? std::min(1.0, tile.runBytes / tile.lineBytes) : 1);
  Flow flow = readAcross(
      walk, s.hasScratch(operand) ? s.packAt[operand] : s.aheadAt[operand],
      s.depth(), kernelBytes(operand));
  if (walk.inPlaceAt)
    flow.stalls += stallsInPlace(operand) * passes(operand, s.depth()) *
                   levels[0].shapes[operand].elements / tile.elements;
  return flow;
}

/// Whether `operand` is contiguous along one of the kernel's outer loops over
/// K.
bool Traffic::isRevisited(Operand operand) const {
  int d = s.strideOrder[operand].front();
  return problem.dims[d].axis == Axis::K &&
         problem.dims[d].strides[operand] == 1 && d != s.tileDim[Axis::K] &&
         s.boxAt(s.depth())[d] > 1;
}

/// What one tile op loses on an operand that is not packed.
double Traffic::stallsInPlace(Operand operand) const {
  const Runs &tile = levels.back().shapes[operand];
  double pages = tile.pages(),
         cycles = pages > kTlbPages ? kTlbMissCycles * pages : 0;
  if (operand == Operand::C) {
    if (s.innerLoopsAt < s.depth())
      cycles += kPageWalkCycles * pages *
                std::min(levels[s.innerLoopsAt].shapes[operand].pages() /
                             kSecondTlbPages,
                         1.0);
    if (tile.runBytes < static_cast<double>(kLineBytes) / 2)
      cycles += kPartialStoreCycles * tile.runs *
                missed(0, tile.footprint + tile.crowding);
    return cycles;
  }
  if (problem.dims[s.tileDim[Axis::K]].strides[operand] > 1 &&
      tile.runs > kPrefetchedStreams)
    cycles += kOvershootCycles * missed(1, levels[0].distance);
  if (isRevisited(operand)) {
    Sizes box = s.boxAt(s.depth());
    box[s.strideOrder[operand].front()] = 1;
    Runs lines = shapeOf(operand, box, s.depth());
    cycles += kRevisitCycles * tile.elements *
              missed(0, lines.footprint + lines.crowding);
  }
  return cycles;
}

double Traffic::partBeyondL2(Operand operand, const Flow &flow) const {
  return (flow.transfer[1] * target.caches[2].bytesPerCycle +
          flow.transfer[2] * target.memoryBytesPerCycle) /
         (workingSet(operand, 0) * passes(operand, s.depth()));
}

/// The box of `operand` at `position`. Its runs count as longer if the next box
/// goes on with them, since their neighbours and pages are then still at hand.
Traffic::Runs Traffic::streamsAt(Operand operand, int position) const {
  Runs streams = levels[position].shapes[operand];
  if (int at = s.lastMove(problem, operand, position); at > 0)
    streams.runBytes +=
        std::min(levels[at - 1].shapes[operand].runBytes - streams.runBytes,
                 kContinuedBytes);
  return streams;
}

Flow Traffic::ofPrefetches(Operand operand) const {
  int at = s.aheadAt[operand];
  Flow flow = readAcross({operand, streamsAt(operand, at), at, Walk::Prefetch},
                         0, at, storedBytes(operand));
  // Nothing waits for a prefetch, but few can be under way at once.
  flow.transfer[0] = std::exchange(flow.stalls, 0);
  return flow;
}

Flow Traffic::ofScans(Operand factor, int position) const {
  Walk walk = {factor, streamsAt(factor, position), position};
  // A box that was just packed or prefetched is still in cache.
  bool cached = (s.hasScratch(factor) && s.packAt[factor] == position) ||
                (s.aheadAt[factor] != 0 && s.aheadAt[factor] <= position);
  return readAcross(walk, cached ? position : 0, position, storedBytes(factor));
}

double Traffic::countPrefetches(Operand operand) const {
  int at = s.aheadAt[operand];
  const Runs &box = levels[at].shapes[operand];
  double lines = box.runs * box.lineBytes /
                 static_cast<double>(target.caches[0].lineBytes);
  double boxes = countBoxes(at), tiles = countBoxes(s.depth()) / boxes;
  // Listing the lines takes about as long as prefetching them a few times.
  return (box.runs > 1 ? 4 * lines : 0) +
         boxes * std::max(lines,
                          tiles * std::min(lines,
                                           static_cast<double>(
                                               countKernelPasses(problem, s))));
}

double Traffic::epilogueStalls() const {
  const Level &level = levels[s.finishAt];
  const Runs &box = level.shapes[Operand::C];
  return s.stagesSums()
             ? 0
             : kRereadCycles * copiedElements(Operand::C) / box.elements *
                   box.runs * missed(0, level.distance);
}

Flow Traffic::ofCopies(Operand operand) const {
  int at = s.packAt[operand];
  Walk source = {operand, streamsAt(operand, at), at, Walk::Copy};
  Walk scratch = kernelWalk(operand);
  scratch.by = Walk::Copy;
  // If the operand is contiguous along a dimension outside the tile, the copy
  // jumps about on both sides, and a larger block gives it no longer runs.
  int lanes =
      s.tileDim[operand == Operand::C ? s.grid.columnAxis : ownAxis(operand)];
  if (problem.dims[lanes].strides[operand] != 1 &&
      problem.dims[s.tileDim[Axis::K]].strides[operand] != 1) {
    source.streams.runBytes =
        std::min(source.streams.runBytes, kJumpingRunBytes);
    scratch.streams.runBytes = static_cast<double>(target.caches[0].lineBytes);
  }
  Flow flow = readAcross(source, s.aheadAt[operand],
                         operand == Operand::C ? s.aheadAt[operand] : at,
                         storedBytes(operand));
  const Runs &box = levels[at].shapes[operand];
  if (s.aheadAt[operand] == 0)
    flow.stalls += kCopiedRunCycles * copiedElements(operand) / box.elements *
                   box.runs * missed(1, levels[0].distance);
  flow += read(scratch,
               (operand == Operand::C ? 1 : kWriteFactor) *
                   copiedElements(operand) * kernelBytes(operand),
               distance(scratch, at));
  return flow;
}

} // namespace deeptile
