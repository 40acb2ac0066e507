//===- PlanTest.cpp - The instruction table, pins and variants ------------===//

#include "analysis/model/Variants.h"
#include "test/unit/Samples.h"

#include <algorithm>

namespace deeptile::test {
namespace {

constexpr Element kI8{Element::Signed, 8}, kU8{Element::Unsigned, 8},
    kI16{Element::Signed, 16}, kI32{Element::Signed, 32},
    kF16{Element::Float, 16}, kBF16{Element::BFloat, 16}, kF32{};

TEST(Elements, HoldOnlyWhatTheyCanRepresent) {
  EXPECT_TRUE(kI16.holds(kU8));
  EXPECT_TRUE(kF32.holds(kBF16));
  EXPECT_TRUE(kF32.holds(kF16));
  EXPECT_FALSE(kI8.holds(kU8));
  EXPECT_FALSE(kU8.holds(kI8));
  EXPECT_FALSE(kF16.holds(kBF16));
  EXPECT_FALSE(kBF16.holds(kF16));
  EXPECT_FALSE(kF32.holds(kI8));
}

TEST(Instructions, EachRowHasItsOwnIdAndFillsARegister) {
  for (const Instruction &row : instructionTable()) {
    SCOPED_TRACE(row.name);
    EXPECT_EQ(findInstruction(row.id), &row);
    EXPECT_EQ(row.lhs.bits, row.rhs.bits);
    EXPECT_EQ(row.lhs.bits * row.depth, row.sum.bits * row.rows);
    EXPECT_TRUE(std::any_of(allTargets().begin(), allTargets().end(),
                            [&](const Target &t) { return row.runsOn(t); }));
  }
}

TEST(Instructions, TheFastestExactOneComesFirst) {
  auto first = [](Element a, Element b, Element sum, const Target &target) {
    Problem problem = matmul(64, 64, 64, a, sum);
    problem.b.value = b;
    return std::string(usableInstructions(problem, target).front()->name);
  };
  EXPECT_EQ(first(kF32, kF32, kF32, avx2()), "fma-f32");
  EXPECT_EQ(first(kBF16, kBF16, kF32, avx2()), "fma-f32");
  EXPECT_EQ(first(kF16, kBF16, kF32, avx512()), "fma-f32");
  EXPECT_EQ(first(kI8, kI8, kI32, avx2()), "avx2-i8");
  EXPECT_EQ(first(kU8, kU8, kI32, avx2()), "avx2-i16");
  EXPECT_EQ(first(kI8, kU8, kI32, avx512()), "avx512vnni-u8-i8");
  EXPECT_EQ(first(kI8, kI8, kI32, avx512()), "avx512vnni-i8");
  EXPECT_EQ(first(kU8, kU8, kI32, avx512()), "avx512vnni-u8");
  Target narrowed =
      describeCpu("x86_64", "cascadelake",
                  {"avx", "avx2", "avx512bw", "avx512vl", "avx512vnni"}, 256);
  EXPECT_EQ(first(kU8, kI8, kI32, narrowed), "avxvnni-u8-i8");
  EXPECT_EQ(first(kI32, kI8, kI32, avx512()), "portable-i32");
  EXPECT_EQ(first(kF32, kF32, kF32, allTargets().back()), "portable-f32");
}

std::string refusal(std::initializer_list<std::pair<Setting, int64_t>> values) {
  Pins pins = {};
  for (auto [setting, value] : values)
    pins[setting] = value;
  return checkPins(pins, matmul(8, 8, 8), avx2()).value_or("accepted");
}

TEST(Pins, OutOfRangeAreRefusedByName) {
  for (const SettingInfo &info : allSettings())
    for (int64_t value : {int64_t{0}, int64_t{-1}, info.limit + 1, INT64_MAX})
      EXPECT_EQ(refusal({{info.setting, value}})
                    .find("'" + std::string(info.name) + "' must be"),
                0U)
          << info.name << " = " << value;
}

TEST(Pins, ThatTheOpOrTargetCannotHonourAreRefused) {
  auto says = [](const std::string &message, const char *part) {
    EXPECT_NE(message.find(part), std::string::npos) << message;
  };
  says(refusal({{Setting::MThreads, 64}, {Setting::KThreads, 64}}), "accepted");
  says(refusal({{Setting::MThreads, 64}, {Setting::KThreads, 65}}), "product");
  says(refusal({{Setting::MTileDim, 2}}), "from 1 to 1");
  says(refusal({{Setting::InstructionId, 999}}),
       "not in the instruction table");
  says(refusal({{Setting::InstructionId, 15}}), "the target lacks");
  says(refusal({{Setting::InstructionId, 8}}), "can't compute");
}

TEST(Variants, AStaticProblemHasOne) {
  EXPECT_EQ(listVariants(matmul(3, 500, 500)).size(), 1U);
}

TEST(Variants, SomeRowsHaveTheirOwnUnlessTheWeightsArePackedAlready) {
  Problem problem = matmul(100, 1000, 1000);
  problem.dims[problem.findDim(Axis::M, 1)].dynamic = true;
  auto conditions = [&] {
    std::string text;
    for (const Variant &variant : listVariants(problem))
      text += variant.describe() + "; ";
    return text;
  };
  EXPECT_EQ(conditions(), "if M <= 12; if M <= 56; if M <= 160; otherwise; ");
  problem.b.constant = true;
  EXPECT_EQ(conditions(), "if M <= 12; otherwise; ");
}

TEST(Variants, ChangeOnlyDynamicExtentsAndEndWithTheGeneralOne) {
  forSamples(200, 4096, [](const Sample &s) {
    Problem problem = s.problem;
    for (Dim &dim : problem.dims)
      dim.dynamic = dim.extent % 2 == 0;
    std::vector<Variant> variants = listVariants(problem);
    EXPECT_TRUE(variants.back().axes.empty());
    for (const Variant &variant : variants)
      for (int d = 0; d < problem.rank(); ++d) {
        int64_t extent = variant.problem.dims[d].extent;
        if (problem.dims[d].dynamic)
          EXPECT_GT(extent, 1);
        else
          EXPECT_EQ(extent, problem.dims[d].extent);
      }
  });
}

} // namespace
} // namespace deeptile::test
