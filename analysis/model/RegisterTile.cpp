//===- RegisterTile.cpp - The sums that a kernel keeps in registers -------===//

#include "analysis/model/RegisterTile.h"

#include <algorithm>

namespace deeptile {

RegisterGrid::RegisterGrid(const Instruction &instruction, const Target &target,
                           Axis vectorAxis)
    : unit{{1, 1, 1, instruction.depth}},
      rowAxis(vectorAxis == Axis::M ? Axis::N : Axis::M),
      columnAxis(across(rowAxis)),
      sumsPerVector(instruction.sumsPerVector(target)),
      registers(target.vectorRegisters - instruction.reservedRegisters()),
      operandRegisters(instruction.operandRegisters()) {
  unit[rowAxis] = instruction.rows;
  unit[vectorAxis] *= instruction.lanes(target);
}

bool RegisterGrid::fits(int64_t rows, int64_t vectors) const {
  // The operands of the shorter side are held; the others pass through one
  // register. A lone operand can be one that the instruction reads from memory.
  return rows * vectors + (std::min(rows, vectors) + 1) * operandRegisters <=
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

NarrowTile fillNarrowTile(const Instruction &instruction,
                          const RegisterGrid &grid, int64_t rows,
                          int64_t columns, int64_t depth) {
  // Shuffling the columns pays only if several rows share the result, and
  // adding up folds only if they have saved several steps.
  constexpr int64_t fewestRows = 3, fewestSteps = 12;
  NarrowTile tile;
  if (grid.unit[Axis::K] > 1 || rows < fewestRows)
    return tile;
  // Stacking needs nothing added up, but loses if it can't load whole segments.
  int64_t segment = kSegmentBits / instruction.sum.bits;
  if (columns == segment && depth % segment == 0)
    tile.stack = grid.sumsPerVector / segment;
  else if (depth >= fewestSteps)
    while (2 * tile.folds * columns <= grid.sumsPerVector)
      tile.folds *= 2;
  return tile;
}

int64_t countChains(const Instruction &instruction, const RegisterGrid &grid,
                    int64_t sums, int64_t steps) {
  double inFlight = instruction.perCycle * instruction.latency;
  int64_t chains = 1;
  while (static_cast<double>(sums * chains) < inFlight && 2 * chains <= steps &&
         grid.fits(/*rows=*/2, /*vectors=*/sums * chains))
    chains *= 2;
  return chains;
}

} // namespace deeptile
