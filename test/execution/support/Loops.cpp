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
    bool isPair = spec.consume_front("(");
    maps.back().push_back(spec.take_front(isPair ? 2 : 1).str());
    spec = spec.drop_front(isPair ? 3 : 1);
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
    if (index != "0")
      strides[order.find(index.back())] += stride;
    if (index.size() == 2)
      strides[order.find(index[0])] += stride * extentOf(index[1]);
  }
  return strides;
}

void Loops::run(Body &body) const {
  jit::Shape extents;
  int64_t terms = 1;
  for (char loop : order) {
    extents.push_back(extentOf(loop));
    terms *= isReduction(loop) ? extents.back() : 1;
  }
  std::vector<jit::Shape> strides(operands.size());
  for (auto [operand, moves] : enumerate(strides))
    moves = stridesOf(operand);

  // Rounding errors have either sign, so they grow with the root of their
  // number. No sum is kept in less than f32.
  const Array &out = operands.back();
  Point point;
  point.sumError = (2 + std::sqrt(terms)) *
                   std::min(out.type.epsilon(), jit::kF32.epsilon());
  point.elements.resize(operands.size());
  auto forEachSum = [&](function_ref<void(Number &)> visit) {
    if (body.isSum() && !out.type.isInteger())
      jit::forEachIndex(out.layout.sizes,
                        [&](jit::Index index) { visit(out.at(index)); });
  };

  forEachSum([&](Number &sum) {
    sum.slack += point.sumError * std::hypot(sum.real, sum.imag);
  });
  jit::forEachIndex(extents, [&](jit::Index index) {
    point.loops.assign(index.begin(), index.end());
    Number *last = nullptr;
    for (auto [array, moves, element] : zip(operands, strides, point.elements))
      element = last = &array.memory->at(std::inner_product(
          index.begin(), index.end(), moves.begin(), array.layout.offset));
    *last = body.evaluate(point);
  });
  forEachSum([&](Number &sum) { roundSum(out.type, sum); });
}

} // namespace deeptile::test
