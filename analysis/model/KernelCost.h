//===- KernelCost.h - The cycles that instructions take ---------*- C++ -*-===//
//
// These count instructions as if every operand were in L1. Traffic.h has the
// time to get them there. All are for the slowest thread's whole share.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_KERNELCOST_H
#define DEEPTILE_ANALYSIS_MODEL_KERNELCOST_H

#include "analysis/model/Schedule.h"

namespace deeptile {

/// Cycles for each element that a copy gathers.
inline constexpr double kGatherCycles = 0.98;

double kernelCycles(const Problem &problem, const Target &target,
                    const Schedule &schedule);

/// For copying `elements` of `operand` to or from its packed layout.
double copyCycles(const Problem &problem, const Target &target,
                  const Schedule &schedule, Operand operand, double elements);

/// For scanning one `box` of `factor`.
double scanCycles(const Problem &problem, const Target &target,
                  const Schedule &schedule, Operand factor, const Sizes &box);

/// The time of two activities that mostly overlap: the longer one's, and up to
/// a fifth more as they come close.
double overlap(double x, double y);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_KERNELCOST_H
