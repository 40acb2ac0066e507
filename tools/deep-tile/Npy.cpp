//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// A file is a magic string, a version, the length of a header, the header, and
// the elements. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (64, 128), }
//
//===----------------------------------------------------------------------===//

#include "tools/deep-tile/Npy.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace deeptile::jit;

namespace deeptile::tool {

static constexpr StringLiteral kMagic = "\x93NUMPY";
/// NumPy's own limit.
static constexpr size_t kMaxRank = 64;

namespace {
struct Header {
  StringRef descr;
  bool fortranOrder = false;
  Shape shape;
};

/// Each method consumes what it names, and returns whether it was there.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  bool dictionary(Header &header) {
    StringSet<> seen;
    auto entry = [&] {
      StringRef key;
      return string(key) && token(":") && seen.insert(key).second &&
             value(key, header);
    };
    return token("{") && list("}", entry) && seen.size() == 3 &&
           rest.trim().empty();
  }

private:
  bool token(StringRef text) {
    rest = rest.ltrim();
    return rest.consume_front(text);
  }
  bool string(StringRef &text) {
    for (StringRef quote : {"'", "\""})
      if (token(quote)) {
        std::tie(text, rest) = rest.split(quote);
        return true;
      }
    return false;
  }
  bool list(StringRef close, function_ref<bool()> item) {
    while (!token(close)) {
      if (!item())
        return false;
      if (!token(","))
        return token(close);
    }
    return true;
  }
  bool size(Shape &shape) {
    rest = rest.ltrim();
    if (rest.consumeInteger(10, shape.emplace_back()))
      return false;
    rest.consume_front("L"); // Python 2's long integers.
    return shape.back() >= 0 && shape.size() <= kMaxRank;
  }
  bool value(StringRef key, Header &header) {
    if (key == "descr")
      return string(header.descr);
    if (key == "shape")
      return token("(") && list(")", [&] { return size(header.shape); });
    if (key != "fortran_order")
      return false;
    header.fortranOrder = token("True");
    return header.fortranOrder || token("False");
  }

  StringRef rest;
};
} // namespace

/// NumPy's code for `type`, without the byte order.
static std::string typeCode(ElementType type) {
  if (type == integerType(1))
    return "b1";
  if (type == kBF16)
    return "V2";
  if (type.isComplex())
    return "c" + std::to_string(type.bytes());
  return (type.isInteger() ? "i" : "f") + std::to_string(type.bytes());
}

static Expected<ElementType> parseDescr(StringRef descr) {
  std::string code = descr.ltrim("<>|=").str();
  if (StringRef(code).starts_with("u"))
    code.front() = 'i';
  for (ElementType type :
       {integerType(1), integerType(8), integerType(16), integerType(32),
        integerType(64), kF16, kBF16, kF32, kF64, kComplexF32, kComplexF64})
    if (code == typeCode(type))
      return type;
  std::string shown;
  raw_string_ostream(shown).write_escaped(descr.take_front(32));
  return createStringError("the dtype '" + shown + "' is not supported");
}

/// Reads the header, and leaves the elements in `file`.
static Expected<Header> consumeHeader(StringRef &file) {
  if (!file.consume_front(kMagic))
    return createStringError("it is not a .npy file");
  size_t lengthBytes = file.starts_with("\x01") ? 2 : 4;
  if (file.size() < 2 + lengthBytes)
    return createStringError("it is truncated, in its header");
  if (file.front() < 1 || file.front() > 3)
    return createStringError("its version of the .npy format is not supported");
  size_t length = lengthBytes == 2 ? support::endian::read16le(file.data() + 2)
                                   : support::endian::read32le(file.data() + 2);
  file = file.drop_front(2 + lengthBytes);
  if (file.size() < length)
    return createStringError("it is truncated, in its header");
  Header header;
  if (!HeaderParser(file.take_front(length)).dictionary(header))
    return createStringError(
        "its header is malformed, or describes an array of records");
  file = file.drop_front(length);
  return header;
}

Expected<Buffer> parseNpy(StringRef file) {
  Expected<Header> header = consumeHeader(file);
  if (!header)
    return header.takeError();
  Expected<ElementType> type = parseDescr(header->descr);
  if (!type)
    return type.takeError();
  uint64_t bytes = type->bytes();
  for (int64_t size : header->shape)
    bytes = SaturatingMultiply<uint64_t>(bytes, size);
  if (bytes != file.size())
    return createStringError(
        formatv("it is {0}: {1} takes {2} bytes, and {3} follow the header",
                bytes > file.size() ? "truncated" : "too long",
                formatType(header->shape, *type), bytes, file.size()));

  Layout layout = Layout::contiguous(header->shape);
  if (header->fortranOrder) {
    layout.strides =
        Layout::contiguous({layout.sizes.rbegin(), layout.sizes.rend()})
            .strides;
    std::reverse(layout.strides.begin(), layout.strides.end());
  }
  Expected<Buffer> buffer = Buffer::allocate(*type, layout);
  if (!buffer)
    return buffer;
  char *data = static_cast<char *>(buffer->aligned());
  llvm::copy(file, data);
  if (header->descr.starts_with(">")) {
    size_t part = type->bytes() / (type->isComplex() ? 2 : 1);
    for (size_t at = 0; at < bytes; at += part)
      std::reverse(data + at, data + at + part);
  }
  return buffer;
}

std::string formatNpy(const Buffer &buffer) {
  ElementType type = buffer.type();
  std::string header =
      formatv("{{'descr': '<{0}', 'fortran_order': False, 'shape': ({1}{2}), }",
              typeCode(type), iterator_range(buffer.sizes()),
              buffer.sizes().size() == 1 ? "," : "");
  // The elements start at a multiple of 64, after a newline.
  size_t prefix = kMagic.size() + 4;
  header.resize(alignTo(prefix + header.size() + 1, 64) - prefix, ' ');
  header.back() = '\n';

  std::string file = kMagic.str();
  file += {1, 0, static_cast<char>(header.size()),
           static_cast<char>(header.size() >> 8)};
  file += header;
  file.reserve(file.size() + (buffer.numElements() * type.bytes()));
  forEachIndex(buffer.sizes(), [&](Index index) {
    const void *element = buffer.address(index);
    int64_t extended = 0;
    if (type.isInteger()) {
      extended = buffer.getInteger(index) * (type.bits == 1 ? -1 : 1);
      element = &extended;
    }
    file.append(static_cast<const char *>(element), type.bytes());
  });
  return file;
}

} // namespace deeptile::tool
