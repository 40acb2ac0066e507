//===- Traffic.h - The cycles that moving operands takes --------*- C++ -*-===//
//
// Each loop that does not index an operand reads it again. What one pass of
// that loop touches, of all operands, is the reuse distance, and the smallest
// cache that holds so much serves the read. The first read comes from wherever
// the whole problem fits, as it does when a kernel is called repeatedly.
//
// Lines arrive at the cache's bandwidth once a prefetcher follows them. The
// first few of each contiguous run are misses that the core has to wait for.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H
#define DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H

#include "analysis/model/Schedule.h"

#include <algorithm>

namespace deeptile {

struct Flow {
  /// Cycles at the bandwidth of L2, L3 and memory.
  std::array<double, 3> transfer = {};
  /// Cycles spent waiting for lines that no prefetcher fetched.
  double stalls = 0;

  double transferred() const { return transfer[0] + transfer[1] + transfer[2]; }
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
  /// The part of those that L2 can't serve.
  double partBeyondL2(Operand operand, const Flow &flow) const;
  /// The accesses of the copies between `operand` and its scratch.
  Flow ofCopies(Operand operand) const;
  /// The accesses that fetch the next box of `operand`, and how many they are.
  Flow ofPrefetches(Operand operand) const;
  double countPrefetches(Operand operand) const;
  /// What an epilogue loses on reading C again.
  double epilogueStalls() const;
  /// How many elements the copies move.
  double copiedElements(Operand operand) const;
  /// By how much the rows that a kernel walks side by side exceed the ways of
  /// the L1 sets that they share, as a fraction of those ways.
  double setOverflow() const;

private:
  /// How an operand's part of a box lies in memory: as equal contiguous runs.
  struct Shape {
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
  /// How code walks through an operand.
  struct Walk {
    Operand operand;
    /// The runs that it follows side by side.
    Shape streams;
    /// If it walks the operand itself, the position of the code.
    std::optional<int> inPlaceAt;
    enum : uint8_t { Kernel, Copy, Prefetch } by = Kernel;
    /// The arithmetic that a kernel does for each line that it reads.
    double cyclesPerLine = 0;
  };
  Shape shapeOf(Operand operand, const Sizes &box, int position) const;
  Shape streamsAt(Operand operand, int position) const;
  double spaceTaken(Operand operand, int position) const;
  double distance(const Walk &walk, int position) const;
  double passes(Operand operand, int position) const;
  double missed(int level, double distance) const;
  double continuation(Operand operand, double runBytes) const;
  bool isRevisited(Operand operand) const;
  Walk kernelWalk(Operand operand) const;
  double stallsInPlace(Operand operand) const;
  double lineWaste(const Walk &walk, int level) const;
  Flow read(const Walk &walk, double bytes, double distance) const;
  Flow readAcross(const Walk &walk, int from, int to,
                  double elementBytes) const;

  const Problem &problem;
  const Target &target;
  const Schedule &s;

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
