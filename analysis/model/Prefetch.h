//===- Prefetch.h - What kernels fetch ahead of its use ---------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PREFETCH_H
#define DEEPTILE_ANALYSIS_MODEL_PREFETCH_H

#include "analysis/model/Schedule.h"

namespace deeptile {

/// The schedule's kernel, with the prefetches that would help it. They follow
/// from the traffic, so the search does not stop to choose them for every plan.
KernelSpec kernelWithPrefetches(const Problem &problem, const Target &target,
                                const Schedule &schedule);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PREFETCH_H
