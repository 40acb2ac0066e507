//===- Dot.cpp - Kernels with vectors along K -----------------------------===//
//
// Every register belongs to one element of C, and is reduced at the end. Rows
// are along M and columns along N.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/KernelFamily.h"

namespace deeptile {
namespace {

/// Cycles for each row of reduced sums that is no whole number of segments.
constexpr double kRaggedCycles = 2.4;
/// Cycles to reduce a register to one sum.
constexpr double kReduceCycles = 1.6;

class Dot : public KernelFamily {
  TileCost price(const TileForm &form, TileSize size) const override {
    bool ragged = size.columns > 2 && size.columns % 4 != 0;
    return {1, 0,
            kReduceCycles * static_cast<double>(form.rows * form.vectors) +
                (ragged ? kRaggedCycles * static_cast<double>(size.rows) : 0)};
  }

  bool packsInPanels(const Problem &, const Schedule &,
                     Operand) const override {
    return false;
  }

  /// Prefetchers do best with the small strides of loads that are not unrolled.
  int64_t countSteps(int64_t sums) const override {
    return sums >= kFewestSums ? 1 : KernelFamily::countSteps(sums);
  }
};

} // namespace

const KernelFamily &dotFamily() {
  static const Dot family;
  return family;
}

} // namespace deeptile
