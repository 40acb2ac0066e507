//===- HostTest.cpp - What is read from the operating system --------------===//

#include "analysis/readers/CpuFeatures.h"
#include "analysis/readers/CpuQuota.h"

#include "gtest/gtest.h"

#include <map>

using namespace deeptile;

static int64_t quotaOf(std::map<std::string, std::string> files) {
  return readCpuQuota([&](const std::string &path) { return files[path]; });
}

namespace {

TEST(Host, ArmFeaturesComeFromTheAuxiliaryVector) {
  // Linux's HWCAP_ASIMDDP, and its HWCAP2_I8MM and HWCAP2_BF16.
  EXPECT_EQ(readArmFeatures(
                [](uint32_t key) { return key == 16 ? 1 << 20 : 3 << 13; }),
            (Features{"bf16", "dotprod", "fp-armv8", "i8mm", "neon"}));
  EXPECT_EQ(readArmFeatures([](uint32_t) { return 0; }),
            (Features{"fp-armv8", "neon"}));
}

TEST(Host, OnlyFeaturesThatCodeUsesCanBeMissing) {
  llvm::Triple x86("x86_64-unknown-linux-gnu");
  EXPECT_EQ(findMissingFeature(x86, {"avx", "avx2", "rdrnd"}, {"avx"}), "avx2");
  EXPECT_EQ(findMissingFeature(x86, {"avx", "rdrnd"}, {"avx"}), "");
}

TEST(Host, TheTightestQuotaOfAGroupAndItsParentsHolds) {
  EXPECT_EQ(quotaOf({{"/proc/self/cgroup", "0::/a/b/c\n"},
                     {"/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n"},
                     {"/sys/fs/cgroup/a/b/cpu.max", "800000 100000\n"},
                     {"/sys/fs/cgroup/a/cpu.max", "250000 100000\n"}}),
            3);
  EXPECT_EQ(quotaOf({{"/proc/self/cgroup", "0::/\n"},
                     {"/sys/fs/cgroup/cpu.max", "1000 100000\n"}}),
            1);
}

TEST(Host, AVersion1ContainerSeesItsGroupAtTheTop) {
  std::map<std::string, std::string> files = {
      {"/proc/self/cgroup", "5:cpuset:/\n4:cpuacct,cpu:/docker/1f\n"},
      {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
      {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"}};
  EXPECT_EQ(quotaOf(files), 4);
  files["/sys/fs/cgroup/cpu/cpu.cfs_quota_us"] = "-1\n";
  EXPECT_EQ(quotaOf(files), INT64_MAX);
  EXPECT_EQ(quotaOf({}), INT64_MAX);
}

} // namespace
