//===- SignTables.cpp - Kernels that look bytes up in tables --------------===//
//
// The emitter's file of this name explains the tables.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/KernelCost.h"

#include <algorithm>

namespace deeptile {
namespace {

/// Cycles for each byte that goes into a table of columns, or of rows.
constexpr double kColumnByteCycles = 0.19, kRowByteCycles = 0.3;
/// And for each run of them along K, which is more if all share a set of L1.
constexpr double kRunCycles = 8, kCrowdedRunCycles = 35;
/// Cycles for each byte of a row whose lines evict each other from L1.
constexpr double kCrowdedGatherCycles = 6;

class SignTables : public KernelFamily {
public:
  SignTables() {
    packsFactors = true;
    mostRows = mostSteps = 1;
  }

private:
  /// A row has magnitudes, signs and a version, and its products take a second
  /// multiplication.
  TileCost price(const TileForm &form, TileSize size) const override {
    return {3, static_cast<double>(form.rows * form.vectors),
            broadcastFamily().price(form, size).endingCycles};
  }

  bool packsInPanels(const Problem &problem, const Schedule &s,
                     Operand factor) const override {
    return broadcastFamily().packsInPanels(problem, s, factor);
  }

  void restrict(Plan &plan, const RegisterGrid &grid) const override {
    plan[Setting::OuterTileAxis] = code(grid.columnAxis);
    plan[packSetting(factorOf(grid.rowAxis))] = code(Packing::Block);
    plan[packSetting(factorOf(grid.columnAxis))] = code(Packing::Panel);
    for (Setting setting : {Setting::SpreadLoop, Setting::PrefetchA,
                            Setting::PrefetchB, Setting::PrefetchC})
      plan[setting] = 1;
    plan[Setting::KBlock] = std::min(plan.block(Axis::K), kMostTableDepth);
    plan[blockSetting(grid.rowAxis)] =
        std::min(plan.block(grid.rowAxis), kMostTableRows);
  }

  bool honours(const Pins &all) const override {
    Pins pins = all;
    for (Axis axis : kAxes)
      pins[threadsSetting(axis)].reset();
    for (Setting setting : {Setting::InstructionId, Setting::VectorAxis,
                            Setting::OuterBlockAxis, Setting::PackC})
      pins[setting].reset();
    return std::count(pins.begin(), pins.end(), std::nullopt) == kSettingCount;
  }

  /// Keeps the table of the columns in L1.
  void tune(Plan &plan, const RegisterGrid &grid,
            const Target &target) const override {
    plan[innermostSetting(grid.rowAxis)] = 1;
    int64_t depth = target.caches[0].bytes * 3 / 4 / kTableVersions /
                    plan.innermost(grid.columnAxis);
    plan[Setting::KBlock] = std::clamp<int64_t>(depth, 1, plan.block(Axis::K));
  }

  double packCycles(const Problem &problem, const Schedule &s,
                    Operand factor) const override {
    bool isRow = ownAxis(factor) != s.vectorAxis;
    int k = s.tileDim[Axis::K];
    int64_t pitch = problem.dims[s.tileDim[ownAxis(factor)]].strides[factor];
    double cycles = static_cast<double>(problem.factor(factor).operations) / 8;
    int64_t step = problem.dims[k].strides[factor];
    if (step != 1 && isRow)
      return cycles + (step % (kPageBytes / 8) == 0 ? kCrowdedGatherCycles
                                                    : kGatherCycles);
    if (step != 1)
      return cycles + (pitch == 1 ? kColumnByteCycles : kGatherCycles);
    return cycles + (isRow ? kRowByteCycles : kColumnByteCycles) +
           (pitch % kPageBytes == 0 ? kCrowdedRunCycles : kRunCycles) /
               static_cast<double>(s.boxAt(s.depth())[k]);
  }

  /// Tables pay only in large blocks, with a wide tile.
  void seed(Plan &plan, const RegisterGrid &grid) const override {
    plan[innermostSetting(grid.columnAxis)] =
        kFewestSums * grid.unit[grid.columnAxis];
    plan[Setting::PackC] =
        code(grid.columnAxis == Axis::N ? Packing::None : Packing::Block);
    for (Axis axis : kTileAxes)
      plan[blockSetting(axis)] = kMostTableRows;
  }
};

} // namespace

const KernelFamily &signTablesFamily() {
  static const SignTables family;
  return family;
}

} // namespace deeptile
