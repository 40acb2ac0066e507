//===- RegisterTile.h - The sums that are kept in registers -----*- C++ -*-===//
//
// A kernel holds a grid of vector registers, `rows` high and `vectors` wide.
//
// With vectors along M or N, that axis is the column axis and the other the
// row axis. With vectors along K, rows are along M and columns along N.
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
  int64_t sumsPerVector, registers, operandRegisters, mostRows,
      addressRegisters;
};

/// The elements along M, N and K that one pass of a kernel's loop covers: all
/// of `innermost` if the registers allow, or else the best part of it.
PerAxis<int64_t> registerTile(const RegisterGrid &grid,
                              const PerAxis<int64_t> &innermost);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_REGISTERTILE_H
