//===- Planner.cpp - Picks the cheapest plan ------------------------------===//

#include "analysis/model/Planner.h"

#include "analysis/model/PlanSpace.h"

#include <algorithm>
#include <map>

namespace deeptile {
namespace {

/// A thread's scratch may take this part of the L3 that it can count on, which
/// leaves room for the operands that stream past it and for other programs.
constexpr double kScratchShareOfL3 = 0.25;
/// After one round of choices, only this many of the seeds go on.
constexpr size_t kFinalists = 5;
/// And this many times as many go through its costlier second half.
constexpr size_t kSemifinalsFactor = 3;
constexpr int kRounds = 3;
/// Threads surely pay for a plan that takes this many times as long as waking
/// them.
constexpr double kClearlyParallel = 4;

struct Priced {
  Plan plan;
  double cycles;
  bool operator<(const Priced &other) const {
    return cycles != other.cycles ? cycles < other.cycles : plan < other.plan;
  }
};

class Search {
public:
  Search(const Problem &problem, const Target &target, const Pins &pins)
      : space(problem, target, pins), problem(problem), target(target),
        scratchLimit(
            std::max(kScratchShareOfL3 * static_cast<double>(target.cacheShare(
                                             2, target.caches[2].sharing)),
                     static_cast<double>(target.caches[1].bytes))) {
    for (const Sizes &extents : problem.otherExtents)
      others.push_back(problem.withExtents(extents));
  }

  Priced price(const Plan &plan) const {
    auto [entry, isNew] = prices.try_emplace(plan);
    if (isNew)
      entry->second = weigh(plan);
    return {plan, entry->second};
  }

  /// Makes `choice` as well as it can be made. Returns whether that helped.
  bool improve(Priced &best, Choice choice) const {
    double before = best.cycles;
    // What has no effect is turned off.
    bool isSwitch = choice == Choice::Prefetch || choice == Choice::Spread;
    for (const Plan &plan : space.alternatives(best.plan, choice))
      if (Priced priced = price(plan);
          priced.cycles < best.cycles || (isSwitch && priced < best))
        best = priced;
    return best.cycles < before;
  }

  bool improve(Priced &best) const {
    bool improved = false;
    for (Choice choice : kChoices)
      improved |= improve(best, choice);
    return improved;
  }

  PlanSpace space;

private:
  double weigh(const Plan &plan) const {
    Estimate cost = estimate(problem, target, plan);
    // What the tile loops reuse must stay in cache: one core could overlap
    // reading it from memory, but many can't.
    Axis outer = plan.axis(Setting::OuterTileAxis);
    double excess = std::max({cost.scratchBytes / scratchLimit,
                              cost.workingSets[0][factorOf(outer)] / share(1),
                              cost.workingSets[1][factorOf(across(outer))] /
                                  std::max(share(1), share(2))});
    // A slope and not a wall, so that the search finds its way back under it.
    double cycles = cost.cycles * (excess > 1 ? 100 * excess : 1);
    // By the product, a percent counts the same at every size.
    for (const Problem &other : others)
      cycles *= estimate(other, target, plan).cycles;
    return cycles;
  }

  double share(int level) const {
    return static_cast<double>(target.cacheShare(level, target.threads));
  }

  const Problem &problem;
  const Target &target;
  double scratchLimit;
  std::vector<Problem> others;
  /// Searches from different seeds often meet.
  mutable std::map<Plan, double> prices;
};

/// The best plan that each of up to `count` seeds leads to, cheapest first.
std::vector<Priced> descend(const Search &search, size_t count) {
  std::vector<Priced> found;
  for (const Plan &seed : search.space.seeds())
    found.push_back(search.price(seed));
  auto keepBest = [&](std::initializer_list<Choice> choices, size_t survivors) {
    for (Priced &best : found)
      for (Choice choice : choices)
        search.improve(best, choice);
    std::sort(found.begin(), found.end());
    // Seeds that have come to the same price have most likely met.
    found.erase(std::unique(found.begin(), found.end(),
                            [](const Priced &x, const Priced &y) {
                              return x.cycles == y.cycles;
                            }),
                found.end());
    found.resize(std::min(found.size(), survivors));
  };
  keepBest({Choice::Tile, Choice::Threads, Choice::Packing},
           kSemifinalsFactor * count);
  keepBest({Choice::TileDims, Choice::Packing, Choice::Spread, Choice::KBlock},
           count);
  for (Priced &best : found)
    for (int round = 0; round < kRounds && search.improve(best); ++round) {
    }
  std::sort(found.begin(), found.end());
  return found;
}

} // namespace

std::vector<Plan> rankPlans(const Problem &problem, const Target &target,
                            const Pins &pins, size_t count) {
  size_t finalists = std::max(count, kFinalists);
  Search search(problem, target, pins);
  std::vector<Priced> found = descend(search, finalists);
  // Near the cost of waking threads, the best serial plan may be far from them.
  if (estimate(problem, target, found[0].plan).cycles <
      kClearlyParallel * wakeCycles(target.threads)) {
    Target serial = target;
    serial.threads = 1;
    for (const Priced &priced :
         descend(Search(problem, serial, pins), finalists))
      found.push_back(search.price(priced.plan));
    std::sort(found.begin(), found.end());
  }

  std::vector<Plan> plans;
  for (const Priced &priced : found) {
    const Plan &plan = priced.plan;
    if (plans.size() < count &&
        std::find(plans.begin(), plans.end(), plan) == plans.end())
      plans.push_back(plan);
  }
  return plans;
}

std::vector<Plan> neighbours(const Problem &problem, const Target &target,
                             const Pins &pins, const Plan &plan) {
  PlanSpace space(problem, target, pins);
  std::vector<Plan> plans;
  for (Choice choice : kChoices)
    for (const Plan &other : space.alternatives(plan, choice))
      if (std::find(plans.begin(), plans.end(), other) == plans.end())
        plans.push_back(other);
  return plans;
}

} // namespace deeptile
