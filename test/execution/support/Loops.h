//===- Loops.h - The iteration space of a linalg op -------------*- C++ -*-===//
//
// A *spec* names each operand's indices with one letter per loop, as an einsum
// does: "mk,kn->mn". An index may also be "0", or a pair such as "(pl)", which
// is p times the extent of l, plus l, or a window such as "[p2r3]", which is p
// times 2 plus r times 3. Loops that the results lack are reductions.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_LOOPS_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_LOOPS_H

#include "test/execution/support/Array.h"

namespace deeptile::test {

/// The indices of one operand; each is as in the spec, without its brackets.
using Indices = std::vector<std::string>;

/// The indices of each operand of `spec`, the result last.
std::vector<Indices> parseSpec(llvm::StringRef spec);

/// What is assumed about the rounding errors of a sum.
enum class Errors : uint8_t {
  /// The terms are random, so their errors have either sign.
  Cancel,
  /// They may all add up, as when the terms are equal.
  Worst
};

class Loops {
public:
  /// `order` lists the loops, outermost first. By default the result's come
  /// first, and the others as they appear.
  Loops(llvm::StringRef spec, std::vector<Array> operands, std::string order);

  /// "indexing_maps = [...]".
  std::string mapsText() const;
  /// "iterator_types = [...]".
  std::string iteratorsText() const;
  /// Runs `body` at every point in order, and stores it in operand `result`.
  void run(Body &body, size_t result, Errors errors) const;

private:
  int64_t extentOf(char loop) const;
  bool isReduction(char loop) const;
  /// How far an operand's position in memory moves with each loop.
  jit::Shape stridesOf(size_t operand) const;

  std::vector<Indices> maps;
  std::vector<Array> operands;
  std::string order;
};

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_LOOPS_H
