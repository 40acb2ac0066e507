//===- RegisterTile.h - The sums that are kept in registers -----*- C++ -*-===//
//
// A kernel holds a grid of vector registers, `rows` high and `vectors` wide.
//
// With vectors along M or N, that axis is the column axis and the other the
// row axis. Each step loads one vector for each column of registers, and
// broadcasts one element for each row.
//
// With vectors along K, every register belongs to one element of C and is
// reduced at the end. Rows are along M and columns along N.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_REGISTERTILE_H
#define DEEPTILE_ANALYSIS_MODEL_REGISTERTILE_H

#include "analysis/model/Instruction.h"

namespace deeptile {

/// Unrolling further saves under 1% of a loop's instructions.
inline constexpr int64_t kMaxUnrolledSteps = 16;

/// Registers of sums that keep two pipes busy through a latency of four cycles.
inline constexpr int64_t kFewestSums = 8;

/// How the axes of a problem lie in the registers.
struct RegisterGrid {
  RegisterGrid(const Instruction &instruction, const Target &target,
               Axis vectorAxis);

  /// Whether the sums, and the operands of one step, fit the registers.
  bool fits(int64_t rows, int64_t vectors) const;

  /// Elements along `axis` that one instruction covers.
  PerAxis<int64_t> unit;
  Axis rowAxis, columnAxis;
  int64_t sumsPerVector, registers, operandRegisters, mostRows;
};

/// The elements along M, N and K that one pass of a kernel's loop covers: all
/// of `innermost` if the registers allow, or else the best part of it.
PerAxis<int64_t> registerTile(const RegisterGrid &grid,
                              const PerAxis<int64_t> &innermost);

/// One tile, of a static size, and what it loops over.
struct TileShape {
  int64_t rows, columns;
  /// Elements of K's tile dimension: at most, and in one pass of the loop.
  int64_t depth, pass;
  /// The kernel also loops over other dimensions of K.
  bool nested;
  /// The rows' factor is contiguous along K, and the width is known.
  bool rowsAlongK;
};

/// How a tile uses its registers. The cost model and the emitter share this.
struct TileForm {
  TileForm(const Instruction &instruction, const RegisterGrid &grid,
           const TileShape &shape);

  /// Steps along K that lie side by side in lanes that the columns leave empty,
  /// and are added up at the end.
  int64_t folds = 1;
  /// Rows that share a register instead, each in a segment of its own.
  int64_t stack = 1;
  /// A tile that is one register wide needs a load for each instruction. A
  /// paired one loads two steps of a row at once, into even and odd lanes, and
  /// has a second set of sums for products that belong in the neighbouring
  /// lane.
  bool paired = false;

  /// The registers of one set of sums.
  int64_t rows, vectors;
  /// Elements of K that one instruction adds, that are loaded together, and
  /// that one pass of the loop covers.
  int64_t instructionDepth, stepDepth, pass;
  /// Sets of sums that take turns, so as not to wait for the instruction.
  int64_t chains = 1;
  /// If not 0, each half of the rows takes about this many last elements of K
  /// by itself, and is stored at once. A core that meets all the stores of a
  /// large tile together stops until the slowest sum is done.
  int64_t staggered = 0;
  /// K is so short that all the columns' operands stay in registers.
  bool resident = false;
  /// Of `rows`, those that are finished and stored together.
  int64_t partRows;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_REGISTERTILE_H
