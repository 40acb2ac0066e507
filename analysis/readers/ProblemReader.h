//===- ProblemReader.h - The model's view of a contraction ------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H
#define DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H

#include "analysis/readers/Contraction.h"

namespace deeptile {

/// Describes `match`, all of whose other members are set.
Problem readProblem(const Contraction &match);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_PROBLEMREADER_H
