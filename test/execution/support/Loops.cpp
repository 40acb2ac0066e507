//===- Loops.cpp - The iteration space of a linalg op ---------------------===//

#include "test/execution/support/Loops.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numeric>

using namespace llvm;

namespace deeptile::test {

std::vector<Indices> parseSpec(StringRef spec) {
  std::vector<Indices> maps(1);
  while (!spec.empty()) {
    if (spec.consume_front(",") || spec.consume_front("->")) {
      maps.emplace_back();
      continue;
    }
    size_t length = spec.consume_front("(")   ? 2
                    : spec.consume_front("[") ? 4
                                              : 1;
    maps.back().push_back(spec.take_front(length).str());
    spec = spec.drop_front(length == 1 ? 1 : length + 1);
  }
  return maps;
}

Loops::Loops(StringRef spec, std::vector<Array> operands, std::string order)
    : maps(parseSpec(spec)), operands(std::move(operands)),
      order(std::move(order)) {
  for (char loop : join(maps.back(), "") + spec.str())
    if (isAlpha(loop) && !is_contained(this->order, loop))
      this->order += loop;
}

int64_t Loops::extentOf(char loop) const {
  for (auto [map, operand] : zip_equal(maps, operands))
    for (auto [index, extent] : zip_equal(map, operand.extents))
      if (index == std::string{loop})
        return extent.size;
  reportFatalUsageError("no operand gives the extent of " + Twine(loop));
}

bool Loops::isReduction(char loop) const {
  return !is_contained(join(maps.back(), ""), loop);
}

std::string Loops::mapsText() const {
  std::vector<std::string> texts;
  for (Indices map : maps) {
    for (std::string &index : map)
      if (index.size() == 2)
        index =
            formatv("{0} * {1} + {2}", index[0], extentOf(index[1]), index[1]);
      else if (index.size() == 4)
        index = formatv("{0} * {1} + {2} * {3}", index[0], index[1], index[2],
                        index[3]);
    texts.push_back(formatv("affine_map<({0}) -> ({1})>", iterator_range(order),
                            iterator_range(map)));
  }
  return "indexing_maps = [" + join(texts, ", ") + "]";
}

std::string Loops::iteratorsText() const {
  std::vector<std::string> kinds;
  for (char loop : order)
    kinds.emplace_back(isReduction(loop) ? "\"reduction\"" : "\"parallel\"");
  return "iterator_types = [" + join(kinds, ", ") + "]";
}

jit::Shape Loops::stridesOf(size_t operand) const {
  jit::Shape strides(order.size());
  for (auto [index, stride] :
       zip_equal(maps[operand], operands[operand].layout.strides)) {
    if (index.size() == 4)
      for (size_t loop : {0, 2})
        strides[order.find(index[loop])] += stride * (index[loop + 1] - '0');
    else if (index != "0")
      strides[order.find(index.back())] += stride;
    if (index.size() == 2)
      strides[order.find(index[0])] += stride * extentOf(index[1]);
  }
  return strides;
}

void Loops::run(Body &body, size_t result, Errors errors) const {
  jit::Shape extents;
  int64_t terms = 1;
  for (char loop : order) {
    extents.push_back(extentOf(loop));
    terms *= isReduction(loop) ? extents.back() : 1;
  }
  std::vector<jit::Shape> strides(operands.size());
  for (auto [operand, moves] : enumerate(strides))
    moves = stridesOf(operand);

  // Errors that cancel grow with the root of their number.
  const Array &out = operands[result];
  Type wide = out.type.widened();
  Point point;
  auto count = static_cast<double>(terms);
  point.sumError = (2 + (errors == Errors::Cancel ? std::sqrt(count) : count)) *
                   wide.epsilon();
  if (errors == Errors::Worst && !out.type.isInteger()) {
    point.termError = 2 * wide.smallestNormal();
    point.roundsProducts = out.type.bits == 16;
  }
  point.elements.resize(operands.size());
  auto forEachSum = [&](function_ref<void(Number &)> visit) {
    if (body.isSum() && !out.type.isInteger())
      jit::forEachIndex(out.layout.sizes,
                        [&](jit::Index index) { visit(out.at(index)); });
  };

  forEachSum([&](Number &sum) {
    sum.slack += std::exchange(sum.fusedSlack, 0);
    if (double size = std::hypot(sum.real, sum.imag); std::isfinite(size))
      sum.slack += point.sumError * (size + wide.smallestNormal());
  });
  jit::forEachIndex(extents, [&](jit::Index index) {
    point.loops.assign(index.begin(), index.end());
    auto elementOf = [&](size_t operand) -> Number & {
      const Array &array = operands[operand];
      return array.memory->at(std::inner_product(index.begin(), index.end(),
                                                 strides[operand].begin(),
                                                 array.layout.offset));
    };
    for (auto [operand, element] : enumerate(point.elements))
      element = &elementOf(operand);
    elementOf(result) = body.evaluate(point);
  });
  forEachSum([&](Number &sum) {
    // The slack bounds the terms' magnitudes, and so every partial sum.
    bool mayOverflow = !(sum.slack / point.sumError < wide.largest());
    sum = mayOverflow ? kUnknown
                      : rounded(out.type, sum.real, sum.slack, sum.imag);
  });
}

} // namespace deeptile::test
