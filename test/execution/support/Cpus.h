//===- Cpus.h - CPUs that between them have every instruction ---*- C++ -*-===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_CPUS_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_CPUS_H

#include "analysis/model/Instruction.h"
#include "tools/jit/Module.h"

namespace deeptile::test {

inline constexpr const char *kArmTriple = "aarch64-linux-gnu";

struct Cpu {
  /// As the options take them; both are empty for the host.
  std::string triple, name;
  Target target;

  /// `options` for this CPU.
  jit::Options select(jit::Options options) const;
  /// Whether the host can execute every instruction that this CPU may be given.
  bool runsOnHost() const;
};

/// The host, and then each architecture from its oldest CPU on.
llvm::ArrayRef<Cpu> allCpus();
const Cpu &findCpu(llvm::StringRef name);

/// The types of A, B and C that `row` multiplies, as a Case takes them.
std::string typesOf(const Instruction &row);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_CPUS_H
