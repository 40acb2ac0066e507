//===- CNames.h - What a C function may be called ---------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_CNAMES_H
#define DEEPTILE_TOOLS_DEEP_TILE_CNAMES_H

#include "llvm/ADT/StringRef.h"

namespace deeptile::tool {

/// Fails unless C and C++ programs can declare and link a function of their
/// own called `name`.
void requireFreeCName(llvm::StringRef name);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_CNAMES_H
