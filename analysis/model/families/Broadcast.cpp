//===- Broadcast.cpp - Kernels with vectors along M or N ------------------===//
//
// Each step along K loads one vector for each column of registers, and
// broadcasts one element for each row.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/Schedule.h"

#include <algorithm>

namespace deeptile {
namespace {

/// Shuffling a narrow tile's columns pays only if several rows share the
/// result, and adding up folds only if they have saved several steps.
constexpr int64_t kFewestNarrowRows = 3, kFewestFoldedSteps = 12,
                  kFewestPairedSteps = 4;
/// Rows that are under way at once beside resident operands.
constexpr int64_t kResidentRows = 3;
/// Steps that take about as long as the first half's sums need to finish.
constexpr int64_t kStaggeredSteps = 4;

/// The next tile's arithmetic hides a burst of this many stores. Each one more
/// holds it up by some cycles.
constexpr double kHiddenStores = 8.3, kBurstCycles = 6.4;
/// Cycles for the loops with which a staggered tile avoids that.
constexpr double kStaggerCycles = 12;
/// Cycles to add up the two sets of sums of a paired row.
constexpr double kMergeCycles = 1.2;
/// Vector operations to fold one more step along K into a narrow vector.
constexpr double kFoldOperations = 4.6;
/// And to broadcast the elements of rows that share a register.
constexpr double kStackOperations = 3.2;
/// And to mix two steps of a paired tile's columns, for each step.
constexpr double kPairOperations = 1.5;

/// Chooses how a tile of one vector or less uses its spare lanes and loads.
void chooseNarrowMode(TileForm &form, const KernelSpec &spec,
                      const RegisterGrid &grid, TileSize size) {
  int64_t segment = kSegmentBits / spec.instruction->sum.bits;
  // Stacking needs nothing added up, but loses if it can't load whole segments.
  if (size.columns == segment && spec.depth % segment == 0)
    form.stack = grid.sumsPerVector / segment;
  else if (spec.depth >= kFewestFoldedSteps)
    while (2 * form.folds * size.columns <= grid.sumsPerVector)
      form.folds *= 2;
  if (size.columns == grid.sumsPerVector && size.columns > segment &&
      spec.depth >= kFewestPairedSteps) {
    form.resident = !spec.nested && spec.depth <= spec.tile[Axis::K] &&
                    spec.depth + 2 * kResidentRows + 2 <= grid.registers;
    form.paired = form.resident || grid.fits(size.rows, 2);
  }
}

class Broadcast : public KernelFamily {
  TileForm formOf(const KernelSpec &spec, const RegisterGrid &grid,
                  TileSize size) const override {
    TileForm form;
    if (grid.unit[Axis::K] == 1 && spec.rowsAlongK && !size.masked &&
        size.rows >= kFewestNarrowRows)
      chooseNarrowMode(form, spec, grid, size);
    countRegisters(form, spec, grid, size);
    int64_t sums = form.rows * form.vectors;
    if (form.paired) {
      form.chains = 2;
      form.partRows = form.resident ? kResidentRows : form.rows;
    } else if (form.rows > 1 && sums > kFewestSums &&
               form.folds * form.stack == 1 && !spec.nested &&
               spec.depth > kMaxUnrolledSteps * form.instructionDepth &&
               spec.instruction->latency > 1 && !spec.searches()) {
      form.staggered = kStaggeredSteps * form.instructionDepth;
      form.partRows = ceilDiv(form.rows, 2);
    } else {
      addChains(form, spec, grid);
      // Sets that nearly fill the registers make LLVM spill, in a loop that
      // gives each more than one step.
      if (form.chains == 2 && 2 * sums > kFewestSums && spec.depth > form.pass)
        form.pass = std::max(2 * form.instructionDepth, form.stepDepth);
    }
    return form;
  }

  TileCost price(const TileForm &form, TileSize size) const override {
    auto sums = static_cast<double>(form.rows * form.vectors);
    TileCost cost;
    cost.loadsPerRow = form.stepDepth > form.instructionDepth ? 0.5 : 1;
    cost.operations =
        kFoldOperations * static_cast<double>(form.folds - 1) +
        (form.stack > 1 ? kStackOperations * static_cast<double>(form.rows)
                        : 0) +
        (form.paired ? kPairOperations : 0);
    cost.endingCycles =
        form.staggered != 0 ? kStaggerCycles
        : form.paired       ? kMergeCycles * sums
        : form.folds > 1 ? dotFamily().price(form, size).endingCycles
                         : kBurstCycles * std::max(sums - kHiddenStores, 0.0);
    return cost;
  }

  /// A factor that is broadcast, and stored along K, needs no interleaving.
  bool packsInPanels(const Problem &problem, const Schedule &s,
                     Operand factor) const override {
    return ownAxis(factor) == s.vectorAxis || s.instruction.rows > 1 ||
           problem.dims[s.tileDim[Axis::K]].strides[factor] != 1 ||
           s.packing[factor] == Packing::Constant;
  }
};

} // namespace

const KernelFamily &broadcastFamily() {
  static const Broadcast family;
  return family;
}

} // namespace deeptile
