//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//
//
// NumPy has no bf16; it is stored as two-byte void, as the ml_dtypes package
// does. i1 is bool, and other odd widths take the next wider integer.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_NPY_H
#define DEEPTILE_TOOLS_DEEP_TILE_NPY_H

#include "tools/jit/Buffer.h"

namespace deeptile::tool {

/// Reads any version of the format, in either byte order. An array in Fortran
/// order comes back with strides that say so.
llvm::Expected<jit::Buffer> parseNpy(llvm::StringRef file);

/// The bytes of a file in C order, little-endian.
std::string formatNpy(const jit::Buffer &buffer);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_NPY_H
