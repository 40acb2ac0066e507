//===- Wording.cpp - How reports spell problems and sizes -----------------===//

#include "tools/deep-tile/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::tool {

const char *nameOf(Operand operand) {
  static constexpr std::array names = {"A", "B", "C"};
  return names[static_cast<size_t>(operand)];
}

std::string nameOfDim(const Problem &problem, int dim) {
  Axis axis = problem.dims[dim].axis;
  if (problem.countDims(axis) == 1)
    return nameOf(axis);
  return nameOf(axis) +
         std::to_string(count_if(ArrayRef(problem.dims).take_front(dim + 1),
                                 [&](const Dim &d) { return d.axis == axis; }));
}

std::string formatExtents(const Problem &problem, bool showDynamic) {
  std::vector<std::string> axes;
  for (Axis axis : kAxes) {
    std::vector<std::string> extents;
    for (const Dim &dim : problem.dims)
      if (dim.axis == axis)
        extents.push_back(
            showDynamic && dim.dynamic ? "?" : std::to_string(dim.extent));
    if (!extents.empty())
      axes.push_back(formatv("{0}={1}", nameOf(axis), join(extents, "x")));
  }
  return join(axes, " ");
}

std::string formatTypes(const Problem &problem) {
  return formatv("{0} x {1} -> {2}", problem.a.value.name(),
                 problem.b.value.name(), problem.sum.name());
}

std::pair<Axis, Axis> axesOf(Operand operand) {
  return {operand == Operand::B ? Axis::K : Axis::M,
          operand == Operand::A ? Axis::K : Axis::N};
}

double extentOf(const Problem &problem, const Sizes &box, Axis axis) {
  double extent = 1;
  for (auto [dim, size] : zip_first(problem.dims, box))
    if (dim.axis == axis)
      extent *= static_cast<double>(std::min(size, dim.extent));
  return extent;
}

std::string formatBox(const Problem &problem, const Sizes &box,
                      Operand operand) {
  auto [rows, columns] = axesOf(operand);
  return formatv("{0:F0} x {1:F0}", extentOf(problem, box, rows),
                 extentOf(problem, box, columns));
}

/// `value` in the largest of `units` that it reaches, each `ratio` times the
/// last.
static std::string formatScaled(double value, double ratio,
                                ArrayRef<const char *> units) {
  for (; value >= ratio && units.size() > 1; units = units.drop_front())
    value /= ratio;
  std::string text;
  raw_string_ostream(text) << format("%.4g %s", value, units.front());
  return text;
}

std::string formatSeconds(double seconds) {
  return formatScaled(seconds * 1e9, 1000, {"ns", "us", "ms", "s"});
}

std::string formatBytes(double bytes) {
  return formatScaled(bytes, 1024, {"B", "KiB", "MiB", "GiB"});
}

std::string formatOccupancy(const Choice &choice, int level) {
  double used = 0;
  for (Operand operand : kOperands)
    used += choice.estimate.workingSets[level][operand];
  auto share = static_cast<double>(
      choice.target.cacheShare(level, choice.plan.totalThreads()));
  return formatBytes(used) + (used > share ? " exceeds " : " of ") +
         formatBytes(share);
}

} // namespace deeptile::tool
