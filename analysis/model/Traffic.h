//===- Traffic.h - The cycles that moving operands takes --------*- C++ -*-===//
//
// Each loop that does not index an operand reads it again. What one pass of
// that loop touches, of all operands, is the reuse distance, and the smallest
// cache that holds so much serves the read. The first read comes from wherever
// the whole problem fits, as it does when a kernel is called repeatedly.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H
#define DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H

#include "analysis/model/Schedule.h"

namespace deeptile {

/// Cycles spent reading from L2, L3 and memory.
struct Flow : std::array<double, 3> {
  double total() const { return (*this)[0] + (*this)[1] + (*this)[2]; }
  Flow &operator+=(const Flow &other);
};

class Traffic {
public:
  Traffic(const Problem &problem, const Target &target,
          const Schedule &schedule);

  /// Bytes of `operand`, as kernels see it, in the box at `position`.
  double workingSet(Operand operand, int position) const;
  /// The kernels' accesses to `operand`.
  Flow ofKernels(Operand operand) const;
  /// The accesses of the copies between `operand` and its scratch.
  Flow ofCopies(Operand operand) const;
  /// How many elements those copies move.
  double copiedElements(Operand operand) const;

private:
  /// How an operand's part of a box lies in memory.
  struct Shape {
    double elements = 1, runBytes = 1;
    /// The cache space that it takes, counting lines that it only shares, and
    /// sets that its stride keeps it from using.
    double footprint = 1;
  };
  Shape shapeOf(Operand operand, const Sizes &box) const;
  double passes(Operand operand, int position) const;
  /// The runs in which the prefetchers see kernels read `operand` in place.
  double streamedRunBytes(Operand operand) const;
  Flow read(double bytes, double runBytes, double distance) const;
  Flow readAcross(Operand operand, int from, int to, double elementBytes,
                  double runBytes) const;

  const Problem &problem;
  const Target &target;
  const Schedule &s;

  PerOperand<std::vector<int>> strideOrder;
  struct Level {
    PerOperand<Shape> shapes;
    /// The reuse distance of the loop just outside, and that loop's passes.
    double distance = 0, trips = 1;
  };
  /// One for each position in the nest.
  std::vector<Level> levels;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H
