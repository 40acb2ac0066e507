//===- Signature.h - What a function takes and returns ----------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_JIT_SIGNATURE_H
#define DEEPTILE_TOOLS_JIT_SIGNATURE_H

#include "tools/jit/Buffer.h"

namespace mlir::func {
class FuncOp;
} // namespace mlir::func

namespace deeptile::jit {

/// Stands for a size, stride or offset that is known only at run time.
inline constexpr int64_t kDynamic = INT64_MIN;

/// An argument or a result of a function.
struct Parameter {
  enum class Kind : uint8_t { Scalar, Tensor, MemRef };

  Kind kind = Kind::Tensor;
  ElementType type;
  /// Any entry may be kDynamic.
  Layout layout;
  /// Whether the type asks for row-major elements with no gaps.
  bool contiguous = true;
  /// Whether the function may change this argument.
  bool writable = false;

  /// Says why `buffer` can't be passed here, if it can't.
  llvm::Error accepts(const Buffer &buffer) const;
};

struct Signature {
  std::string name;
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;
};

/// Fails on a type that no Buffer can hold, but sets the name even then.
llvm::Error readSignature(mlir::func::FuncOp function, Signature &signature);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_SIGNATURE_H
