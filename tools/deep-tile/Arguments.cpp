//===- Arguments.cpp - The data that a function is run on -----------------===//

#include "tools/deep-tile/Arguments.h"

#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Files.h"
#include "tools/deep-tile/Npy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace deeptile::jit;

namespace deeptile::tool {

void requireMemory(double bytes) {
  if (bytes > static_cast<double>(physicalMemory()))
    fail(formatv("the arguments and results take {0:F0} MiB, too large "
                 "for this machine's {1} MiB of memory",
                 bytes / (1 << 20), physicalMemory() >> 20));
}

/// Memory for `sizes`, with whatever strides and offset the type has fixed.
static Expected<Buffer> allocateFor(const Parameter &parameter,
                                    ElementType type, const Shape &sizes) {
  Layout layout = Layout::contiguous(sizes);
  if (!parameter.contiguous && sizes.size() == parameter.layout.sizes.size()) {
    layout.strides = parameter.layout.strides;
    // Dynamic strides step over all that the static ones span.
    uint64_t span = 1;
    auto extend = [&](size_t dim) {
      uint64_t reach = SaturatingMultiply<uint64_t>(
          std::max<int64_t>(sizes[dim] - 1, 0), std::abs(layout.strides[dim]));
      span = std::min<uint64_t>(SaturatingAdd(span, reach), INT64_MAX);
      if (layout.strides[dim] < 0)
        layout.offset = static_cast<int64_t>(span) - 1;
    };
    for (size_t dim = 0; dim < sizes.size(); ++dim)
      if (layout.strides[dim] != kDynamic)
        extend(dim);
    for (size_t dim = sizes.size(); dim-- > 0;)
      if (layout.strides[dim] == kDynamic) {
        layout.strides[dim] = static_cast<int64_t>(span);
        extend(dim);
      }
  }
  if (Error error = parameter.accepts(Buffer(type, nullptr, layout)))
    return error;
  return Buffer::allocate(type, layout);
}

/// Integers have no sign of their own, so either reading may fit.
static Error storeInteger(const Buffer &buffer, Index index, int64_t value) {
  unsigned bits = buffer.type().bits;
  if (!isIntN(bits, value) && !isUIntN(bits, value))
    return createStringError(
        formatv("{0} does not fit in {1}", value, buffer.type().str()));
  buffer.setInteger(index, value);
  return Error::success();
}

static Expected<Buffer> fromFile(const Parameter &parameter, StringRef path) {
  Expected<Buffer> stored = parseNpy(readFile(path)->getBuffer());
  if (!stored)
    return stored;
  ElementType type = stored->type();
  bool narrows = parameter.type.isInteger() && type.isInteger() &&
                 parameter.type.bytes() == type.bytes() &&
                 parameter.type.bits < type.bits;
  Expected<Buffer> buffer =
      allocateFor(parameter, narrows ? parameter.type : type, stored->sizes());
  if (!buffer)
    return buffer;
  if (!narrows) {
    buffer->copyFrom(*stored);
    return buffer;
  }
  std::string problem;
  forEachIndex(stored->sizes(), [&](Index index) {
    if (problem.empty())
      problem =
          toString(storeInteger(*buffer, index, stored->getInteger(index)));
  });
  if (!problem.empty())
    return createStringError(problem);
  return buffer;
}

static Expected<Buffer> fromNumber(ElementType type, StringRef text) {
  Buffer scalar = cantFail(Buffer::allocate(type, Index()));
  int64_t integer = 0;
  double number = 0;
  if (type.isInteger() ? !to_integer(text, integer, 10)
                       : !to_float(text, number))
    return createStringError("it is not a value of type " + type.str());
  if (!type.isInteger())
    scalar.setNumber({}, number);
  else if (Error error = storeInteger(scalar, {}, integer))
    return error;
  return scalar;
}

/// The sizes of a random argument, or nothing if `text` is no shape.
static std::optional<Shape> parseShape(const Parameter &parameter,
                                       StringRef text) {
  if (text == "random")
    return parameter.layout.sizes;
  Shape sizes;
  for (StringRef size : split(text, 'x'))
    if (!to_integer(size, sizes.emplace_back(), 10))
      return std::nullopt;
  return sizes;
}

static Expected<Buffer> fromSeed(const Parameter &parameter, StringRef text,
                                 uint64_t seed) {
  std::optional<Shape> sizes = parseShape(parameter, text);
  if (!sizes)
    return createStringError("it is not a shape such as 64x128");
  if (is_contained(*sizes, kDynamic))
    return createStringError(formatType(*sizes, parameter.type) +
                             " is dynamic; give its shape, as in --input "
                             "64x128, or a .npy file");
  Expected<Buffer> buffer = allocateFor(parameter, parameter.type, *sizes);
  if (buffer)
    buffer->fillRandom(seed);
  return buffer;
}

static Expected<Buffer> makeArgument(const Parameter &parameter, StringRef text,
                                     uint64_t seed) {
  double number = 0;
  if (parameter.layout.sizes.empty() && to_float(text, number))
    return fromNumber(parameter.type, text);
  if (text == "random" ||
      text.find_first_not_of("0123456789x") == StringRef::npos)
    return fromSeed(parameter, text, seed);
  return fromFile(parameter, text);
}

std::vector<Buffer> makeArguments(const Signature &signature,
                                  const Inputs &inputs) {
  std::vector<std::string> descriptions = inputs.descriptions;
  size_t count = signature.arguments.size();
  if (descriptions.size() > count)
    fail(formatv("@{0} takes {1} arguments, but --input is given {2} times",
                 signature.name, count, descriptions.size()));
  descriptions.resize(count, "random");
  double bytes = 0;
  for (auto [parameter, text] : zip_equal(signature.arguments, descriptions)) {
    uint64_t stored = 0;
    std::optional<Shape> sizes = parseShape(parameter, text);
    if (sizes && !parameter.layout.sizes.empty() &&
        !is_contained(*sizes, kDynamic))
      bytes += product_of(*sizes, static_cast<double>(parameter.type.bytes()));
    else if (!sys::fs::file_size(text, stored))
      bytes += static_cast<double>(stored);
  }
  requireMemory(bytes);
  std::vector<Buffer> arguments;
  for (auto [index, text] : enumerate(descriptions))
    arguments.push_back(
        orFail(makeArgument(signature.arguments[index], text,
                            (inputs.seed * count) + index),
               "argument " + Twine(index) + " (" + text + "): "));
  return arguments;
}

} // namespace deeptile::tool
