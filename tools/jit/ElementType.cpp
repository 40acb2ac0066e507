//===- ElementType.cpp - What a buffer holds ------------------------------===//

#include "tools/jit/ElementType.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace deeptile::jit {

std::optional<ElementType> ElementType::parse(llvm::StringRef name) {
  for (ElementType type : {kF16, kBF16, kF32, kF64, kComplexF32, kComplexF64})
    if (name == type.str())
      return type;
  if (name == "index")
    return integerType(64);
  unsigned width = 0;
  if ((name.consume_front("i") || name.consume_front("si") ||
       name.consume_front("ui")) &&
      !name.getAsInteger(10, width) && width >= 1 && width <= 64)
    return integerType(width);
  return std::nullopt;
}

std::string ElementType::str() const {
  std::string width = std::to_string(bits);
  if (isComplex())
    return "complex<f" + width + ">";
  if (kind == Kind::BFloat)
    return "bf" + width;
  return (isInteger() ? "i" : "f") + width;
}

int64_t ElementType::bytes() const {
  auto part =
      static_cast<int64_t>(llvm::PowerOf2Ceil(llvm::divideCeil(bits, 8)));
  return isComplex() ? 2 * part : part;
}

double ElementType::epsilon() const {
  if (isInteger())
    return 0;
  if (bits == 16)
    return std::ldexp(1.0, kind == Kind::BFloat ? -7 : -10);
  return std::ldexp(1.0, bits == 32 ? -23 : -52);
}

} // namespace deeptile::jit
