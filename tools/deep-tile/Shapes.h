//===- Shapes.h - A function at the sizes that it is run on -----*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_SHAPES_H
#define DEEPTILE_TOOLS_DEEP_TILE_SHAPES_H

#include "tools/jit/Module.h"

namespace deeptile::tool {

struct Specialized {
  /// The entry point alone, with its calls inlined and static argument types.
  jit::Module module;
  /// The multiplications and additions of its contractions in one call, unless
  /// their number depends on the data.
  std::optional<double> operations;
};

/// Follows the sizes of `arguments` through the function. Fails if they
/// disagree at some op, which generated code would not notice, or if the
/// results would not fit in memory.
Specialized specialize(const jit::Module &module,
                       const jit::Signature &signature,
                       llvm::ArrayRef<jit::Buffer> arguments);

/// Drops the functions that only other entry points need.
void keepOnly(jit::Module &module, llvm::StringRef entry);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_SHAPES_H
