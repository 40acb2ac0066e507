//===- ProblemReader.h - The model's view of a contraction ------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H
#define DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H

#include "analysis/readers/Contraction.h"

namespace deeptile {

/// Describes `match`, whose members up to `result` are set. `smallScalars` is
/// as for narrowestElement().
Problem readProblem(const Contraction &match,
                    llvm::SmallVectorImpl<mlir::Value> *smallScalars);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H
