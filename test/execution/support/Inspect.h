//===- Inspect.h - What the pipeline makes of a program ---------*- C++ -*-===//
//
// A program gives right results with a feature switched off too, so a test of
// the feature must also see that it was used.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_INSPECT_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_INSPECT_H

#include "test/execution/support/Run.h"

#include <set>

namespace deeptile::test {

/// The names of a program's ops, once its contractions have loop nests.
struct Nests {
  std::set<std::string> inside, outside;
};
Nests nestsOf(const Program &program, const jit::Options &options);
Nests nestsOf(llvm::StringRef text, const jit::Options &options);

/// The IR of `program` once its register kernels are emitted.
std::string kernelsOf(const Program &program, const jit::Options &options);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_INSPECT_H
