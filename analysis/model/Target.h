//===- Target.h - The CPU that code is generated for ------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_TARGET_H
#define DEEPTILE_ANALYSIS_MODEL_TARGET_H

#include <array>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

namespace deeptile {

/// Scratch is aligned to this, so that no two threads share a cache line, and
/// prefetches are this far apart.
inline constexpr int64_t kLineBytes = 64;
inline constexpr int64_t kPageBytes = 4096;
/// The span of a vector within which every CPU's shuffles are cheap.
inline constexpr int64_t kSegmentBits = 128;
inline constexpr int64_t kMaxThreads = 4096;
inline constexpr int64_t kMaxCacheBytes = int64_t{1} << 40;

struct Cache {
  int64_t bytes;
  int64_t lineBytes;
  int64_t ways;
  /// How many cores use one such cache.
  int64_t sharing;
  /// The rate at which one core reads a long run that this cache holds.
  double bytesPerCycle;
};

struct Target {
  std::string triple;
  std::string cpu;
  /// LLVM's names of the enabled features, such as "avx2" or "dotprod".
  std::set<std::string, std::less<>> features;
  int64_t vectorBits = 128;
  int64_t vectorRegisters = 16;
  /// General registers that a kernel's loop can spare for the addresses of
  /// rows.
  int64_t addressRegisters = 10;
  int64_t threads = 1;
  /// The user allows the looser arithmetic that docs/reference.md lists.
  bool fastMath = false;
  /// L1 data, L2 and L3. The defaults are those of a modest server core.
  std::array<Cache, 3> caches = {{{32 << 10, 64, 8, 1, 64},
                                  {1 << 20, 64, 16, 1, 40},
                                  {32 << 20, 64, 16, 16, 9}}};
  /// The rate at which one core reads several long runs from main memory.
  double memoryBytesPerCycle = 7;
  /// Vector operations of any kind that a core starts in one cycle.
  double vectorOpsPerCycle = 3;
  /// It starts as many bf16 dot products in a cycle as f32 multiply-adds.
  bool fastBf16Dots = false;
  /// Only turns cycles into seconds; no choice depends on it.
  double cyclesPerSecond = 3e9;

  bool has(const std::string &feature) const {
    return features.count(feature) != 0;
  }
  int64_t vectorBytes() const { return vectorBits / 8; }
  /// The part of cache `level` (0 is L1) that one of `busy` threads can use.
  int64_t cacheShare(int level, int64_t busy) const;
};

/// A one-thread target whose registers and rates follow from the CPU's name
/// and features, with vectors no wider than `maxVectorBits`.
Target describeCpu(std::string triple, std::string cpu,
                   std::set<std::string, std::less<>> features,
                   int64_t maxVectorBits = 512);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_TARGET_H
