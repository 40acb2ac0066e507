//===- Footprints.cpp - The cache space that each loop needs --------------===//

#include "analysis/model/Footprints.h"

#include <numeric>

namespace deeptile {

/// Pages scatter data over the sets, so L1, L2 and L3 start to miss when this
/// part of them is in use, and always miss at that multiple of their size.
static constexpr double kNeverMisses[] = {0.15, 0.25, 0.22};
static constexpr double kAlwaysMisses[] = {1.7, 1.1, 4.2};

/// Ways of each L1 set that go to whatever else a kernel touches.
static constexpr double kOtherWays = 3;
/// A kernel walks side by side at most this many more rows than it has
/// registers. More runs than that are steps along K.
static constexpr int64_t kSpareRows = 4;

double Footprints::storedBytes(Operand operand) const {
  return static_cast<double>(problem.storedBytes(operand));
}

double Footprints::kernelBytes(Operand operand) const {
  const PackedLayout &layout = s.layout[operand];
  auto bytes = static_cast<double>(layout.elementBytes);
  if (s.packing[operand] != Packing::Constant || !layout.hasPanels())
    return bytes;
  // A constant's last panel is as wide as the others, and is read as a stream.
  int64_t extent = problem.dims[layout.panelDim].extent;
  return bytes * static_cast<double>(roundUp(extent, layout.panelWidth)) /
         static_cast<double>(extent);
}

Footprints::Footprints(const Problem &problem, const Target &target,
                       const Schedule &schedule)
    : problem(problem), target(target), s(schedule), levels(s.depth() + 1) {
  Sizes box = s.threadBox;
  for (Operand operand : kOperands)
    levels[0].shapes[operand] = shapeOf(operand, box, 0);
  for (int at = 1; at <= s.depth(); ++at) {
    const Loop &loop = s.loops[at - 1];
    levels[at].trips = static_cast<double>(ceilDiv(box[loop.dim], loop.step));
    box[loop.dim] = std::min(box[loop.dim], loop.step);
    for (Operand operand : kOperands)
      levels[at].shapes[operand] = indexes(problem.dims[loop.dim].axis, operand)
                                       ? shapeOf(operand, box, at)
                                       : levels[at - 1].shapes[operand];
  }
  for (int at = 0; at <= s.depth(); ++at)
    for (Operand operand : kOperands)
      levels[at].distance += spaceTaken(operand, at);
}

/// The cache space that `operand` and its copies take in the box at `position`.
double Footprints::spaceTaken(Operand operand, int position) const {
  const Runs &shape = levels[position].shapes[operand];
  bool scratch = s.hasScratch(operand);
  double bytes = 0;
  if (s.packing[operand] != Packing::None)
    bytes += workingSet(operand, scratch ? std::max(position, s.packAt[operand])
                                         : position);
  if (s.packing[operand] == Packing::None ||
      (scratch && position <= s.packAt[operand]))
    bytes += shape.footprint;
  if (position == s.aheadAt[operand] && position > 0 &&
      (operand != Operand::C || !scratch))
    bytes += shape.footprint;
  return bytes;
}

Footprints::Runs Footprints::shapeOf(Operand operand, const Sizes &box,
                                     int position) const {
  auto bytes = static_cast<int64_t>(storedBytes(operand));
  Runs shape;
  int64_t run = 1, pitches = 0;
  for (int d : s.strideOrder[operand]) {
    int64_t stride = s.strideAt(problem, operand, d, position);
    shape.elements *= static_cast<double>(box[d]);
    if (stride == 0 || box[d] == 1)
      continue;
    // Rows of a page or more are walked as runs of their own, even if they
    // touch.
    if (shape.pitch == 0 && stride == run && run * bytes < kPageBytes) {
      run *= box[d];
      continue;
    }
    shape.runs *= static_cast<double>(box[d]);
    pitches |= std::abs(stride) * bytes;
    shape.pitch = shape.pitch == 0 ? std::abs(stride) * bytes : shape.pitch;
  }
  const Cache &l1 = target.caches[0];
  run *= bytes;
  // On average a run reaches into one line more, less what its alignment saves.
  int64_t lines = run + l1.lineBytes - std::gcd(run | pitches, l1.lineBytes);
  int64_t wayBytes = std::max(l1.bytes / l1.ways, l1.lineBytes), space = run;
  if (shape.pitch != 0) {
    lines = std::min(lines, std::max(shape.pitch, run));
    // Runs that are a multiple of a power of two apart share few sets.
    space = std::max(lines, std::gcd(pitches & -pitches, wayBytes));
  }
  shape.runBytes = static_cast<double>(run);
  shape.lineBytes = static_cast<double>(lines);
  shape.footprint = shape.runs * static_cast<double>(lines);
  shape.crowding = shape.runs * static_cast<double>(space - lines);
  return shape;
}

double Footprints::workingSet(Operand operand, int position) const {
  return levels[position].shapes[operand].elements * kernelBytes(operand);
}

/// How often the first `position` loops go over the whole of `operand`.
double Footprints::passes(Operand operand, int position) const {
  double count = 1;
  for (int at = 0; at < position; ++at)
    if (!indexes(problem.dims[s.loops[at].dim].axis, operand))
      count *= levels[at + 1].trips;
  return count;
}

double Footprints::countBoxes(int position) const {
  double count = 1;
  for (int at = 1; at <= position; ++at)
    count *= levels[at].trips;
  return count;
}

double Footprints::copiedElements(Operand operand) const {
  return levels[0].shapes[operand].elements *
         (operand == Operand::C ? 1 : passes(operand, s.packAt[operand]));
}

/// The part of the reads at `distance` that cache `level` can't serve.
double Footprints::missed(int level, double distance) const {
  double used =
      distance / static_cast<double>(target.cacheShare(level, s.team));
  return std::clamp((used - kNeverMisses[level]) /
                        (kAlwaysMisses[level] - kNeverMisses[level]),
                    0.0, 1.0);
}

double Footprints::setOverflow() const {
  const Cache &l1 = target.caches[0];
  int64_t wayBytes = std::max(l1.bytes / l1.ways, l1.lineBytes);
  double ways = kOtherWays;
  // A kernel with a loop along K is seldom at the rows of C.
  bool loops = countKernelPasses(problem, s) > kMaxUnrolledSteps;
  for (Operand operand : kOperands) {
    const Runs &rows = levels.back().shapes[operand];
    if (s.packing[operand] == Packing::None &&
        (operand != Operand::C || !loops) && rows.pitch != 0 &&
        rows.runs <= static_cast<double>(target.vectorRegisters + kSpareRows))
      ways += rows.runs * static_cast<double>(std::gcd(rows.pitch, wayBytes)) /
              static_cast<double>(wayBytes);
  }
  return std::max(ways / static_cast<double>(l1.ways) - 1, 0.0);
}

} // namespace deeptile
