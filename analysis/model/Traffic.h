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

#include "analysis/model/Footprints.h"

namespace deeptile {

struct Flow {
  /// Cycles at the bandwidth of L2, L3 and memory.
  std::array<double, 3> transfer = {};
  /// Cycles spent waiting for lines that no prefetcher fetched.
  double stalls = 0;

  double transferred() const { return transfer[0] + transfer[1] + transfer[2]; }
  Flow &operator+=(const Flow &other);
};

class Traffic : public Footprints {
public:
  using Footprints::Footprints;

  /// The kernels' accesses to `operand`.
  Flow ofKernels(Operand operand) const;
  /// The part of those that L2 can't serve.
  double partBeyondL2(Operand operand, const Flow &flow) const;
  /// The accesses of the copies between `operand` and its scratch.
  Flow ofCopies(Operand operand) const;
  /// The accesses of the scans of `factor` at `position`.
  Flow ofScans(Operand factor, int position) const;
  /// The accesses that fetch the next box of `operand`, and how many they are.
  Flow ofPrefetches(Operand operand) const;
  double countPrefetches(Operand operand) const;
  /// What an epilogue loses on reading C again.
  double epilogueStalls() const;

private:
  /// How code walks through an operand.
  struct Walk {
    Operand operand;
    /// The runs that it follows side by side.
    Runs streams;
    /// If it walks the operand itself, the position of the code.
    std::optional<int> inPlaceAt;
    enum : uint8_t { Kernel, Copy, Prefetch } by = Kernel;
    /// The arithmetic that a kernel does for each line that it reads.
    double cyclesPerLine = 0;
  };
  Runs streamsAt(Operand operand, int position) const;
  double distance(const Walk &walk, int position) const;
  double continuation(Operand operand, double runBytes) const;
  bool isRevisited(Operand operand) const;
  Walk kernelWalk(Operand operand) const;
  double stallsInPlace(Operand operand) const;
  double lineWaste(const Walk &walk, int level) const;
  Flow read(const Walk &walk, double bytes, double distance) const;
  Flow readAcross(const Walk &walk, int from, int to,
                  double elementBytes) const;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_TRAFFIC_H
