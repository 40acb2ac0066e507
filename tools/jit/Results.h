//===- Results.h - Results in the caller's memory ---------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_JIT_RESULTS_H
#define DEEPTILE_TOOLS_JIT_RESULTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace deeptile::jit {

/// Gives `function` a memref argument for each result, and stores the result
/// there. It frees each buffer that its caller would have had to free.
void turnResultsIntoArguments(mlir::func::FuncOp function);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_RESULTS_H
