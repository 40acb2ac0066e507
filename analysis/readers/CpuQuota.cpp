//===- CpuQuota.cpp - How much CPU time a container allows ----------------===//

#include "analysis/readers/CpuQuota.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Threading.h"

using llvm::StringRef;

namespace deeptile {

/// Reads a quota and its period: "150000 100000". No limit is "max" or -1.
static int64_t parseQuota(StringRef text) {
  auto [first, second] = llvm::getToken(text);
  int64_t quota = 0, period = 0;
  if (!llvm::to_integer(first, quota, 10) ||
      !llvm::to_integer(second.trim(), period, 10) || quota <= 0 || period <= 0)
    return INT64_MAX;
  return llvm::divideCeilSigned(quota, period);
}

int64_t
readCpuQuota(llvm::function_ref<std::string(const std::string &)> read) {
  int64_t cpus = INT64_MAX;
  // Each line is "number:controllers:path". Version 2 names no controllers.
  const std::string groups = read("/proc/self/cgroup");
  for (StringRef line : llvm::split(groups, '\n')) {
    auto [controllers, path] = line.split(':').second.split(':');
    bool unified = controllers.empty();
    if (!path.starts_with("/") ||
        !(unified || llvm::is_contained(llvm::split(controllers, ','), "cpu")))
      continue;
    // A group's parents limit it too, and a container may see its own group at
    // the top, whatever the path says.
    for (path = path.rtrim('/');; path = path.rsplit('/').first) {
      std::string folder =
          (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu") + path.str();
      cpus = std::min(
          cpus, parseQuota(unified ? read(folder + "/cpu.max")
                                   : read(folder + "/cpu.cfs_quota_us") + " " +
                                         read(folder + "/cpu.cfs_period_us")));
      if (path.empty())
        break;
    }
  }
  return cpus;
}

int64_t hostThreads() {
  static const int64_t quota = readCpuQuota([](const std::string &path) {
    auto file = llvm::MemoryBuffer::getFileAsStream(path);
    return file ? (*file)->getBuffer().str() : "";
  });
  return std::min<int64_t>(
      quota, llvm::heavyweight_hardware_concurrency().compute_thread_count());
}

} // namespace deeptile
