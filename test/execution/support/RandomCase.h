//===- RandomCase.h - Draws contractions, plans and targets -----*- C++ -*-===//
//
// Cases are small, so that they are quick. Tiny caches and pinned blocks make
// them cross every boundary that a large problem would.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMCASE_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMCASE_H

#include "test/Random.h"
#include "test/execution/support/Case.h"
#include "test/execution/support/Cpus.h"

namespace deeptile::test {

/// Threads, cache sizes and a way to compile for `cpu` that the host can run.
jit::Options drawOptions(Random &random, const Cpu &cpu);

/// Pins that `target` can honour on `c`; maybe none.
std::string drawPins(Random &random, const Case &c, const Target &target);

/// A case whose pins `target` can honour.
Case drawCase(Random &random, const Target &target);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMCASE_H
