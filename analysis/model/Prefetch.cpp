//===- Prefetch.cpp - What kernels fetch ahead of its use -----------------===//

#include "analysis/model/Prefetch.h"

#include "analysis/model/Traffic.h"

namespace deeptile {

/// About what a kernel consumes while a line comes from L3.
static constexpr int64_t kPrefetchBytes = 1024;

PerOperand<int64_t> choosePrefetches(const Problem &problem,
                                     const Target &target, const Schedule &s) {
  Traffic traffic(problem, target, s);
  PerOperand<int64_t> prefetch = {};
  for (Operand operand : kOperands) {
    Flow flow = traffic.ofKernels(operand);
    bool beyondL2 = flow[1] + flow[2] > 0;
    if (operand == Operand::C)
      prefetch[operand] = beyondL2 ? 1 : 0;
    else if (beyondL2 && s.packing[operand] != Packing::None &&
             s.layout[operand] == PanelLayout::Interleaved)
      prefetch[operand] = kPrefetchBytes;
  }
  return prefetch;
}

} // namespace deeptile
