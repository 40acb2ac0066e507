//===- CpuFeatures.cpp - The instructions that a CPU may lack -------------===//
//
// Features that only an intrinsic or a system instruction reaches, such as AES
// or RDRAND, are left out: virtual machines hide many of them, and code that
// never uses them must not be refused there.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/CpuFeatures.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace deeptile {

constexpr unsigned kEax = 0, kEbx = 1, kEcx = 2, kEdx = 3;
constexpr uint32_t kExtended = 0x80000001;
constexpr uint32_t kYmm = 0x6, kZmm = 0xe6, kApx = 1 << 19;

/// Older features come first, so that a message names the most basic gap.
constexpr CpuFeature kX86Features[] = {
    {"sse3", 1, 0, kEcx},
    {"ssse3", 1, 9, kEcx},
    {"sse4.1", 1, 19, kEcx},
    {"sse4.2", 1, 20, kEcx},
    {"popcnt", 1, 23, kEcx},
    {"cx16", 1, 13, kEcx},
    {"avx", 1, 28, kEcx, kYmm},
    {"avx2", 7, 5, kEbx, kYmm},
    {"fma", 1, 12, kEcx, kYmm},
    {"f16c", 1, 29, kEcx, kYmm},
    {"movbe", 1, 22, kEcx},
    {"bmi", 7, 3, kEbx},
    {"bmi2", 7, 8, kEbx},
    {"lzcnt", kExtended, 5, kEcx},
    {"avx512f", 7, 16, kEbx, kZmm},
    {"avx512dq", 7, 17, kEbx, kZmm},
    {"avx512cd", 7, 28, kEbx, kZmm},
    {"avx512bw", 7, 30, kEbx, kZmm},
    {"avx512vl", 7, 31, kEbx, kZmm},
    {"avx512ifma", 7, 21, kEbx, kZmm},
    {"avx512vbmi", 7, 1, kEcx, kZmm},
    {"avx512vbmi2", 7, 6, kEcx, kZmm},
    {"avx512vnni", 7, 11, kEcx, kZmm},
    {"avx512bitalg", 7, 12, kEcx, kZmm},
    {"avx512vpopcntdq", 7, 14, kEcx, kZmm},
    {"avx512bf16", 7, 5, kEax, kZmm, 1},
    {"avx512fp16", 7, 23, kEdx, kZmm},
    {"gfni", 7, 8, kEcx},
    {"avxvnni", 7, 4, kEax, kYmm, 1},
    {"avxifma", 7, 23, kEax, kYmm, 1},
    {"avxvnniint8", 7, 4, kEdx, kYmm, 1},
    {"avxneconvert", 7, 5, kEdx, kYmm, 1},
    {"avxvnniint16", 7, 10, kEdx, kYmm, 1},
    // Leaf 0x24 gives AVX10's version as a number, which is 1 or 2 so far.
    {"avx10.2", 0x24, 1, kEbx, kZmm},
    {"egpr", 7, 21, kEdx, kApx, 1},
    {"sse4a", kExtended, 6, kEcx},
    {"xop", kExtended, 11, kEcx, kYmm},
    {"fma4", kExtended, 16, kEcx, kYmm},
    {"tbm", kExtended, 21, kEcx},
};

constexpr uint32_t kHwcap = 16, kHwcap2 = 26;

constexpr CpuFeature kArmFeatures[] = {
    {"dotprod", kHwcap, 20}, {"i8mm", kHwcap2, 13},
    {"bf16", kHwcap2, 14},   {"fullfp16", kHwcap, 10},
    {"fp16fml", kHwcap, 23}, {"lse", kHwcap, 8},
    {"rdm", kHwcap, 12},     {"complxnum", kHwcap, 14},
    {"rcpc", kHwcap, 15},    {"rcpc-immo", kHwcap, 26},
    {"sha3", kHwcap, 17},    {"fptoint", kHwcap2, 8},
    {"sve", kHwcap, 22},     {"sve2", kHwcap2, 1},
    {"sve2p1", kHwcap2, 36}, {"cssc", kHwcap2, 34},
    {"mops", kHwcap2, 43},
};

static llvm::ArrayRef<CpuFeature> tableOf(const llvm::Triple &triple) {
  if (triple.getArch() == llvm::Triple::x86_64)
    return kX86Features;
  if (triple.isAArch64() && triple.isOSLinux())
    return kArmFeatures;
  return {};
}

std::vector<CpuFeature> optionalFeatures(const llvm::Triple &triple,
                                         const Features &features) {
  std::vector<CpuFeature> rows;
  for (const CpuFeature &row : tableOf(triple))
    if (features.count(std::string_view(row.name)) != 0)
      rows.push_back(row);
  return rows;
}

Features readArmFeatures(llvm::function_ref<uint64_t(uint32_t)> query) {
  Features features = {"fp-armv8", "neon"};
  for (const CpuFeature &row : kArmFeatures)
    if (((query(row.query) >> row.bit) & 1) != 0)
      features.insert(row.name.str());
  return features;
}

bool isHostCpu(const llvm::Triple &triple, llvm::StringRef cpu) {
  return triple.getArch() ==
             llvm::Triple(llvm::sys::getProcessTriple()).getArch() &&
         (cpu.empty() || cpu == "native");
}

const Features &hostFeatures() {
  static const Features host = [] {
    Features features;
#if defined(__aarch64__) && defined(__linux__)
    // LLVM reports none of the dot products here.
    features = readArmFeatures(getauxval);
#endif
    for (const auto &entry : llvm::sys::getHostCPUFeatures())
      if (entry.getValue())
        features.insert(entry.getKey().str());
    return features;
  }();
  return host;
}

std::string hostFeatureFlags() {
  std::set<std::string> flags;
  auto add = [&](llvm::StringRef name) {
    bool present = hostFeatures().count(std::string_view(name)) != 0;
    flags.insert((present ? "+" : "-") + name.str());
  };
  for (const auto &entry : llvm::sys::getHostCPUFeatures())
    add(entry.getKey());
  for (const CpuFeature &row :
       tableOf(llvm::Triple(llvm::sys::getProcessTriple())))
    add(row.name);
  return llvm::join(flags, ",");
}

llvm::StringRef findMissingFeature(const llvm::Triple &triple,
                                   const Features &needed,
                                   const Features &present) {
  for (const CpuFeature &row : optionalFeatures(triple, needed))
    if (present.count(std::string_view(row.name)) == 0)
      return row.name;
  return "";
}

} // namespace deeptile
