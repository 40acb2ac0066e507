//===- RandomProgram.h - Draws whole programs -------------------*- C++ -*-===//
//
// Each step of a program has a seed of its own, so that leaving some out
// changes the others little. That is how a failing program is made smaller.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMPROGRAM_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMPROGRAM_H

#include "test/execution/support/Program.h"

namespace deeptile::test {

/// The numbers of the steps of the program that `seed` names.
std::vector<unsigned> allSteps(uint64_t seed);

/// That program, with only the given steps.
Program drawProgram(uint64_t seed, llvm::ArrayRef<unsigned> steps);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMPROGRAM_H
