//===- Text.h - A look at MLIR text before the parser's ---------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_JIT_TEXT_H
#define DEEPTILE_TOOLS_JIT_TEXT_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace deeptile::jit {

/// Lists the long string literals of `text`, without their quotes. Fails if
/// brackets nest more deeply than MLIR's parser can follow.
llvm::Expected<std::vector<llvm::StringRef>> scanText(llvm::StringRef text);

/// Parses `source`, but decodes the constants among `literals` piece by piece.
/// MLIR's parser would hold all the digits and two copies of the bytes at once.
/// Returns null, and reports nothing, if the parser must be asked after all.
mlir::OwningOpRef<mlir::ModuleOp>
parseInPieces(const llvm::MemoryBuffer &source,
              llvm::ArrayRef<llvm::StringRef> literals,
              mlir::MLIRContext *context);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_TEXT_H
