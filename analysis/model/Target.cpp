//===- Target.cpp - The CPU that code is generated for --------------------===//

#include "analysis/model/Target.h"

#include <algorithm>
#include <utility>

namespace deeptile {

int64_t Target::cacheShare(int level, int64_t busy) const {
  const Cache &cache = caches[level];
  return cache.bytes / std::min(busy, cache.sharing);
}

Target describeCpu(std::string triple, std::string cpu,
                   std::set<std::string, std::less<>> features,
                   int64_t maxVectorBits) {
  Target target;
  target.triple = std::move(triple);
  target.cpu = std::move(cpu);
  target.features = std::move(features);

  if (target.has("avx512bw") && maxVectorBits >= 512)
    target.vectorBits = 512;
  else if (target.has("avx") && maxVectorBits >= 256)
    target.vectorBits = 256;
  if (target.has("avx512vl") || target.has("neon"))
    target.vectorRegisters = 32;
  if (target.has("neon"))
    target.addressRegisters = 24;
  // Intel's cores shut one of their three vector ports for 512-bit code.
  if (target.vectorBits == 512)
    target.vectorOpsPerCycle = 2;

  // Zen has a fourth vector pipe, and an L3 that belongs to a few cores and is
  // about twice as fast as one spread over a mesh.
  if (target.cpu.rfind("znver", 0) == 0) {
    target.vectorOpsPerCycle = 4;
    target.fastBf16Dots = true;
    target.caches[1].bytes = 512 << 10;
    target.caches[2].sharing = 8;
    target.caches[2].bytesPerCycle = 21;
    target.memoryBytesPerCycle = 13;
  }
  return target;
}

} // namespace deeptile
