//===- Buffer.cpp - A typed, strided array --------------------------------===//

#include "tools/jit/Buffer.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

namespace deeptile::jit {

// Narrow values are moved through the low bytes of a 64-bit word.
static_assert(endianness::native == endianness::little);

static constexpr size_t kCacheLineBytes = 64;

static const fltSemantics &semanticsOf(ElementType type) {
  if (type.bits == 16)
    return type == kBF16 ? APFloat::BFloat() : APFloat::IEEEhalf();
  return type.bits == 32 ? APFloat::IEEEsingle() : APFloat::IEEEdouble();
}

template <typename T>
static T load(const void *address, size_t size) {
  T value{};
  std::memcpy(&value, address, size);
  return value;
}

static double loadPart(ElementType type, const void *address) {
  if (type.bits == 64)
    return load<double>(address, 8);
  if (type.bits == 32)
    return load<float>(address, 4);
  return APFloat(semanticsOf(type), APInt(16, load<uint16_t>(address, 2)))
      .convertToDouble();
}

static APFloat roundTo(ElementType type, double value) {
  APFloat rounded(value);
  bool losesInfo = false;
  rounded.convert(semanticsOf(type), APFloat::rmNearestTiesToEven, &losesInfo);
  return rounded;
}

static void storePart(ElementType type, void *address, double value) {
  auto word = bit_cast<uint64_t>(value);
  if (type.bits == 32)
    word = bit_cast<uint32_t>(static_cast<float>(value));
  if (type.bits == 16)
    word = roundTo(type, value).bitcastToAPInt().getZExtValue();
  std::memcpy(address, &word, type.bits / 8);
}

/// The bytes from the start of the memory to the end of the last element, or
/// the largest value if that overflows. Negative strides count down from the
/// offset, and so add nothing.
static uint64_t spanBytes(ElementType type, const Layout &layout) {
  if (is_contained(layout.sizes, 0))
    return 0;
  uint64_t elements = static_cast<uint64_t>(layout.offset) + 1;
  for (auto [size, stride] : zip_equal(layout.sizes, layout.strides))
    elements = SaturatingMultiplyAdd<uint64_t>(
        size - 1, std::max<int64_t>(stride, 0), elements);
  return SaturatingMultiply<uint64_t>(elements, type.bytes());
}

/// Exactly `bytes` from the heap, where the sanitizers see an overrun.
static std::shared_ptr<void> allocateAligned(uint64_t bytes) {
  void *memory = nullptr;
  if (bytes > static_cast<uint64_t>(physicalMemory()) ||
      posix_memalign(&memory, kCacheLineBytes, std::max<size_t>(bytes, 1)) != 0)
    return nullptr;
  std::memset(memory, 0, bytes);
  return {memory, std::free};
}

static std::shared_ptr<void> allocateGuarded(uint64_t bytes, Placement where) {
  if (bytes > static_cast<uint64_t>(INT64_MAX))
    return nullptr;
  auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  size_t usable = alignTo(bytes, page);
  size_t mapped = usable + (2 * page);
  void *pages = mmap(nullptr, mapped, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return nullptr;
  std::shared_ptr<void> owner(pages,
                              [mapped](void *start) { munmap(start, mapped); });
  char *first = static_cast<char *>(pages) + page;
  if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0)
    return nullptr;
  return {owner,
          where == Placement::GuardAfter ? first + usable - bytes : first};
}

int64_t physicalMemory() {
  static const int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return bytes;
}

Layout Layout::contiguous(Shape sizes) {
  Shape strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim > 1; --dim)
    if (MulOverflow(strides[dim - 1], sizes[dim - 1], strides[dim - 2]))
      strides[dim - 2] = INT64_MAX;
  return {std::move(sizes), std::move(strides), 0};
}

Buffer::Buffer(ElementType type, std::shared_ptr<void> aligned, Layout layout)
    : elementType(type), memory(std::move(aligned)),
      elementLayout(std::move(layout)) {}

Expected<Buffer> Buffer::allocate(ElementType type, Layout layout,
                                  Placement where) {
  uint64_t bytes = spanBytes(type, layout);
  std::shared_ptr<void> memory = where == Placement::Aligned
                                     ? allocateAligned(bytes)
                                     : allocateGuarded(bytes, where);
  if (!memory)
    return createStringError(
        formatv("{0} is too large for this machine's {1} MiB of memory",
                formatType(layout.sizes, type), physicalMemory() >> 20));
  return Buffer(type, std::move(memory), std::move(layout));
}

Expected<Buffer> Buffer::allocate(ElementType type, Index sizes,
                                  Placement where) {
  return allocate(type, Layout::contiguous(sizes.vec()), where);
}

Buffer Buffer::view(Layout layout) const {
  return {elementType, memory, std::move(layout)};
}

Expected<Buffer> Buffer::clone(Placement where) const {
  Expected<Buffer> copy = allocate(elementType, elementLayout, where);
  if (copy)
    copy->copyFrom(*this);
  return copy;
}

void Buffer::copyFrom(const Buffer &source) const {
  assert(source.type() == type() && source.sizes() == sizes());
  size_t bytes = elementType.bytes();
  forEachIndex(sizes(), [&](Index index) {
    std::memcpy(address(index), source.address(index), bytes);
  });
}

void Buffer::fillRandom(uint64_t seed) const {
  // The standard fixes this engine's output, but not its distributions'.
  std::mt19937_64 engine(seed);
  auto next = [&] { return static_cast<int64_t>(engine()); };
  auto unit = [&] { return static_cast<double>(next()) * 0x1p-63; };
  forEachIndex(sizes(), [&](Index index) {
    if (elementType.isInteger()) {
      setInteger(index, next());
      return;
    }
    double real = unit();
    setNumber(index, {real, elementType.isComplex() ? unit() : 0});
  });
}

int64_t Buffer::numElements() const {
  return is_contained(sizes(), 0) ? 0 : product_of(sizes());
}

void *Buffer::address(Index index) const {
  assert(index.size() == sizes().size());
  int64_t position = elementLayout.offset;
  for (size_t dim = 0; dim < index.size(); ++dim)
    position += index[dim] * elementLayout.strides[dim];
  return static_cast<char *>(aligned()) + (position * elementType.bytes());
}

int64_t Buffer::getInteger(Index index) const {
  assert(elementType.isInteger());
  return SignExtend64(load<uint64_t>(address(index), elementType.bytes()),
                      elementType.bits);
}

void Buffer::setInteger(Index index, int64_t value) const {
  assert(elementType.isInteger());
  uint64_t word = value & maskTrailingOnes<uint64_t>(elementType.bits);
  std::memcpy(address(index), &word, elementType.bytes());
}

std::complex<double> Buffer::getNumber(Index index) const {
  assert(!elementType.isInteger());
  const char *real = static_cast<char *>(address(index));
  if (!elementType.isComplex())
    return loadPart(elementType, real);
  return {loadPart(elementType, real),
          loadPart(elementType, real + (elementType.bits / 8))};
}

void Buffer::setNumber(Index index, std::complex<double> value) const {
  assert(!elementType.isInteger());
  char *real = static_cast<char *>(address(index));
  storePart(elementType, real, value.real());
  if (elementType.isComplex())
    storePart(elementType, real + (elementType.bits / 8), value.imag());
}

std::string Buffer::format(Index index) const {
  if (elementType.isInteger())
    return std::to_string(elementType.bits == 1 ? -getInteger(index)
                                                : getInteger(index));
  auto spell = [&](double part) {
    SmallString<32> text;
    roundTo(elementType, part).toString(text);
    return std::string(text);
  };
  std::complex<double> value = getNumber(index);
  if (!elementType.isComplex())
    return spell(value.real());
  return "(" + spell(value.real()) + ", " + spell(value.imag()) + ")";
}

void forEachIndex(Index sizes, function_ref<void(Index)> visit) {
  if (is_contained(sizes, 0))
    return;
  Shape index(sizes.size());
  size_t dim = 0;
  do {
    visit(index);
    for (dim = sizes.size(); dim > 0 && ++index[dim - 1] == sizes[dim - 1];)
      index[--dim] = 0;
  } while (dim > 0);
}

std::string formatType(Index sizes, ElementType type) {
  std::string text;
  for (int64_t size : sizes)
    text += (size < 0 ? "?" : std::to_string(size)) + "x";
  return text + type.str();
}

} // namespace deeptile::jit
