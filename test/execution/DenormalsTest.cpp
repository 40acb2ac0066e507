//===- DenormalsTest.cpp - bf16 dot products keep denormal factors --------===//

#include "test/execution/Checks.h"
#include "test/execution/support/Cpus.h"
#include "test/execution/support/Process.h"

namespace deeptile::test {
namespace {

constexpr int64_t kM = 14, kN = 37, kK = 71;

/// Where a product's one denormal is.
struct Place {
  bool inA;
  /// Along M or N, and along K.
  int64_t own, k;
  enum : uint8_t { Argument, Dynamic, Constant, Computed } source = Argument;
  /// With many more columns than rows, kernels search B themselves.
  int64_t columns = kN;
};

/// The denormal meets huge numbers, which otherwise meet zeros. So the results
/// that it belongs to are far off if it is read as zero.
Program withDenormal(Place place, const std::string &pins) {
  Program p(
      llvm::formatv("a denormal in {0}[{1}, k = {2}] of kind {3} with {4}",
                    place.inA ? "A" : "B", place.own, place.k,
                    static_cast<int>(place.source), pins));
  bool computed = place.source == Place::Computed;
  // The smallest denormal and, negated, the largest.
  double denormal = place.k % 2 == 0 ? 0x1p-133 : -0x7fp-133;
  auto factor = [&](bool isA) {
    int64_t extent = isA ? kM : place.columns;
    bool holds = isA == place.inA;
    Edit edit = [&](const Array &x) {
      for (int64_t own = 0; own < extent; ++own)
        (isA ? x.at({own, place.k}) : x.at({place.k, own})).real =
            !holds             ? 0x1p127
            : own == place.own ? denormal * (computed ? 0x1p10 : 1)
                               : 0;
    };
    Extents extents = {extent, kK};
    if (place.source == Place::Dynamic)
      extents = {dynamic(extent), dynamic(kK)};
    if (!isA)
      std::swap(extents[0], extents[1]);
    return holds && place.source == Place::Constant
               ? p.constant("bf16", extents, /*asResource=*/isA, edit)
               : p.argument("bf16", extents, edit);
  };
  Array a = factor(true), b = factor(false);
  Array c = p.fill(p.empty("f32", {a.extents[0], b.extents[1]}), 0);
  auto body = [&](In in) {
    auto side = [&](bool isA) {
      const Expr &element = in[isA ? 0 : 1];
      return convert(computed && isA == place.inA ? element * 0x1p-10 : element,
                     "f32");
    };
    return addProduct(in[2], side(true), side(false));
  };
  p.output(p.op("mk,kn->mn", {a, b}, c, body, {"generic", "", pins}));
  return p;
}

Programs programsFor(int64_t row) {
  auto on = [&](Place place, const std::string &pins) {
    return withDenormal(place,
                        "instruction = " + std::to_string(row) + ", " + pins);
  };
  const std::string blocks = "MBlock = 6, NBlock = 20, KBlock = 24, ";
  Programs programs = {
      on({true, 0, 0}, "packA = 1, packB = 1, vectorAxis = 2"),
      on({false, kN - 1, kK - 1}, "packA = 1, packB = 1, vectorAxis = 1"),
      on({true, kM - 1, kK - 1}, blocks + "packA = 3, outerTileAxis = 1"),
      on({false, 21, 25}, blocks + "packB = 2, outerBlockAxis = 1"),
      on({false, 21, 25}, blocks + "packB = 2, outerBlockAxis = 2"),
      on({true, 7, 48}, "MThreads = 2, KThreads = 2, innermostMBlock = 4"),
      on({false, 3, 66}, "spreadLoop = 4, KBlock = 8, packA = 1, packB = 1"),
      on({true, 5, kK - 1, Place::Dynamic}, "MBlock = 6"),
      on({false, 9, 30, Place::Constant}, "packB = 4"),
      on({true, 9, 31, Place::Constant}, "packA = 1"),
      on({true, 2, 40, Place::Computed}, "packA = 1"),
      on({false, 36, 40, Place::Computed}, "packB = 2"),
      on({false, 98, kK - 1, Place::Argument, 99}, "vectorAxis = 2, packB = 1"),
      on({false, 40, 26, Place::Argument, 99},
         blocks + "vectorAxis = 2, packB = 2"),
      on({true, 4, 9, Place::Argument, 99}, "vectorAxis = 2")};
  if (findInstruction(row)->sumsAlongK())
    for (int64_t columns : {kN, 2 * kN})
      programs.push_back(
          on({false, 36, 69, Place::Argument, columns}, "vectorAxis = 3"));
  return programs;
}

/// Runs `programs` as compiled for `cpu`, on the host or under qemu.
llvm::Error checkOn(const Cpu &cpu, const Programs &programs, bool fastMath) {
  jit::Options options = cpu.select(quickOptions());
  options.fastMath = fastMath;
  if (cpu.runsOnHost())
    return check(programs, options);
  // The test's executables have no OpenMP runtime for Arm.
  options.threads = 1;
  Executable executable;
  if (llvm::Error error = executable.build(programs, options))
    return error;
  return executable.check().takeError();
}

class FlushingRow : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override {
    cpu = llvm::find_if(allCpus().drop_front(), [](const Cpu &candidate) {
      return findInstruction(GetParam())->runsOn(candidate.target);
    });
    if (!cpu->runsOnHost() && cpu->triple != kArmTriple)
      GTEST_SKIP() << "neither the host nor qemu can execute this row";
  }

  const Cpu *cpu = nullptr;
};

TEST_P(FlushingRow, KeepsADenormalWhereverItIs) {
  EXPECT_TRUE(succeeds(checkOn(*cpu, programsFor(GetParam()), false)));
}

TEST_P(FlushingRow, FlushesItUnderFastMath) {
  std::string problem =
      toString(checkOn(*cpu, {programsFor(GetParam()).front()}, true));
  EXPECT_NE(problem.find("result 0"), std::string::npos) << problem;
}

INSTANTIATE_TEST_SUITE_P(Denormals, FlushingRow, testing::Values(14, 22, 23));

TEST(Denormals, AreKeptByThePlannersChoice) {
  Programs programs;
  for (auto source : {Place::Argument, Place::Constant, Place::Computed})
    programs.push_back(withDenormal({false, 36, 70, source}, ""));
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Denormals, AreKeptByStockLoweringOfAGuardedNest) {
  Program program = withDenormal({true, 3, 5}, "instruction = 14");
  jit::Module module = cantFail(jit::Module::parse(moduleText(program)));
  ASSERT_TRUE(succeeds(module.runPasses(
      "deep-tile-contraction-op{triple=x86_64 cpu=znver4 threads=1}")));
  ASSERT_TRUE(module.str().find("scf.for") != std::string::npos);
  jit::Options options = quickOptions();
  options.lowering = jit::Lowering::Reference;
  auto kernels = cantFail(jit::Kernel::compileAll(std::move(module), options));
  EXPECT_TRUE(succeeds(checkKernel(kernels[0], program)));
}

} // namespace
} // namespace deeptile::test
