//===- Outliner.h - Moves code into internal functions ----------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_LOWER_OUTLINER_H
#define DEEPTILE_PASSES_LOWER_OUTLINER_H

#include "passes/lower/Lower.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace deeptile {

/// Replaces regions with calls. Equal regions share one function.
class Outliner {
public:
  /// The functions are named after `stem`.
  Outliner(mlir::ModuleOp module, llvm::StringRef stem)
      : symbols(module), stem(stem) {}

  /// `op` has one block. The function gets its own copy of each constant from
  /// outside, and of the sizes and views that up to `depth` ops compute. It
  /// takes all else as arguments.
  void replaceWithCall(mlir::scf::ExecuteRegionOp op, int depth = 0);

private:
  mlir::func::FuncOp intern(mlir::func::FuncOp function);

  FreshSymbols symbols;
  llvm::StringRef stem;
  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<mlir::func::FuncOp, 1>>
      functions;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_OUTLINER_H
