//===- LibraryNames.h - Symbols named after a library's ---------*- C++ -*-===//
//
// A program may call its function `tanh`, and in it use math.tanh, which
// becomes a call of libm's. So such a symbol has another name while the program
// is lowered, and gets its own back if that turns out to be safe.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_LOWER_LIBRARYNAMES_H
#define DEEPTILE_PASSES_LOWER_LIBRARYNAMES_H

#include "mlir/IR/BuiltinOps.h"

namespace deeptile {

struct Target;

/// Whether lowering or LLVM gives `name` the meaning that it has in a library.
bool isLibraryName(llvm::StringRef name);

/// Puts `prefix` before each such name that `module` defines.
mlir::LogicalResult prefixLibraryNames(mlir::ModuleOp module,
                                       llvm::StringRef prefix);

/// Undoes --deep-tile-protect-names for the public symbols of a lowered module.
/// Fails on a symbol that can't be exported under any name.
mlir::LogicalResult restoreLibraryNames(mlir::ModuleOp module,
                                        const Target &target);

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_LIBRARYNAMES_H
