//===- Traffic.cpp - The cycles that moving operands takes ----------------===//

#include "analysis/model/Traffic.h"

#include <algorithm>
#include <numeric>

namespace deeptile {

/// Sequential streams that a core's prefetchers follow at once.
static constexpr double kPrefetchedStreams = 12;
/// Starting a run costs as much as this many bytes of a long one, from L2, L3
/// and memory: part of a line, then the misses before a prefetcher catches on.
static constexpr double kRunStartBytes[] = {16, 160, 320};
/// Pages scatter data over the sets, so a cache starts to miss when this part
/// of it is in use, and misses always at that multiple of its size.
static constexpr double kNeverMisses = 0.55, kAlwaysMisses = 1.3;
/// A write reads the line and later sends it back, which partly overlaps.
static constexpr double kWriteFactor = 1.5;

Flow &Flow::operator+=(const Flow &other) {
  for (size_t level = 0; level < size(); ++level)
    (*this)[level] += other[level];
  return *this;
}

static double storedBytes(const Problem &problem, Operand operand) {
  return static_cast<double>(operand == Operand::C
                                 ? problem.resultBytes
                                 : problem.factor(operand).storedBytes);
}

static double kernelBytes(const Problem &problem, const Schedule &s,
                          Operand operand) {
  return static_cast<double>(operand == Operand::C
                                 ? problem.sum.bytes()
                                 : kernelElementBytes(problem, s, operand));
}

Traffic::Traffic(const Problem &problem, const Target &target,
                 const Schedule &schedule)
    : problem(problem), target(target), s(schedule), levels(s.depth() + 1) {

  for (Operand operand : kOperands)
    strideOrder[operand] = dimsByStride(problem, operand);

  Sizes box = s.threadBox;
  for (int at = 0; at <= s.depth(); ++at) {
    if (at > 0) {
      const Loop &loop = s.loops[at - 1];
      levels[at].trips = static_cast<double>(ceilDiv(box[loop.dim], loop.step));
      box[loop.dim] = std::min(box[loop.dim], loop.step);
    }
    for (Operand operand : kOperands)
      levels[at].shapes[operand] = shapeOf(operand, box);
  }
  for (int at = 0; at <= s.depth(); ++at)
    for (Operand operand : kOperands) {
      bool scratch = s.hasScratch(operand);
      if (s.packing[operand] != Packing::None)
        levels[at].distance +=
            workingSet(operand, scratch ? std::max(at, s.packAt[operand]) : at);
      if (s.packing[operand] == Packing::None ||
          (scratch && at < s.packAt[operand]))
        levels[at].distance += levels[at].shapes[operand].footprint;
      else if (scratch && at == s.packAt[operand])
        levels[at].distance +=
            levels[at].shapes[operand].elements * storedBytes(problem, operand);
    }
}

Traffic::Shape Traffic::shapeOf(Operand operand, const Sizes &box) const {
  auto bytes = static_cast<int64_t>(storedBytes(problem, operand));
  const Cache &l1 = target.caches[0];
  Shape shape;
  double run = 1;
  int64_t gap = 0;
  for (int d : strideOrder[operand]) {
    int64_t stride = problem.dims[d].strides[operand];
    shape.elements *= static_cast<double>(box[d]);
    if (gap == 0 && static_cast<double>(stride) == run)
      run *= static_cast<double>(box[d]);
    else if (gap == 0 && box[d] > 1)
      gap = std::abs(stride) * bytes;
  }
  shape.runBytes = run * static_cast<double>(bytes);
  // Runs that are a multiple of a power of two apart share few sets.
  int64_t wayBytes = std::max(l1.bytes / l1.ways, l1.lineBytes);
  int64_t space =
      gap == 0 ? 0
               : std::max(std::gcd(gap, wayBytes), std::min(gap, l1.lineBytes));
  shape.footprint = shape.elements / run *
                    std::max(shape.runBytes, static_cast<double>(space));
  return shape;
}

double Traffic::workingSet(Operand operand, int position) const {
  return levels[position].shapes[operand].elements *
         kernelBytes(problem, s, operand);
}

/// How often the first `position` loops go over the whole of `operand`.
double Traffic::passes(Operand operand, int position) const {
  double count = 1;
  for (int at = 0; at < position; ++at)
    if (!indexes(problem.dims[s.loops[at].dim].axis, operand))
      count *= levels[at + 1].trips;
  return count;
}

double Traffic::copiedElements(Operand operand) const {
  return levels[0].shapes[operand].elements *
         (operand == Operand::C ? 1 : passes(operand, s.packAt[operand]));
}

double Traffic::streamedRunBytes(Operand operand) const {
  for (const Level &level : levels) {
    const Shape &shape = level.shapes[operand];
    if (shape.elements * storedBytes(problem, operand) <=
        kPrefetchedStreams * shape.runBytes)
      return shape.runBytes;
  }
  return levels.back().shapes[operand].runBytes;
}

Flow Traffic::read(double bytes, double runBytes, double distance) const {
  Flow flow = {};
  auto missed = [&](int level) {
    double used =
        distance / static_cast<double>(target.cacheShare(level, s.team));
    return std::clamp((used - kNeverMisses) / (kAlwaysMisses - kNeverMisses),
                      0.0, 1.0);
  };
  double reaching = missed(0);
  for (int level = 1; level <= 3 && reaching > 0; ++level) {
    double beyond = level < 3 ? std::min(reaching, missed(level)) : 0;
    double rate = level < 3 ? target.caches[level].bytesPerCycle
                            : target.memoryBytesPerCycle;
    flow[level - 1] = (reaching - beyond) * bytes *
                      (1 + kRunStartBytes[level - 1] / runBytes) / rate;
    reaching = beyond;
  }
  return flow;
}

/// The reads of data that is there from position `from`, by the code at `to`.
Flow Traffic::readAcross(Operand operand, int from, int to, double elementBytes,
                         double runBytes) const {
  double bytes = levels[0].shapes[operand].elements * passes(operand, from) *
                 elementBytes * (operand == Operand::C ? kWriteFactor : 1);
  Flow flow = read(bytes, runBytes, levels[from].distance);
  for (int at = from; at < to; ++at) {
    if (indexes(problem.dims[s.loops[at].dim].axis, operand))
      continue;
    const Level &inside = levels[at + 1];
    flow += read(bytes * (inside.trips - 1), runBytes, inside.distance);
    bytes *= inside.trips;
  }
  return flow;
}

Flow Traffic::ofKernels(Operand operand) const {
  int from = s.hasScratch(operand) ? s.packAt[operand] : 0;
  double run = s.packing[operand] == Packing::None
                   ? streamedRunBytes(operand)
                   : workingSet(operand, operand == Operand::C ? s.innerLoopsAt
                                         : from > 0            ? from
                                                               : s.depth());
  return readAcross(operand, from, s.depth(), kernelBytes(problem, s, operand),
                    run);
}

Flow Traffic::ofCopies(Operand operand) const {
  int at = s.packAt[operand];
  const Shape &shape = levels[at].shapes[operand];
  Flow flow = readAcross(operand, 0, operand == Operand::C ? 0 : at,
                         storedBytes(problem, operand), shape.runBytes);
  flow += read(copiedElements(operand) * kernelBytes(problem, s, operand) *
                   kWriteFactor,
               workingSet(operand, at), levels[at].distance);
  return flow;
}

} // namespace deeptile
