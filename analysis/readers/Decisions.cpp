//===- Decisions.cpp - The plans for all contractions in some IR ----------===//

#include "analysis/readers/Decisions.h"

#include "analysis/model/Planner.h"
#include "analysis/model/Schedule.h"
#include "analysis/readers/Constants.h"
#include "analysis/readers/PinReader.h"

#include "llvm/Support/Debug.h"
#include "llvm/Support/FormatVariadic.h"

#define DEBUG_TYPE "deep-tile-planner"

using namespace mlir;

namespace deeptile {

/// Pinned blocks along a dynamic axis are allocated whole, whatever its extent.
static constexpr double kMaxDynamicScratchBytes = 1 << 30;

/// Says why a plan wins, by the price and the bound of the next best ones.
[[maybe_unused]] static void
printRivals(Operation *op, const PlannedVariant &variant, const Pins &pins) {
  llvm::dbgs() << op->getLoc() << ", " << variant.describe() << ":\n";
  for (const Plan &plan : rankPlans(variant.problem, variant.target, pins, 5)) {
    Estimate cost = estimate(variant.problem, variant.target, plan);
    llvm::dbgs() << llvm::formatv("  {0:F0} cycles, bound by {1}: {2}\n",
                                  cost.cycles, nameOf(cost.bound),
                                  plan.spell());
  }
}

/// The layers of a model are mostly alike, so each kind is planned once. The
/// key has the op's target, and the threads that it may use of it.
using KnownPlans =
    std::map<std::tuple<const Target *, int64_t, Pins, Problem>, Plan>;

static LogicalResult plan(Decision &decision, const Contraction &match,
                          const Target &target, ConstantUses &constants,
                          KnownPlans &known) {
  FailureOr<Pins> pins = readPins(decision.op, match.problem, target);
  if (failed(pins))
    return failure();
  decision.pins = *pins;
  bool nested = isInsideParallelLoop(decision.op);
  std::vector<Variant> variants =
      listVariants(constants.describe(match, match.problem));
  if (!match.smallScalars.empty()) {
    variants.insert(
        variants.begin(),
        listVariants(constants.describe(match, match.wideProblem)).back());
    variants[0].largeScalars = true;
  }
  // The general variant goes first, as it chooses the constants' layout.
  for (const Variant &variant : llvm::reverse(variants)) {
    PlannedVariant planned{variant, target, {}};
    planned.target.threads = variant.serial || nested ? 1 : target.threads;
    planned.pinsThreads = llvm::any_of(kAxes, [&](Axis axis) {
      return decision.pins[threadsSetting(axis)].has_value();
    });
    Pins fixed = decision.pins;
    if (variant.largeScalars)
      fixed[Setting::InstructionId].reset();
    constants.constrain(match, planned.problem, fixed);
    auto [entry, isNew] = known.try_emplace(
        {&target, planned.target.threads, fixed, planned.problem});
    if (isNew) {
      LLVM_DEBUG(printRivals(decision.op, planned, fixed));
      entry->second =
          Schedule(planned.problem, planned.target,
                   choosePlan(planned.problem, planned.target, fixed))
              .plan;
    }
    planned.plan = entry->second;
    constants.record(match, planned);
    if (!planned.problem.otherExtents.empty() &&
        estimate(planned.problem, planned.target, planned.plan).blockBytes >
            kMaxDynamicScratchBytes)
      return emitError(decision.op.getLoc())
             << "'MBlock', 'NBlock' and 'KBlock' ask for more than 1 GiB of "
                "scratch memory along dynamic dimensions";
    // A wider class on the same axes may have the same plan.
    if (decision.variants.empty() || variant.largeScalars ||
        decision.variants[0].axes != variant.axes ||
        decision.variants[0].plan != planned.plan)
      decision.variants.insert(decision.variants.begin(), planned);
  }
  return success();
}

FailureOr<std::vector<Decision>> decide(Operation *root,
                                        const TargetOptions &options) {
  std::vector<Decision> decisions;
  root->walk([&](linalg::LinalgOp op) {
    if (isInsideNest(op))
      return;
    Decision decision;
    decision.op = op;
    if (llvm::Expected<Contraction> match = matchContraction(op))
      decision.match = std::move(*match);
    else
      decision.reason = toString(match.takeError());
    if (decision.match ||
        (op.getNumReductionLoops() > 0 && op.getNumDpsInputs() > 1))
      decisions.push_back(std::move(decision));
  });

  ConstantUses constants(root, decisions);
  KnownPlans known;
  TargetCache targets(options);
  if (!targets.lookup(decisions.empty() ? root : decisions[0].op))
    return failure();
  for (Decision &decision : decisions) {
    const Target *target = targets.lookup(decision.op);
    if (!target || (decision.match && failed(plan(decision, *decision.match,
                                                  *target, constants, known))))
      return failure();
  }
  return decisions;
}

} // namespace deeptile
