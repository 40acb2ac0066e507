//===- Prefetch.h - What kernels fetch ahead of its use ---------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PREFETCH_H
#define DEEPTILE_ANALYSIS_MODEL_PREFETCH_H

#include "analysis/model/Schedule.h"

namespace deeptile {

/// For each factor, how many bytes ahead of its reads a kernel prefetches; for
/// C, whether it prefetches its tile on entry. 0 where it would not help.
PerOperand<int64_t> choosePrefetches(const Problem &problem,
                                     const Target &target,
                                     const Schedule &schedule);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PREFETCH_H
