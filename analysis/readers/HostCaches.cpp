//===- HostCaches.cpp - The caches of the machine we run on ---------------===//
//
// LLVM's cache sizes are constants, so this asks Linux's sysfs.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/HostCaches.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace deeptile {

static std::string readCpuFile(const llvm::Twine &path) {
  auto file = llvm::MemoryBuffer::getFileAsStream(
      "/sys/devices/system/cpu/cpu0/" + path);
  return file ? (*file)->getBuffer().trim().str() : "";
}

/// A positive number, perhaps in KiB ("32K"), or else `fallback`.
static int64_t parseSize(llvm::StringRef text, int64_t fallback) {
  int64_t scale = text.consume_back("K") ? 1024 : 1, value = 0;
  return llvm::to_integer(text, value) && value > 0 ? value * scale : fallback;
}

/// The number of CPUs in a mask such as "00000000,0000000f"; at least 1.
static int64_t countCpus(llvm::StringRef mask) {
  int64_t count = 0;
  for (char digit : mask)
    if (llvm::isHexDigit(digit))
      count += llvm::popcount(llvm::hexDigitValue(digit));
  return std::max<int64_t>(count, 1);
}

void readHostCaches(Target &target) {
  int64_t threadsPerCore = countCpus(readCpuFile("topology/thread_siblings"));
  for (int index = 0;; ++index) {
    auto read = [&](const char *name) {
      return readCpuFile("cache/index" + llvm::Twine(index) + "/" + name);
    };
    int64_t level = parseSize(read("level"), 0);
    if (level == 0)
      return;
    if (level > 3 || read("type") == "Instruction")
      continue;
    Cache &cache = target.caches[level - 1];
    cache.bytes = parseSize(read("size"), cache.bytes);
    cache.lineBytes = parseSize(read("coherency_line_size"), cache.lineBytes);
    cache.ways = parseSize(read("ways_of_associativity"), cache.ways);
    cache.sharing = std::max<int64_t>(
        countCpus(read("shared_cpu_map")) / threadsPerCore, 1);
  }
}

} // namespace deeptile
