//===- RegisterTile.cpp - The sums that a kernel keeps in registers -------===//

#include "analysis/model/RegisterTile.h"

#include <algorithm>

namespace deeptile {

/// Shuffling a narrow tile's columns pays only if several rows share the
/// result, and adding up folds only if they have saved several steps.
static constexpr int64_t kFewestNarrowRows = 3, kFewestFoldedSteps = 12,
                         kFewestPairedSteps = 4;
/// Rows that are under way at once beside resident operands.
static constexpr int64_t kResidentRows = 3;
/// A kernel of so few instructions along K overlaps with the next tile's, so it
/// needs no second set of sums to hide their latency.
static constexpr int64_t kShortChain = 8;

/// Steps that take about as long as the first half's sums need to finish.
static constexpr int64_t kStaggeredSteps = 4;

RegisterGrid::RegisterGrid(const Instruction &instruction, const Target &target,
                           Axis vectorAxis)
    : unit{{1, 1, 1, instruction.depth}},
      rowAxis(vectorAxis == Axis::M ? Axis::N : Axis::M),
      columnAxis(across(rowAxis)),
      sumsPerVector(instruction.sumsPerVector(target)),
      registers(target.vectorRegisters - instruction.reservedRegisters()),
      operandRegisters(instruction.operandRegisters()),
      mostRows(instruction.form == Instruction::Tables ? 1 : registers) {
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

TileForm::TileForm(const Instruction &instruction, const RegisterGrid &grid,
                   const TileShape &shape)
    : vectors(ceilDiv(shape.columns, grid.unit[grid.columnAxis])) {
  int64_t segment = kSegmentBits / instruction.sum.bits;
  if (grid.unit[Axis::K] == 1 && shape.rowsAlongK &&
      shape.rows >= kFewestNarrowRows) {
    // Stacking needs nothing added up, but loses if it can't load whole
    // segments.
    if (shape.columns == segment && shape.depth % segment == 0)
      stack = grid.sumsPerVector / segment;
    else if (shape.depth >= kFewestFoldedSteps)
      while (2 * folds * shape.columns <= grid.sumsPerVector)
        folds *= 2;
    if (shape.columns == grid.sumsPerVector && shape.columns > segment &&
        shape.depth >= kFewestPairedSteps) {
      resident = !shape.nested && shape.depth <= shape.pass &&
                 shape.depth + 2 * kResidentRows + 2 <= grid.registers;
      paired = resident || grid.fits(shape.rows, 2);
    }
  }
  partRows = rows = ceilDiv(shape.rows, grid.unit[grid.rowAxis] * stack);
  instructionDepth = grid.unit[Axis::K] * folds;
  stepDepth = stack > 1 ? segment : paired ? 2 : instructionDepth;
  pass = std::min(roundUp(shape.pass, stepDepth),
                  std::max(shape.depth, stepDepth));

  if (paired) {
    chains = 2;
    partRows = resident ? kResidentRows : rows;
    return;
  }
  if (rows > 1 && rows * vectors > kFewestSums && folds * stack == 1 &&
      grid.unit[Axis::K] == instruction.depth && !shape.nested &&
      shape.depth > kMaxUnrolledSteps * instructionDepth &&
      instruction.latency > 1) {
    staggered = kStaggeredSteps * instructionDepth;
    partRows = ceilDiv(rows, 2);
    return;
  }
  if (!shape.nested && shape.depth <= kShortChain * instructionDepth)
    return;
  while (static_cast<double>(rows * vectors * chains) <
             instruction.perCycle * instruction.latency &&
         2 * chains * instructionDepth <= pass &&
         grid.fits(/*rows=*/2, rows * vectors * chains))
    chains *= 2;
  // Sets that nearly fill the registers make LLVM spill, in a loop that gives
  // each more than one step.
  if (chains == 2 && rows * vectors * chains > kFewestSums &&
      shape.depth > pass && grid.unit[Axis::K] == instruction.depth)
    pass = std::max(2 * instructionDepth, stepDepth);
}

} // namespace deeptile
