//===- Arguments.h - The data that a function is run on ---------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_ARGUMENTS_H
#define DEEPTILE_TOOLS_DEEP_TILE_ARGUMENTS_H

#include "tools/jit/Kernel.h"

namespace deeptile::tool {

struct Inputs {
  /// One for each of the first arguments: a .npy file, a shape, a number for a
  /// scalar, or "random". The rest are random.
  std::vector<std::string> descriptions;
  uint64_t seed = 0;
};

/// Fails if arguments and results of this size don't fit in the machine.
void requireMemory(double bytes);

std::vector<jit::Buffer> makeArguments(const jit::Signature &signature,
                                       const Inputs &inputs);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_ARGUMENTS_H
