//===- Outputs.h - What a call leaves behind --------------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_OUTPUTS_H
#define DEEPTILE_TOOLS_DEEP_TILE_OUTPUTS_H

#include "tools/jit/Kernel.h"

namespace deeptile::tool {

struct Output {
  /// "result 0" or "argument 2".
  std::string name;
  jit::Buffer buffer;
};

/// A function's outputs are its results, then the memrefs that it may write.
size_t countOutputs(const jit::Signature &signature);

/// Calls `kernel` once, on copies of the arguments that it may write.
std::vector<Output> evaluate(const jit::Kernel &kernel,
                             std::vector<jit::Buffer> arguments,
                             llvm::ArrayRef<jit::Shape> resultSizes = {});

/// Copies those of `arguments` that a call may write.
std::vector<jit::Buffer> copyWritable(const jit::Signature &signature,
                                      std::vector<jit::Buffer> arguments);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_OUTPUTS_H
