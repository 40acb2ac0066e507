//===- Seeds.cpp - The plans that a search starts from --------------------===//

#include "analysis/model/PlanSpace.h"

#include <algorithm>

namespace deeptile {

namespace {
/// A kind of plan, in terms of the outer and the inner tile axis.
struct Seed {
  Packing outer, inner, sums;
  int64_t outerBlock, innerBlock, kBlock;
  /// Spreads the loop over K.
  bool streams = false;
  bool prefetches = false;
};
} // namespace

static std::vector<Seed> listSeeds(bool streams, bool transposes, bool waits) {
  constexpr Packing none = Packing::None, block = Packing::Block,
                    panel = Packing::Panel;
  std::vector<Seed> seeds = {
      {none, block, none, kMaxExtent, 64, 1024},
      {none, block, none, kMaxExtent, 256, 256},
      {block, block, none, 1024, 48, 1024},
      {panel, block, none, kMaxExtent, 1024, 512},
      {none, none, none, kMaxExtent, kMaxExtent, kMaxExtent}};
  if (streams)
    seeds.push_back({block, none, block, 16, 8192, 8, /*streams=*/true});
  // A large factor of few uses goes from L2 through L1, a panel at a time.
  if (waits)
    seeds.push_back({panel, block, none, 96, kMaxExtent, 160, /*streams=*/false,
                     /*prefetches=*/true});
  // Operands that may have to be transposed go through small blocks.
  if (transposes)
    for (auto [outer, sums] : {std::pair(block, none), {none, block}})
      seeds.push_back({outer, block, sums, 256, 256, 256, /*streams=*/false,
                       /*prefetches=*/true});
  return seeds;
}

/// A plan with vectors along `vectorAxis`, and a modest tile.
Plan PlanSpace::startPlan(Axis vectorAxis) const {
  Plan plan = {};
  plan.fill(1);
  plan[Setting::InstructionId] =
      (*std::find_if(
           instructions.begin(), instructions.end(),
           [](const auto *row) { return !familyOf(*row).packsFactors; }))
          ->id;
  plan[Setting::VectorAxis] = code(vectorAxis);
  // The kernel's vectors should be contiguous in what it touches most often.
  for (Axis axis : kTileAxes) {
    std::vector<int> order =
        problem.dimsByStride(axis == Axis::K ? Operand::A : Operand::C);
    int dim = *std::find_if(order.begin(), order.end(), [&](int d) {
      return problem.dims[d].axis == axis;
    });
    plan[tileDimSetting(axis)] =
        std::count_if(problem.dims.begin(), problem.dims.begin() + dim + 1,
                      [&](const Dim &d) { return d.axis == axis; });
  }
  plan = normalize(plan);
  RegisterGrid grid(plan.instruction(), target, plan.axis(Setting::VectorAxis));
  plan[innermostSetting(grid.rowAxis)] = 4 * grid.unit[grid.rowAxis];
  plan[innermostSetting(grid.columnAxis)] = 2 * grid.unit[grid.columnAxis];
  return plan;
}

std::vector<Plan> PlanSpace::seeds() const {
  std::vector<Plan> plans;
  for (Axis vectorAxis : {Axis::N, Axis::M, Axis::K}) {
    Plan plan = startPlan(vectorAxis);
    bool transposes = vectorAxis != Axis::K &&
                      problem.rank() - problem.countDims(Axis::Batch) > 3;
    for (Axis outer : {Axis::M, Axis::N}) {
      Axis inner = across(outer);
      plan[Setting::OuterTileAxis] = code(outer);

      for (const Seed &seed :
           listSeeds(vectorAxis == inner && isSkinny(), transposes,
                     vectorAxis == outer && waitsForOperands())) {
        plan[packSetting(factorOf(outer))] = code(seed.outer);
        plan[packSetting(factorOf(inner))] = code(seed.inner);
        plan[Setting::PackC] = code(seed.sums);
        plan[blockSetting(outer)] = seed.outerBlock;
        plan[blockSetting(inner)] = seed.innerBlock;
        plan[Setting::KBlock] = seed.kBlock;
        // The larger packed block goes outside, so that it is packed only once.
        bool outerIsLarger =
            seed.outer == Packing::Block && seed.outerBlock > seed.innerBlock;
        plan[Setting::OuterBlockAxis] = code(outerIsLarger ? outer : inner);
        plan[Setting::SpreadLoop] = seed.streams ? code(Axis::K) + 1 : 1;
        for (Operand operand : kOperands)
          plan[prefetchSetting(operand)] = seed.prefetches ? 2 : 1;
        for (Operand factor : kFactors)
          if (problem.factor(factor).constant)
            plan[packSetting(factor)] = code(Packing::Constant);
        Plan normal = normalize(plan);
        if (std::find(plans.begin(), plans.end(), normal) == plans.end())
          plans.push_back(normal);
      }
    }
    if (const Instruction &fastest = *instructions.front();
        familyOf(fastest).packsFactors && vectorAxis != Axis::K) {
      plan[Setting::InstructionId] = fastest.id;
      familyOf(plan).seed(plan, RegisterGrid(fastest, target, vectorAxis));
      plans.push_back(normalize(plan));
    }
  }
  return plans;
}

} // namespace deeptile
