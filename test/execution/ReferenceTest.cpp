//===- ReferenceTest.cpp - The checks can say no --------------------------===//

#include "test/execution/Checks.h"
#include "test/execution/support/RandomProgram.h"

#include <gmock/gmock.h>

namespace deeptile::test {
namespace {

using testing::HasSubstr;

/// The verdict on `program` after `from` in its text has become `to`.
std::string verdictOnEdit(const Program &program, const std::string &from,
                          const std::string &to) {
  std::string text = moduleText(program);
  text.replace(text.find(from), from.size(), to);
  return toString(
      checkKernel(cantFail(compile(text, quickOptions())).front(), program));
}

TEST(Reference, AgreesWithAProductWorkedByHand) {
  auto counting = [](const Array &x) {
    for (auto [position, number] : llvm::enumerate(*x.memory))
      number = makeNumber(x.type, static_cast<double>(position + 1));
  };
  Program p("by hand");
  Array a = p.argument("i8", {2, 3}, counting);
  Array b = p.argument("i8", {3, 2}, counting);
  Array c = addMatmul(p, a, b, p.fill(p.empty("i8", {2, 2}), 70));
  EXPECT_EQ(c.at({0, 0}).integer, 70 + 22);
  EXPECT_EQ(c.at({0, 1}).integer, 70 + 28);
  EXPECT_EQ(c.at({1, 0}).integer, 70 + 49);
  EXPECT_EQ(c.at({1, 1}).integer, 70 + 64 - 256);
}

TEST(Reference, RejectsAnotherComputation) {
  EXPECT_THAT(verdictOnEdit(matmul(5, 6, 7), "arith.addf", "arith.subf"),
              HasSubstr("result 0: at [0, 0]"));
  EXPECT_THAT(verdictOnEdit(matmul(5, 6, 7).with(&Case::types, "u8 i8 i32"),
                            "extui", "extsi"),
              HasSubstr("result 0"));
}

TEST(Reference, RejectsASumThatIsOffByLessThanOneTerm) {
  EXPECT_THAT(verdictOnEdit(matmul(3, 3, 2000).with(&Case::fill, 1), "1.00000",
                            "1.01000"),
              HasSubstr("9 of 9 elements are wrong"));
}

TEST(Reference, RejectsLostPrecision) {
  Program p = matmul(4, 4, 100).with(&Case::types, "f64 f64 f64");
  EXPECT_THAT(verdictOnEdit(p, "%t3.product = arith.mulf %x0,",
                            "%narrow = arith.truncf %x0 : f64 to f32\n"
                            "%wide = arith.extf %narrow : f32 to f64\n"
                            "%t3.product = arith.mulf %wide,"),
              HasSubstr("result 0"));
}

TEST(Reference, RejectsAHalfPrecisionSumThatStalls) {
  Program p("stalled");
  p.errors = Errors::Worst;
  Array ones = p.fill(p.empty("bf16", {300}), 1);
  Array sum =
      p.op("i,i->", {ones, ones}, p.fill(p.empty("bf16", {}), 0), multiplyAdd);
  jit::Buffer actual = sum.toBuffer();
  EXPECT_TRUE(succeeds(sum.check(actual)));
  actual.setNumber({}, 256);
  EXPECT_THAT(toString(sum.check(actual)), HasSubstr("it is 256"));
}

TEST(Reference, RejectsTheOtherZero) {
  Program p("zeros");
  p.output(p.fill(p.empty("f32", {3}), 0));
  EXPECT_THAT(verdictOnEdit(p, "constant 0.0", "constant -0.0"),
              HasSubstr("wrong sign"));
}

// A tester whose results are mostly unknown or empty would pass anything.
TEST(Reference, KnowsMostResultsOfRandomPrograms) {
  int results = 0, known = 0;
  for (uint64_t seed = 0; seed < 300; ++seed)
    for (const Array &result : drawProgram(seed, allSteps(seed)).results) {
      int64_t tight = llvm::count_if(*result.memory, [](const Number &x) {
        return !std::isnan(x.real) &&
               x.slack <= 0.05 * (std::abs(x.real) + 0.01);
      });
      ++results;
      known += 2 * tight > result.size() ? 1 : 0;
    }
  EXPECT_GT(known, results * 8 / 10);
}

TEST(Reference, RejectsAWriteBetweenRows) {
  Program p("gaps", /*onMemRefs=*/true);
  p.fill(p.window(p.argument("f32", {4, 4}), {0, 0}, {4, 3}), 1);
  EXPECT_THAT(verdictOnEdit(p, "return",
                            "linalg.fill ins(%1 : f32) outs(%arg0 : "
                            "memref<4x4xf32>)\n return"),
              HasSubstr("the memory of %arg0: at [3]"));
}

TEST(Reference, NoticesAnOpThatWasNotTiled) {
  EXPECT_THAT(toString(checkTiled({matmul(4, 0, 4)})), HasSubstr("not tiled"));
}

TEST(ReferenceDeathTest, StopsAtAReadPastEitherEnd) {
  Program p("overrun", /*onMemRefs=*/true);
  p.argument("f32", {4});
  for (std::string index : {"-1", "4"})
    EXPECT_EXIT(verdictOnEdit(
                    p, "return",
                    "%i = arith.constant " + index +
                        " : index\n %x = memref.load %arg0[%i] : "
                        "memref<4xf32>\n %c = arith.constant 0 : index\n"
                        "memref.store %x, %arg0[%c] : memref<4xf32>\n return"),
                testing::KilledBySignal(SIGSEGV), "");
}

} // namespace
} // namespace deeptile::test
