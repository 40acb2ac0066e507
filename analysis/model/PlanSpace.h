//===- PlanSpace.h - The plans worth considering ----------------*- C++ -*-===//
//
// The space is searched one choice at a time. A choice is a few settings that
// only make sense together, such as the height and width of the register tile.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PLANSPACE_H
#define DEEPTILE_ANALYSIS_MODEL_PLANSPACE_H

#include "analysis/model/KernelFamily.h"

#include <vector>

namespace deeptile {

enum class Choice : uint8_t {
  Tile,
  TileDims,
  Packing,
  KBlock,
  MBlock,
  NBlock,
  /// Trades a block's depth for its width or height.
  BlockShape,
  Threads,
  BlockOrder,
  Instruction,
  Spread,
  Prefetch,
};
inline constexpr Choice kChoices[] = {
    Choice::Tile,        Choice::TileDims, Choice::Packing,
    Choice::KBlock,      Choice::MBlock,   Choice::NBlock,
    Choice::BlockShape,  Choice::Threads,  Choice::BlockOrder,
    Choice::Instruction, Choice::Spread,   Choice::Prefetch};

class PlanSpace {
public:
  PlanSpace(const Problem &problem, const Target &target, const Pins &pins);

  /// One plan of each kind that no chain of small improvements leads to from
  /// another: each vector axis and tile order, streamed or packed.
  std::vector<Plan> seeds() const;
  /// `plan` with each other way to make `choice`.
  std::vector<Plan> alternatives(const Plan &plan, Choice choice) const;

private:
  /// Applies the pins, and evens out the blocks that are free.
  Plan normalize(Plan plan) const;
  bool isSkinny() const;
  bool maySplitK() const;
  bool waitsForOperands() const;
  Plan startPlan(Axis vectorAxis) const;
  int64_t countSteps(const Plan &plan, const RegisterGrid &grid) const;
  int64_t tileExtent(const Plan &plan, Axis axis) const;
  int64_t threadExtent(const Plan &plan, Axis axis) const;
  std::vector<int64_t> tileHeights(const Plan &plan, const RegisterGrid &grid,
                                   int64_t vectors, bool thorough) const;
  void addTiles(const Plan &from, std::vector<Plan> &plans,
                bool thorough = true) const;
  void addTileDims(const Plan &plan, std::vector<Plan> &plans) const;
  void addPackings(const Plan &plan, std::vector<Plan> &plans) const;
  void addBlocks(Plan plan, Axis axis, std::vector<Plan> &plans) const;
  void addThreads(Plan plan, Axis axis, int64_t budget,
                  std::vector<Plan> &plans) const;

  const Problem &problem;
  const Target &target;
  const Pins &pins;
  std::vector<const Instruction *> instructions;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PLANSPACE_H
