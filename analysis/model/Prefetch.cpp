//===- Prefetch.cpp - What kernels fetch ahead of its use -----------------===//

#include "analysis/model/Prefetch.h"

#include "analysis/model/Traffic.h"

namespace deeptile {

/// With fewer steps along K, a tile's lines of C can't arrive in time anyway.
static constexpr int64_t kStepsToHideC = 24;
/// About what a kernel consumes while a line comes from L3.
static constexpr int64_t kPrefetchBytes = 512;

PerOperand<int64_t> choosePrefetches(const Problem &problem,
                                     const Target &target, const Schedule &s) {
  Traffic traffic(problem, target, s);
  Sizes box = s.boxAt(s.depth());
  int64_t steps = box[s.tileDim[Axis::K]] / s.grid.unit[Axis::K];
  PerOperand<int64_t> prefetch = {};
  for (Operand operand : kOperands) {
    Flow flow = traffic.ofKernels(operand);
    bool beyondL2 = flow.transfer[1] + flow.transfer[2] > 0;
    if (operand == Operand::C)
      prefetch[operand] = beyondL2 && steps >= kStepsToHideC ? 1 : 0;
    else if (beyondL2 && s.packing[operand] != Packing::None &&
             s.layout[operand] == PanelLayout::Interleaved)
      prefetch[operand] = kPrefetchBytes;
  }
  return prefetch;
}

} // namespace deeptile
