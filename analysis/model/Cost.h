//===- Cost.h - The time that a plan should take ----------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_COST_H
#define DEEPTILE_ANALYSIS_MODEL_COST_H

#include "analysis/model/Plan.h"

namespace deeptile {

/// What most of a plan's time goes to.
enum class Bound : uint8_t {
  Arithmetic,
  L2,
  L3,
  Memory,
  Packing,
  Epilogue,
  Threads
};
const char *nameOf(Bound bound);

struct Estimate {
  /// From call to return, for the slowest thread.
  double cycles = 0;
  double seconds = 0;
  /// The time of the multiply-adds alone, on all of the target's threads.
  double peakSeconds = 0;
  Bound bound = Bound::Arithmetic;
  /// Bytes of each operand that one thread works on in a tile op, in a pass of
  /// the inner tile loops, and in a cache block. These are meant for L1, L2 and
  /// L3.
  std::array<PerOperand<double>, 3> workingSets = {};
  /// Bytes that one thread allocates for packed operands and staged sums.
  double scratchBytes = 0;
  /// The same without the parts of a split K, which are as large as C.
  double blockBytes = 0;
};

/// Cycles to enter and leave a parallel region with a team of `threads`.
double wakeCycles(int64_t threads);

Estimate estimate(const Problem &problem, const Target &target,
                  const Plan &plan);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_COST_H
