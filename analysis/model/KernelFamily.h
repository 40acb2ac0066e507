//===- KernelFamily.h - What one kind of kernel decides ---------*- C++ -*-===//
//
// A family has one file in families/ here, with its tiles, layouts and costs,
// and one in the emitter's families/, with its code. Everything else calls
// through this class, and does not ask which family it has.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_KERNELFAMILY_H
#define DEEPTILE_ANALYSIS_MODEL_KERNELFAMILY_H

#include "analysis/model/KernelSpec.h"
#include "analysis/model/Plan.h"

namespace deeptile {

struct Schedule;

/// What a tile costs beyond the multiply-adds and one load of each operand.
struct TileCost {
  /// Loads for each row, and further vector operations, in one step.
  double loadsPerRow = 1, operations = 0;
  /// What it loses between its last product and the next tile's first.
  double endingCycles = 0;
};

class KernelFamily {
public:
  virtual ~KernelFamily() = default;

  /// By default a plain grid of sums, in as many sets as hide the latency.
  virtual TileForm formOf(const KernelSpec &spec, const RegisterGrid &grid,
                          TileSize size) const;
  virtual TileCost price(const TileForm &form, TileSize size) const = 0;
  /// Whether a packed `factor` lies in panels, and not in rows.
  virtual bool packsInPanels(const Problem &problem, const Schedule &schedule,
                             Operand factor) const = 0;
  /// The steps in one pass of the loop along a long K, for so many registers of
  /// sums. Four hide the loop's own instructions.
  virtual int64_t countSteps(int64_t sums) const { return 4; }

  /// Changes each setting that these kernels can't follow.
  virtual void restrict(Plan &plan, const RegisterGrid &grid) const {}
  /// Whether restrict() is sure to change nothing that is pinned.
  virtual bool honours(const Pins &pins) const { return true; }
  /// Changes what they could follow, but only slowly.
  virtual void tune(Plan &plan, const RegisterGrid &grid,
                    const Target &target) const {}

  /// The rest is for kernels that make their own copies of the factors. Their
  /// tile op is a whole cache block, of the tile dimensions alone.
  bool packsFactors = false;
  /// Cycles for each element of `factor` in such a copy.
  virtual double packCycles(const Problem &problem, const Schedule &schedule,
                            Operand factor) const {
    return 0;
  }
  /// Makes `plan` a good start for a search, as the common seeds are not.
  virtual void seed(Plan &plan, const RegisterGrid &grid) const {}

  /// The most rows of registers, and the most steps in a pass.
  int64_t mostRows = kMaxExtent, mostSteps = kMaxExtent;

protected:
  /// Fills in the counts that follow from the modes of `form`.
  static void countRegisters(TileForm &form, const KernelSpec &spec,
                             const RegisterGrid &grid, TileSize size);
  static void addChains(TileForm &form, const KernelSpec &spec,
                        const RegisterGrid &grid);
};

const KernelFamily &broadcastFamily();
const KernelFamily &dotFamily();
const KernelFamily &signTablesFamily();

/// The family that runs `instruction` with vectors along `vectorAxis`.
const KernelFamily &familyOf(const Instruction &instruction,
                             Axis vectorAxis = Axis::N);
inline const KernelFamily &familyOf(const Plan &plan) {
  return familyOf(plan.instruction(), plan.axis(Setting::VectorAxis));
}

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_KERNELFAMILY_H
