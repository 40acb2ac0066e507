//===- RegisterTile.cpp - The sums that a kernel keeps in registers -------===//

#include "analysis/model/RegisterTile.h"

#include "analysis/model/KernelFamily.h"

#include <algorithm>

namespace deeptile {

RegisterGrid::RegisterGrid(const Instruction &instruction, const Target &target,
                           Axis vectorAxis)
    : unit{{1, 1, 1, instruction.depth}},
      rowAxis(vectorAxis == Axis::M ? Axis::N : Axis::M),
      columnAxis(across(rowAxis)),
      sumsPerVector(instruction.sumsPerVector(target)),
      registers(target.vectorRegisters - instruction.reservedRegisters()),
      operandRegisters(instruction.operandRegisters()),
      mostRows(familyOf(instruction, vectorAxis).mostRows),
      addressRegisters(target.addressRegisters) {
  unit[rowAxis] = instruction.rows;
  unit[vectorAxis] *= instruction.lanes(target);
}

bool RegisterGrid::fits(int64_t rows, int64_t vectors) const {
  // The operands of the shorter side are held; the others pass through one
  // register. A lone operand can be one that the instruction reads from memory.
  return rows <= mostRows &&
         rows * vectors + (std::min(rows, vectors) + 1) * operandRegisters <=
             registers;
}

PerAxis<int64_t> registerTile(const RegisterGrid &grid,
                              const PerAxis<int64_t> &innermost) {
  auto wanted = [&](Axis axis) {
    return ceilDiv(innermost[axis], grid.unit[axis]);
  };
  int64_t rows = wanted(grid.rowAxis), vectors = wanted(grid.columnAxis);
  if (!grid.fits(rows, vectors)) {
    // Take the tile that covers the block with the fewest loads.
    int64_t allRows = rows, allVectors = vectors, fewest = INT64_MAX;
    for (int64_t v = 1; v <= allVectors && grid.fits(1, v); ++v)
      for (int64_t r = 1; r <= allRows && grid.fits(r, v); ++r) {
        int64_t loads =
            ceilDiv(allRows, r) * allVectors + ceilDiv(allVectors, v) * allRows;
        if (loads < fewest) {
          fewest = loads;
          rows = r;
          vectors = v;
        }
      }
  }
  PerAxis<int64_t> tile = grid.unit;
  tile[grid.rowAxis] *= rows;
  tile[grid.columnAxis] *= vectors;
  tile[Axis::K] *= std::min(wanted(Axis::K), kMaxUnrolledSteps);
  return tile;
}

} // namespace deeptile
