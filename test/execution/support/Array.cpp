//===- Array.cpp - A tensor or memref, and what it should hold ------------===//

#include "test/execution/support/Array.h"

#include "tools/jit/Compare.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

Array::Array(Type type, Extents extents, bool isMemRef)
    : type(type), extents(std::move(extents)), isMemRef(isMemRef) {
  jit::Shape sizes;
  for (const Extent &extent : this->extents)
    sizes.push_back(extent.size);
  layout = jit::Layout::contiguous(sizes);
  memory = std::make_shared<std::vector<Number>>(product_of(sizes));
}

std::string Array::typeText() const {
  std::string text = isMemRef ? "memref<" : "tensor<";
  for (const Extent &extent : extents)
    text += (extent.isDynamic() ? "?" : extent.text()) + "x";
  return text + type.name() + layoutText + ">";
}

Number &Array::at(jit::Index index) const {
  int64_t position = layout.offset;
  for (auto [step, stride] : zip_equal(index, layout.strides))
    position += step * stride;
  return memory->at(position);
}

Array Array::copy() const {
  Array result = *this;
  result.memory = std::make_shared<std::vector<Number>>(*memory);
  return result;
}

Array Array::flat() const {
  Array result(type, {static_cast<int64_t>(memory->size())}, isMemRef);
  result.memory = memory;
  return result;
}

jit::Buffer Array::toBuffer(jit::Placement where) const {
  jit::Buffer buffer =
      cantFail(jit::Buffer::allocate(type, layout.sizes, where));
  jit::forEachIndex(layout.sizes, [&](jit::Index index) {
    const Number &number = at(index);
    if (type.isInteger())
      buffer.setInteger(index, number.integer);
    else
      buffer.setNumber(index, {number.real, number.imag});
  });
  return buffer;
}

Error Array::check(const jit::Buffer &actual) const {
  Array expected = copy();
  if (!type.isInteger())
    expected.type = type.isComplex() ? "complex<f64>" : "f64";
  jit::Buffer slack = cantFail(jit::Buffer::allocate(jit::kF64, layout.sizes));
  auto *next = slack.data<double>();
  bool hasFloats = !type.isInteger() && actual.type() == type &&
                   actual.sizes() == layout.sizes;
  std::optional<jit::Shape> otherZero;
  jit::forEachIndex(layout.sizes, [&](jit::Index index) {
    Number &number = expected.at(index);
    *next++ = number.slack;
    if (!hasFloats || type.isComplex())
      return;
    if (number.isUnknown())
      number.real = actual.getNumber(index).real();
    else if (number.real == 0 && number.slack == 0 &&
             std::signbit(number.real) !=
                 std::signbit(actual.getNumber(index).real()))
      otherZero = index.vec();
  });
  if (Error error = jit::compare(actual, expected.toBuffer(), {0, 0, &slack}))
    return error;
  if (otherZero)
    return createStringError(formatv("at [{0}] the zero has the wrong sign",
                                     iterator_range(*otherZero)));
  return Error::success();
}

} // namespace deeptile::test
