//===- Instruction.h - The table of multiply-add instructions ---*- C++ -*-===//
//
// One row describes one vector instruction that adds products to sums. It
// updates `rows` x `lanes` sums, each with `depth` products along K. Register
// tiles, packed layouts and the emitted code all follow from the row.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_INSTRUCTION_H
#define DEEPTILE_ANALYSIS_MODEL_INSTRUCTION_H

#include "analysis/model/Problem.h"
#include "analysis/model/Target.h"

#include <vector>

namespace deeptile {

/// The id of AVX2's vpmaddwd.
inline constexpr int64_t kAvx2Pairs = 8;
/// Tables hold this many versions of the columns. They cover a block of up to
/// this many rows, and elements of K.
inline constexpr int64_t kTableVersions = 4, kMostTableRows = 1024,
                         kMostTableDepth = 256;

struct Instruction {
  /// How the instruction is spelled in IR.
  enum Form : uint8_t {
    Fused,    ///< vector.fma
    Halves,   ///< vector.fma of the words' low halves, then of their high ones
    Separate, ///< a multiplication, then an addition
    PairSums, ///< sum + intrinsic(lhs, rhs)
    Accumulate, ///< intrinsic(sum, lhs, rhs)
    /// The same, with an intrinsic for unsigned times signed bytes. Flipping
    /// the top bit of b gives it the other sign, and adds 128 to a signed b or
    /// takes 128 from an unsigned one. The kernel then corrects its sums by 128
    /// times the sum of a along K, which the nest provides.
    Offset,
    Tables ///< an intrinsic that saturates, made exact by sign tables
  };

  /// Names the row in pinned plans, so it never changes and is never reused.
  int64_t id;
  const char *name;
  /// The LLVM feature it needs, or "" if it runs anywhere.
  const char *feature;
  /// The width it works on, or 0 for whatever the target's is.
  int64_t vectorBits;
  Element lhs, rhs, sum;
  int64_t rows, depth;
  Form form;
  /// How many a core starts in a cycle, and the cycles until a sum is ready.
  double perCycle, latency;
  const char *intrinsic;
  /// How it reads in assembly, or "" if that depends on the CPU.
  const char *mnemonic;

  /// Sums in one register of `target`.
  int64_t sumsPerVector(const Target &target) const {
    return target.vectorBits / sum.bits;
  }
  int64_t lanes(const Target &target) const {
    return sumsPerVector(target) / rows;
  }
  /// How many a core of `target` starts in a cycle.
  double rate(const Target &target) const {
    return flushesDenormals() && target.fastBf16Dots ? 2 : perCycle;
  }
  double multiplyAddsPerCycle(const Target &target) const {
    return rate(target) * static_cast<double>(sumsPerVector(target) * depth);
  }
  /// Registers for products that wait to be added.
  int64_t scratchRegisters() const {
    return form == Separate || form == PairSums || form == Tables ? 1 : 0;
  }
  /// Registers that an operand becomes, and the operations that this takes.
  int64_t operandRegisters() const { return form == Halves ? 2 : 1; }
  int64_t operandOperations() const { return form == Halves ? 2 : 0; }
  /// Registers that hold neither sums nor operands: for those products, for
  /// a mask and the word that is being split, or for the offset.
  int64_t reservedRegisters() const {
    return form == Halves ? 2 : form == Offset ? 1 : scratchRegisters();
  }
  /// Whether it has a form with vectors along K.
  bool sumsAlongK() const { return rows == 1 && form != Tables; }
  /// Whether it reads a denormal factor as zero, as every bf16 dot product
  /// does.
  bool flushesDenormals() const {
    return lhs.kind == Element::BFloat && form == Accumulate;
  }
  bool runsOn(const Target &target) const;
  bool computes(const Problem &problem) const;
  /// Whether A must be `rhs` and B `lhs`, because of their signs.
  bool swapsFactors(const Problem &problem) const {
    return !lhs.holds(problem.a.value) || !rhs.holds(problem.b.value);
  }
};

const std::vector<Instruction> &instructionTable();

/// The row with `id`, or null.
const Instruction *findInstruction(int64_t id);

/// The rows that can compute `problem` on `target`, fastest first. Never empty
/// for sums in f32, f64, i32 or i64.
std::vector<const Instruction *> usableInstructions(const Problem &problem,
                                                    const Target &target);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_INSTRUCTION_H
