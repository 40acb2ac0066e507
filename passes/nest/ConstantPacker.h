//===- ConstantPacker.h - Packing at compile time ---------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_CONSTANTPACKER_H
#define DEEPTILE_PASSES_NEST_CONSTANTPACKER_H

#include "analysis/readers/Contraction.h"
#include "passes/nest/Scratch.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SetVector.h"

#include <map>

namespace deeptile {

/// On a module, promises that no other IR in its context uses its resources.
/// Resources belong to the context and have no count of their users, so only
/// whoever holds the context can know that.
inline constexpr llvm::StringLiteral kOwnsResourcesAttr =
    "deep_tile.owns_resources";

class ConstantPacker {
public:
  /// A flat buffer with the whole of `factor`, which is one of the constants,
  /// in `layout`. Equal requests share one global.
  mlir::Value pack(IndexBuilder &b, const Contraction &match, Operand factor,
                   const Layout &layout);
  /// Erases the globals in `root` that only their packed copies stand for now,
  /// and frees their data if `root` owns it.
  void eraseOriginals(mlir::Operation *root);

private:
  mlir::SymbolTableCollection symbols;
  std::map<std::pair<mlir::Operation *, std::vector<int64_t>>,
           mlir::memref::GlobalOp>
      packed;
  llvm::SetVector<mlir::memref::GlobalOp> originals;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_CONSTANTPACKER_H
