//===- Prefetch.cpp - What kernels fetch ahead of its use -----------------===//

#include "analysis/model/Prefetch.h"

#include "analysis/model/Traffic.h"

#include <algorithm>

namespace deeptile {

/// Prefetches take slots from a kernel's loads, so they pay only if this part
/// of an operand's reads comes from beyond L2.
static constexpr double kFarPart = 0.4;
/// With fewer steps along K, a tile's lines of C can't arrive in time anyway.
static constexpr int64_t kStepsToHideC = 24;
/// About what a kernel consumes while a line comes from L3.
static constexpr int64_t kPrefetchBytes = 512;
/// The same for each of the rows of a spread loop, which it reads side by side.
static constexpr int64_t kRowPrefetchBytes = 256;

KernelSpec kernelWithPrefetches(const Problem &problem, const Target &target,
                                const Schedule &s) {
  Traffic traffic(problem, target, s);
  Sizes box = s.boxAt(s.depth());
  int64_t steps = box[s.tileDim[Axis::K]] / s.grid.unit[Axis::K];
  auto spread = std::find_if(s.loops.begin(), s.loops.end(),
                             [](const Loop &loop) { return loop.spread; });
  KernelSpec kernel = s.kernel;
  PerOperand<int64_t> &prefetch = kernel.prefetch;
  for (Operand operand : kOperands) {
    bool beyondL2 =
        traffic.partBeyondL2(operand, traffic.ofKernels(operand)) >= kFarPart;
    if (operand == Operand::C)
      prefetch[operand] = beyondL2 && steps >= kStepsToHideC ? 1 : 0;
    else if (beyondL2 && s.layout[operand].hasPanels())
      prefetch[operand] = kPrefetchBytes;
    else if (beyondL2 && !s.hasScratch(operand) && spread != s.loops.end() &&
             indexes(problem.dims[spread->dim].axis, operand) &&
             indexes(s.vectorAxis, operand))
      prefetch[operand] = kRowPrefetchBytes;
  }
  return kernel;
}

} // namespace deeptile
