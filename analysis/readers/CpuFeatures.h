//===- CpuFeatures.h - The instructions that a CPU may lack -----*- C++ -*-===//
//
// One table lists the features that LLVM may use in generated code, and where a
// running CPU reports each. The compiler reads the host through it, and
// generated code checks the CPU that it runs on against it.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_READERS_CPUFEATURES_H
#define DEEPTILE_ANALYSIS_READERS_CPUFEATURES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/TargetParser/Triple.h"

#include <set>
#include <string>
#include <vector>

namespace deeptile {

/// LLVM's names of features.
using Features = std::set<std::string, std::less<>>;

struct CpuFeature {
  llvm::StringLiteral name;
  /// The leaf of x86's cpuid, or the key of Linux's getauxval on Arm.
  uint32_t query;
  unsigned bit;
  /// The rest is for x86: which of eax, ebx, ecx and edx has the bit, the bits
  /// of XCR0 by which the system says that it saves the registers, and cpuid's
  /// second input.
  unsigned word = 0;
  uint32_t state = 0;
  uint32_t subleaf = 0;
};

/// The rows for those of `features` that a CPU of `triple` may lack.
std::vector<CpuFeature> optionalFeatures(const llvm::Triple &triple,
                                         const Features &features);

/// The features of an Arm CPU for which Linux's getauxval answers as `query`.
Features readArmFeatures(llvm::function_ref<uint64_t(uint32_t)> query);

/// Whether a user who asks for `cpu` of `triple` means the host's own.
bool isHostCpu(const llvm::Triple &triple, llvm::StringRef cpu);

const Features &hostFeatures();
/// The host's features as LLVM takes them: "+avx,-avx2". Those that it lacks
/// are listed too, since the name of its CPU may imply them.
std::string hostFeatureFlags();

/// The first optional feature in `needed` that is not in `present`, or "".
llvm::StringRef findMissingFeature(const llvm::Triple &triple,
                                   const Features &needed,
                                   const Features &present);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_CPUFEATURES_H
