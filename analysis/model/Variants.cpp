//===- Variants.cpp - Plans to choose from at run time --------------------===//

#include "analysis/model/Variants.h"

#include <algorithm>
#include <cmath>

namespace deeptile {

/// Multiply-adds that one core does in about the time of waking threads twice.
static constexpr int64_t kSmallWork = int64_t{1} << 17;
/// Multiply-adds that keep a few dozen threads busy.
static constexpr double kLargeWork = 1 << 26;
/// Up to this many rows, reading the other factor takes about as long as the
/// arithmetic, and packing it would take as long again.
static constexpr int64_t kFewRows = 12;

/// Up to this many, rounding the rows up to whole vectors wastes much, and up
/// to this many, packing the other factor still takes a few percent of the
/// time.
static constexpr int64_t kRaggedRows = 56, kSomeRows = 160;

/// Extents with which each axis comes to about `typical`, if it is dynamic. A
/// batch grows by enough for twice `batchWork` multiply-adds.
static Sizes guessExtents(const Problem &problem,
                          const PerAxis<int64_t> &typical, double batchWork) {
  Sizes extents = {};
  double work = 1;
  for (Axis axis : {Axis::M, Axis::N, Axis::K, Axis::Batch}) {
    double missing = static_cast<double>(typical[axis]), count = 0;
    // A batch of small products is a long one, or else it hardly matters.
    if (axis == Axis::Batch)
      missing += 2 * std::round(batchWork / work);
    for (const Dim &dim : problem.dims)
      if (dim.axis == axis && dim.dynamic)
        ++count;
      else if (dim.axis == axis)
        missing /= static_cast<double>(dim.extent);
    for (int d = 0; d < problem.rank(); ++d) {
      const Dim &dim = problem.dims[d];
      if (dim.axis != axis)
        continue;
      extents[d] =
          dim.dynamic
              ? std::max<int64_t>(std::llround(std::pow(missing, 1 / count)), 2)
              : dim.extent;
      work *= static_cast<double>(extents[d]);
    }
  }
  return extents;
}

/// The product of the static extents on `axes`, if any extent there is dynamic.
static std::optional<double> staticPart(const Problem &problem,
                                        const std::vector<Axis> &axes) {
  double product = 1;
  bool dynamic = false;
  for (const Dim &dim : problem.dims) {
    if (std::find(axes.begin(), axes.end(), dim.axis) == axes.end())
      continue;
    dynamic |= dim.dynamic;
    product *= dim.dynamic ? 1 : static_cast<double>(dim.extent);
  }
  return dynamic ? std::optional(product) : std::nullopt;
}

std::string Variant::describe() const {
  if (largeScalars)
    return "if a zero point is large";
  std::string text;
  for (Axis axis : axes)
    text += (text.empty() ? "if " : " * ") + std::string(nameOf(axis));
  return axes.empty() ? "otherwise" : text + " <= " + std::to_string(limit);
}

std::vector<Variant> listVariants(const Problem &problem) {
  std::vector<Axis> all(std::begin(kAxes), std::end(kAxes));
  if (!staticPart(problem, all))
    return {{{}, 0, problem}};

  std::vector<Variant> variants;
  auto add = [&](const std::vector<Axis> &axes, int64_t limit,
                 const std::vector<PerAxis<int64_t>> &samples) {
    std::optional<double> fixed = staticPart(problem, axes);
    if (!axes.empty() && (!fixed || 2 * *fixed > static_cast<double>(limit)))
      return;
    bool serial = axes == all;
    double work = serial ? 0 : kLargeWork;
    Problem typical =
        problem.withExtents(guessExtents(problem, samples[0], work));
    for (size_t i = 1; i < samples.size(); ++i)
      typical.otherExtents.push_back(
          guessExtents(problem, samples[i], work /= 4));
    variants.push_back({axes, limit, typical, serial});
  };
  // Batch, M, N and K from across each class, the largest first. Powers of two
  // are the worst strides, and primes leave tails whatever the tile.
  add(all, kSmallWork, {{{2, 47, 47, 32}}, {{2, 19, 19, 19}}});
  add({Axis::M}, kFewRows, {{{2, 2, 3072, 3072}}, {{2, 7, 2000, 2000}}});
  add({Axis::N}, kFewRows, {{{2, 3072, 2, 3072}}, {{2, 2000, 7, 2000}}});
  // With one dynamic axis there is little code so far, and a model's weights
  // are often multiplied by a few dozen rows.
  for (Axis axis : {Axis::M, Axis::N}) {
    auto with = [&](int64_t extent) {
      PerAxis<int64_t> typical = {{1, 1, 1, 1}};
      typical[axis] = extent;
      return typical;
    };
    if (staticPart(problem, {Axis::Batch, across(axis), Axis::K}) ||
        problem.factor(factorOf(across(axis))).constant)
      continue;
    // The model is least sure of the first class, so its sizes reach past it.
    add({axis}, kRaggedRows, {with(107), with(83), with(41), with(17)});
    add({axis}, kSomeRows, {with(149), with(128), with(83), with(64)});
  }
  // The products of a batch are seldom large.
  if (problem.extent(Axis::Batch) > 1)
    add({}, 0,
        {{{2, 1024, 1024, 1024}},
         {{2, 256, 256, 256}},
         {{2, 107, 107, 107}},
         {{2, 61, 61, 61}}});
  else
    add({}, 0,
        {{{2, 2048, 2048, 2048}},
         {{2, 1024, 1024, 4096}},
         {{2, 1000, 1000, 1000}},
         {{2, 59, 2048, 1024}},
         {{2, 107, 107, 107}}});
  return variants;
}

} // namespace deeptile
