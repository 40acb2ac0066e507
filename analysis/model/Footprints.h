//===- Footprints.h - The cache space that each loop needs ------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_FOOTPRINTS_H
#define DEEPTILE_ANALYSIS_MODEL_FOOTPRINTS_H

#include "analysis/model/Schedule.h"

#include <algorithm>

namespace deeptile {

/// How the operands' boxes lie in memory, at each position of a schedule.
class Footprints {
public:
  Footprints(const Problem &problem, const Target &target,
             const Schedule &schedule);

  /// Bytes of `operand`, as kernels see it, in the box at `position`.
  double workingSet(Operand operand, int position) const;
  /// How often the nest reaches `position`.
  double countBoxes(int position) const;
  /// How many elements the copies move.
  double copiedElements(Operand operand) const;
  /// By how much the rows that a kernel walks side by side exceed the ways of
  /// the L1 sets that they share, as a fraction of those ways.
  double setOverflow() const;

protected:
  /// How an operand's part of a box lies in memory: as equal contiguous runs.
  struct Runs {
    double elements = 1, runs = 1, runBytes = 1;
    /// Bytes from one run's start to the next one's.
    int64_t pitch = 0;
    /// Bytes of the lines that one run touches.
    double lineBytes = 1;
    /// The cache space that it all takes, and that of the sets which its
    /// strides keep it from using.
    double footprint = 1, crowding = 0;

    double pages() const {
      return runs * std::min(1.0, static_cast<double>(pitch) / kPageBytes);
    }
  };
  Runs shapeOf(Operand operand, const Sizes &box, int position) const;
  double spaceTaken(Operand operand, int position) const;
  double passes(Operand operand, int position) const;
  double missed(int level, double distance) const;
  /// Bytes of an element: where it is stored, and as kernels read it.
  double storedBytes(Operand operand) const;
  double kernelBytes(Operand operand) const;

  const Problem &problem;
  const Target &target;
  const Schedule &s;

  struct Level {
    PerOperand<Runs> shapes;
    /// The reuse distance of the loop just outside, and that loop's passes.
    double distance = 0, trips = 1;
  };
  /// One for each position in the nest.
  std::vector<Level> levels;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_FOOTPRINTS_H
