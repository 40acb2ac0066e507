//===- Planner.h - Picks the cheapest plan ----------------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PLANNER_H
#define DEEPTILE_ANALYSIS_MODEL_PLANNER_H

#include "analysis/model/Cost.h"
#include "analysis/model/Plan.h"

#include <vector>

namespace deeptile {

/// Up to `count` good plans that honour `pins`, cheapest first; at least one.
/// The pins must have passed checkPins(), and no extent may be 0.
std::vector<Plan> rankPlans(const Problem &problem, const Target &target,
                            const Pins &pins, size_t count);

inline Plan choosePlan(const Problem &problem, const Target &target,
                       const Pins &pins = {}) {
  return rankPlans(problem, target, pins, 1).front();
}

/// The plans that differ from `plan` in one choice and honour `pins`.
std::vector<Plan> neighbours(const Problem &problem, const Target &target,
                             const Pins &pins, const Plan &plan);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PLANNER_H
