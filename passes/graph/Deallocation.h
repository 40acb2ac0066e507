//===- Deallocation.h - Who frees which buffer ------------------*- C++ -*-===//
//
// Bufferization may return one buffer twice, and frees nothing. Upstream's
// deallocation refuses programs that free their own buffers, and frees whatever
// a call returns. This frees the buffers that tensors became, and no others.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_DEALLOCATION_H
#define DEEPTILE_PASSES_GRAPH_DEALLOCATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace deeptile {

class Deallocation {
public:
  /// Notes what only shows while `module` has tensors.
  explicit Deallocation(mlir::ModuleOp module);
  /// To be called once it is bufferized.
  mlir::LogicalResult run();

private:
  mlir::ModuleOp module;
  /// The positions of each function's results that were tensors.
  llvm::DenseMap<llvm::StringRef, llvm::SmallVector<unsigned>> tensorResults;
  /// The functions that upstream's deallocation runs on.
  llvm::DenseSet<llvm::StringRef> managed;

  llvm::SmallVector<mlir::Value> listForeign(mlir::func::FuncOp function) const;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_DEALLOCATION_H
