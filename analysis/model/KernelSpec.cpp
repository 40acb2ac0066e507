//===- KernelSpec.cpp - Everything about one kernel -----------------------===//

#include "analysis/model/Schedule.h"

#include <algorithm>

namespace deeptile {

PackedLayout layOut(const Problem &problem, const Schedule &s,
                    Operand operand) {
  PackedLayout layout;
  layout.elementBytes = operand == Operand::C   ? problem.sum.bytes()
                        : s.hasScratch(operand) ? s.instruction.lhs.bytes()
                                                : problem.storedBytes(operand);
  if (s.packing[operand] == Packing::None)
    return layout;
  uint32_t placed = 0;
  auto place = [&](int d) {
    if (indexes(problem.dims[d].axis, operand) && (placed >> d & 1) == 0)
      layout.order[layout.rank++] = d;
    placed |= 1U << d;
  };
  if (operand == Operand::C) {
    place(s.tileDim[s.grid.columnAxis]);
    layout.rowRank = 1;
    for (int d : s.strideOrder[operand])
      place(d);
    return layout;
  }
  Axis axis = ownAxis(operand);
  layout.groupDim = s.tileDim[Axis::K];
  if (s.family.packsInPanels(problem, s, operand)) {
    place(layout.panelDim = s.tileDim[axis]);
    layout.panelWidth = s.innermost[axis];
    layout.paddedWidth = roundUp(layout.panelWidth, s.grid.unit[axis]);
    layout.group = s.instruction.depth;
  }
  place(layout.groupDim);
  for (int d = problem.rank(); d-- > 0;)
    if (problem.dims[d].axis == Axis::K)
      place(d);
  layout.rowRank = layout.hasPanels() ? 0 : layout.rank;
  place(s.tileDim[axis]);
  for (int d = problem.rank(); d-- > 0;)
    place(d);
  return layout;
}

static bool swapsFactors(const Problem &problem, const Schedule &s) {
  if (s.instruction.form != Instruction::Offset)
    return s.instruction.swapsFactors(problem);
  // The offset costs an operation for each load, so it goes to the factor with
  // whole vectors. If both have them, the smaller one is summed.
  bool offsetsA = s.vectorAxis == Axis::K
                      ? problem.extent(Axis::M) > problem.extent(Axis::N)
                      : s.vectorAxis == Axis::M;
  return offsetsA != (s.instruction.lhs.kind == Element::Signed);
}

static bool needsSearch(const Problem &problem, const Target &target,
                        Operand factor, const Schedule &s) {
  return s.instruction.flushesDenormals() && !target.fastMath &&
         problem.factor(factor).denormals == Denormals::Possible;
}

/// A scan of a large factor that is used only a few times would take about as
/// long as the kernels, whose loads can serve instead if they are whole
/// vectors.
static bool kernelSearches(const Problem &problem, const Target &target,
                           Operand factor, const Schedule &s) {
  constexpr int64_t fewUses = 64;
  Axis axis = ownAxis(factor);
  return needsSearch(problem, target, factor, s) &&
         indexes(s.vectorAxis, factor) &&
         problem.extent(across(axis)) <= fewUses &&
         problem.extent(axis) > fewUses;
}

void assignFactors(const Problem &problem, const Target &target, Schedule &s) {
  s.kernel.instruction = &s.instruction;
  s.kernel.swapsFactors = swapsFactors(problem, s);
  s.kernel.searchesA = kernelSearches(problem, target, Operand::A, s);
  s.kernel.searchesB = kernelSearches(problem, target, Operand::B, s);
}

bool needsScan(const Problem &problem, const Target &target, Operand factor,
               const Schedule &s) {
  if (std::optional<Operand> offset = s.kernel.offsetFactor())
    return factor != *offset;
  return needsSearch(problem, target, factor, s) && !s.kernel.searches(factor);
}

void specifyKernel(const Problem &problem, const Target &target, Schedule &s) {
  KernelSpec &kernel = s.kernel;
  kernel.vectorAxis = s.vectorAxis;
  kernel.outerAxis = s.outerTileAxis;
  std::copy(s.tileDim.begin(), s.tileDim.end(), kernel.loop.begin());
  kernel.tile = registerTile(s.grid, s.innermost);
  kernel.nested = problem.countDims(Axis::K) > 1;

  int k = s.tileDim[Axis::K];
  Operand rows = factorOf(s.grid.rowAxis);
  kernel.depth = problem.dims[k].dynamic ? kMaxExtent : s.threadBox[k];
  kernel.rowsAlongK = s.packing[rows] == Packing::None
                          ? problem.dims[k].strides[rows] == 1
                          : !s.layout[rows].hasPanels();
  const Dim &down = problem.dims[s.tileDim[s.grid.rowAxis]];
  kernel.dynamicPitch = s.packing[rows] == Packing::None &&
                        (down.dynamicStrides[rows] ||
                         (down.dynamic && s.plan.spreadAxis() == down.axis));
  for (int at = 0; at < s.depth(); ++at) {
    const Loop &loop = s.loops[at];
    if (loop.dim != k)
      continue;
    kernel.depth = loop.step;
    // A spread loop's passes are even, and the last thread may make fewer.
    if (loop.spread && !problem.dims[k].dynamic) {
      int64_t last = (problem.dims[k].extent - 1) % s.threadBox[k] + 1;
      kernel.depth = std::max(evenPart(s.threadBox[k], loop.step),
                              evenPart(last, loop.step));
    }
    kernel.rowsAlongK &= !loop.spread || at < s.packAt[rows];
  }
  for (Operand factor : kFactors)
    kernel.panelWidth[factor] =
        s.family.packsFactors ? 0 : s.layout[factor].paddedWidth;
  kernel.padded = kernel.panelWidth[factorOf(s.grid.columnAxis)] != 0;
  kernel.guarded =
      s.instruction.flushesDenormals() && !target.fastMath &&
      (problem.hasDenormals() || s.scanAt[Operand::A] || s.scanAt[Operand::B]);
}

} // namespace deeptile
