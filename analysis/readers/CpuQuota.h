//===- CpuQuota.h - How much CPU time a container allows --------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_CPUQUOTA_H
#define DEEPTILE_ANALYSIS_READERS_CPUQUOTA_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <string>

namespace deeptile {

/// The CPUs' worth of time that Linux's control groups give this process,
/// rounded up, or INT64_MAX if they set no limit. More threads than that would
/// be stopped in turn, and wait for each other. `read` gives the text of a
/// file, or "" if there is none.
int64_t readCpuQuota(llvm::function_ref<std::string(const std::string &)> read);

/// The host's cores, or its quota if that is less.
int64_t hostThreads();

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_CPUQUOTA_H
