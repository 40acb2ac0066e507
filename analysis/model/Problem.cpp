//===- Problem.cpp - A contraction, without its IR ------------------------===//

#include "analysis/model/Problem.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace deeptile {

const char *nameOf(Axis axis) {
  constexpr PerAxis<const char *> names = {{"Batch", "M", "N", "K"}};
  return names[axis];
}

bool Element::holds(Element other) const {
  if (kind == other.kind)
    return bits >= other.bits;
  return bits > other.bits && ((kind == Signed && other.kind == Unsigned) ||
                               (kind == Float && other.kind == BFloat));
}

std::string Element::name() const {
  constexpr const char *prefixes[] = {"f", "bf", "i", "u"};
  return prefixes[kind] + std::to_string(bits);
}

int64_t Problem::extent(Axis axis) const {
  double product = 1;
  for (const Dim &dim : dims)
    if (dim.axis == axis)
      product *= static_cast<double>(dim.extent);
  return static_cast<int64_t>(std::min<double>(product, kMaxExtent));
}

int64_t Problem::countDims(Axis axis) const {
  return std::count_if(dims.begin(), dims.end(),
                       [&](const Dim &dim) { return dim.axis == axis; });
}

int Problem::findDim(Axis axis, int64_t ordinal) const {
  int index = 0;
  while (dims[index].axis != axis || --ordinal > 0)
    ++index;
  return index;
}

bool Problem::isDynamic(Axis axis) const {
  return std::any_of(dims.begin(), dims.end(), [&](const Dim &dim) {
    return dim.axis == axis && dim.dynamic;
  });
}

double Problem::multiplyAdds() const {
  double product = 1;
  for (const Dim &dim : dims)
    product *= static_cast<double>(dim.extent);
  return product;
}

Problem Problem::withExtents(const Sizes &extents) const {
  Problem copy = *this;
  copy.otherExtents.clear();
  for (int d = 0; d < rank(); ++d)
    copy.dims[d].extent = extents[d];
  for (Operand operand : kOperands) {
    int64_t before = 1, after = 1;
    for (int d : dimsByStride(operand)) {
      if (dims[d].strides[operand] != before ||
          std::max(before, after) >
              kMaxExtent / std::max(extents[d], dims[d].extent))
        continue;
      copy.dims[d].strides[operand] = after;
      before *= dims[d].extent;
      after *= extents[d];
    }
  }
  return copy;
}

std::vector<int> Problem::dimsByStride(Operand operand) const {
  std::vector<int> order;
  order.reserve(dims.size());
  for (int d = 0; d < rank(); ++d)
    if (indexes(dims[d].axis, operand))
      order.push_back(d);
  auto key = [&](int d) {
    return std::pair(std::abs(dims[d].strides[operand]), -d);
  };
  std::sort(order.begin(), order.end(),
            [&](int x, int y) { return key(x) < key(y); });
  return order;
}

// These name the members by structured bindings, so that a new member fails to
// compile until it is compared.
bool Dim::operator<(const Dim &other) const {
  auto members = [](const Dim &dim) {
    const auto &[axis, extent, dynamic, strides, dynamicStrides] = dim;
    return std::tie(axis, extent, dynamic, strides, dynamicStrides);
  };
  return members(*this) < members(other);
}

static auto membersOf(const Factor &factor) {
  const auto &[value, bytes, operations, constant, between, mayTrap,
               denormals] = factor;
  return std::tie(value.kind, value.bits, bytes, operations, constant, between,
                  mayTrap, denormals);
}

bool Problem::operator<(const Problem &other) const {
  auto members = [](const Problem &problem) {
    const auto &[dims, a, b, sum, bytes, inPlace, filled, epilogue, extents] =
        problem;
    return std::tuple_cat(std::tie(dims, sum.kind, sum.bits, bytes, inPlace,
                                   filled, epilogue, extents),
                          membersOf(a), membersOf(b));
  };
  return members(*this) < members(other);
}

} // namespace deeptile
