//===- KernelFamily.cpp - What one kind of kernel decides -----------------===//

#include "analysis/model/KernelFamily.h"

#include <algorithm>
#include <cassert>

namespace deeptile {

/// A kernel of so few instructions along K overlaps with the next tile's, so it
/// needs no second set of sums to hide their latency.
static constexpr int64_t kShortChain = 8;

const KernelFamily &familyOf(const Instruction &instruction, Axis vectorAxis) {
  if (instruction.form == Instruction::Tables)
    return signTablesFamily();
  return vectorAxis == Axis::K ? dotFamily() : broadcastFamily();
}

const KernelFamily &KernelSpec::family() const {
  return familyOf(*instruction, vectorAxis);
}

void KernelFamily::countRegisters(TileForm &form, const KernelSpec &spec,
                                  const RegisterGrid &grid, TileSize size) {
  assert(size.rows > 0 && size.columns > 0 && "a tile is never empty");
  form.vectors = ceilDiv(size.columns, grid.unit[grid.columnAxis]);
  form.partRows = form.rows =
      ceilDiv(size.rows, grid.unit[grid.rowAxis] * form.stack);
  form.instructionDepth = grid.unit[Axis::K] * form.folds;
  form.stepDepth = form.stack > 1 ? grid.sumsPerVector / form.stack
                   : form.paired  ? 2
                                  : form.instructionDepth;
  form.chainsAddresses = spec.dynamicPitch && size.rows > grid.addressRegisters;
  // A last vector that moves at run time makes LLVM reorder unrolled steps,
  // which spills if no register is left. A chain of addresses makes it load all
  // steps of one row before the next row's, which always spills.
  RegisterGrid tighter = grid;
  --tighter.registers;
  bool unrolls = !form.chainsAddresses &&
                 (!size.masked || tighter.fits(form.rows, form.vectors));
  form.pass =
      std::min(roundUp(unrolls ? spec.tile[Axis::K] : 1, form.stepDepth),
               std::max(spec.depth, form.stepDepth));
}

void KernelFamily::addChains(TileForm &form, const KernelSpec &spec,
                             const RegisterGrid &grid) {
  if (!spec.nested && spec.depth <= kShortChain * form.instructionDepth)
    return;
  int64_t sums = form.rows * form.vectors;
  while (static_cast<double>(sums * form.chains) <
             spec.instruction->perCycle * spec.instruction->latency &&
         2 * form.chains * form.instructionDepth <= form.pass &&
         grid.fits(/*rows=*/2, sums * form.chains))
    form.chains *= 2;
}

TileForm KernelFamily::formOf(const KernelSpec &spec, const RegisterGrid &grid,
                              TileSize size) const {
  TileForm form;
  countRegisters(form, spec, grid, size);
  addChains(form, spec, grid);
  return form;
}

} // namespace deeptile
