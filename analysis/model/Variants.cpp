//===- Variants.cpp - Plans to choose from at run time --------------------===//

#include "analysis/model/Variants.h"

#include "analysis/model/Schedule.h"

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

/// Sets the dynamic extents so that each axis comes to about `typical`.
static Problem withExtents(const Problem &original,
                           const PerAxis<int64_t> &typical) {
  Problem problem = original;
  for (Axis axis : kAxes) {
    double missing = static_cast<double>(typical[axis]), count = 0;
    for (const Dim &dim : problem.dims)
      if (dim.axis == axis && dim.dynamic)
        ++count;
      else if (dim.axis == axis)
        missing /= static_cast<double>(dim.extent);
    for (Dim &dim : problem.dims)
      if (dim.axis == axis && dim.dynamic)
        dim.extent =
            std::max<int64_t>(std::llround(std::pow(missing, 1 / count)), 2);
  }
  // Strides that the old extents gave follow the new ones.
  for (Operand operand : kOperands) {
    int64_t before = 1, after = 1;
    for (int d : dimsByStride(original, operand)) {
      Dim &dim = problem.dims[d];
      if (dim.strides[operand] != before ||
          std::max(before, after) >
              kMaxExtent / std::max(dim.extent, original.dims[d].extent))
        continue;
      dim.strides[operand] = after;
      before *= original.dims[d].extent;
      after *= dim.extent;
    }
  }
  return problem;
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
  std::string text;
  for (Axis axis : axes)
    text += (text.empty() ? "for " : " * ") + std::string(nameOf(axis));
  return axes.empty() ? text : text + " <= " + std::to_string(limit) + ": ";
}

std::vector<Variant> listVariants(const Problem &problem) {
  std::vector<Variant> variants;
  auto add = [&](const std::vector<Axis> &axes, int64_t limit,
                 const PerAxis<int64_t> &typical, bool serial) {
    std::optional<double> fixed = staticPart(problem, axes);
    if (fixed && 2 * *fixed <= static_cast<double>(limit))
      variants.push_back({axes, limit, withExtents(problem, typical), serial});
  };
  // The typical extents are multiples of common tile sizes, so that no
  // plan is chosen for a tail that the real sizes won't have.
  add({Axis::Batch, Axis::M, Axis::N, Axis::K}, kSmallWork, {{2, 24, 24, 24}},
      /*serial=*/true);
  add({Axis::M}, kFewRows, {{2, 4, 3072, 3072}}, /*serial=*/false);
  add({Axis::N}, kFewRows, {{2, 3072, 4, 3072}}, /*serial=*/false);
  PerAxis<int64_t> large = {{2, 384, 1536, 1536}};
  // A batch of small products is a long one, or else it hardly matters.
  large[Axis::Batch] +=
      2 * std::llround(kLargeWork / withExtents(problem, large).multiplyAdds());
  variants.push_back({{}, 0, withExtents(problem, large)});
  return variants;
}

} // namespace deeptile
