//===- BufferTest.cpp - Buffers, and comparisons that must say no ---------===//

#include "tools/jit/Compare.h"

#include "gtest/gtest.h"

#include <cmath>

using namespace deeptile::jit;
using llvm::cantFail;

static std::string verdict(const Buffer &actual, const Buffer &expected,
                           const Tolerance &tolerance = {}) {
  return llvm::toString(compare(actual, expected, tolerance));
}

static Buffer scalar(std::complex<double> value, ElementType type = kF32) {
  Buffer buffer = cantFail(Buffer::allocate(type, Index()));
  buffer.setNumber({}, value);
  return buffer;
}

namespace {

TEST(Compare, FindsOneFlippedBitInEveryType) {
  for (const char *name : {"i1", "i5", "i8", "i16", "i32", "i64", "f16", "bf16",
                           "f32", "f64", "complex<f32>", "complex<f64>"}) {
    SCOPED_TRACE(name);
    ElementType type = ElementType::parse(name).value_or(integerType(7));
    EXPECT_EQ(type.str(), name);
    Buffer expected = cantFail(Buffer::allocate(type, Shape{3, 5}));
    expected.fillRandom(1);
    Buffer actual = cantFail(expected.clone(Placement::GuardAfter));
    EXPECT_EQ(verdict(actual, expected), "");
    *static_cast<char *>(actual.address({2, 4})) ^= 1;
    *static_cast<char *>(actual.address({1, 3})) ^= 1;
    std::string message = verdict(actual, expected);
    EXPECT_EQ(message.find("at [1, 3] it is "), 0U) << message;
    EXPECT_NE(message.find("(2 of 15 "), std::string::npos) << message;
  }
}

TEST(Compare, HonoursOffsetAndStrides) {
  Buffer whole = cantFail(Buffer::allocate(integerType(32), Shape{12}));
  for (int64_t i = 0; i < 12; ++i)
    whole.setInteger(i, i);
  Buffer expected = cantFail(Buffer::allocate(integerType(32), Shape{2, 2}));
  std::copy_n(std::begin({5, 9, 6, 10}), 4, expected.data<int32_t>());
  EXPECT_EQ(verdict(whole.view({{2, 2}, {1, 4}, 5}), expected), "");
  EXPECT_EQ(verdict(whole.view({{2, 2}, {4, 1}, 5}), expected),
            "at [0, 1] it is 6, not 9 (2 of 4 elements are wrong)");
  EXPECT_NE(verdict(whole.view({{2, 2}, {1, 4}, 0}), expected), "");
}

TEST(Compare, NoToleranceExcusesNaNOrInfinity) {
  const std::array<double, 4> values = {1, NAN, INFINITY, -INFINITY};
  for (size_t i = 0; i < values.size(); ++i)
    for (size_t j = 0; j < values.size(); ++j) {
      Tolerance any{INFINITY, 1};
      EXPECT_EQ(verdict(scalar(values[i]), scalar(values[j]), any).empty(),
                i == j);
      EXPECT_EQ(verdict(scalar({0, values[i]}, kComplexF32),
                        scalar({0, values[j]}, kComplexF64), any)
                    .empty(),
                i == j);
    }
}

TEST(Compare, AppliesEachPartOfTheTolerance) {
  Buffer slack = scalar(0.25);
  Buffer expected = scalar(2, kF64);
  EXPECT_EQ(verdict(scalar(3), expected, {0.25, 0.25, &slack}), "");
  EXPECT_NE(verdict(scalar(3), expected, {0, 0.25, &slack}), "");
  EXPECT_NE(verdict(scalar(3), expected, {0.25, 0, &slack}), "");
  EXPECT_NE(verdict(scalar(3), expected, {0.25, 0.25}), "");
}

TEST(Compare, RefusesAnotherShapeOrType) {
  auto zeros = [](ElementType type, const Shape &sizes) {
    return cantFail(Buffer::allocate(type, sizes));
  };
  EXPECT_EQ(verdict(zeros(kF32, {2, 3}), zeros(kF32, {3, 2})),
            "it is 2x3xf32, not 3x2xf32");
  EXPECT_NE(verdict(zeros(kF32, {0}), zeros(integerType(32), {0})), "");
  EXPECT_NE(verdict(zeros(kF32, {1}), zeros(kComplexF32, {1})), "");
}

TEST(Buffer, StoresTheBitsThatCodeExpects) {
  EXPECT_EQ(*scalar(1.5, kF16).data<uint16_t>(), 0x3e00);
  EXPECT_EQ(*scalar(1.5, kBF16).data<uint16_t>(), 0x3fc0);
  EXPECT_EQ(scalar({1, 2}, kComplexF32).data<float>()[1], 2);
  Buffer narrow = cantFail(Buffer::allocate(integerType(5), Index()));
  *narrow.data<uint8_t>() = 0x5f;
  EXPECT_EQ(narrow.getInteger({}), -1);
}

TEST(Buffer, RandomDataDependsOnTheSeedAlone) {
  Buffer rows = cantFail(Buffer::allocate(kF32, Shape{4, 3}));
  Buffer columns = cantFail(Buffer::allocate(kF32, Layout{{4, 3}, {1, 5}, 2}));
  rows.fillRandom(7);
  columns.fillRandom(7);
  EXPECT_EQ(verdict(rows, columns), "");
  columns.fillRandom(8);
  EXPECT_NE(verdict(rows, columns), "");
}

TEST(Buffer, RefusesSizesThatOverflow) {
  for (Placement where : {Placement::Aligned, Placement::GuardAfter})
    EXPECT_NE(
        llvm::toString(
            Buffer::allocate(kF32, Shape(3, 1LL << 32), where).takeError())
            .find("too large"),
        std::string::npos);
}

TEST(BufferDeathTest, GuardsCatchOneElementOfOverrun) {
  Buffer after =
      cantFail(Buffer::allocate(kF32, Shape{7}, Placement::GuardAfter));
  Buffer before = cantFail(after.clone(Placement::GuardBefore));
  EXPECT_DEATH(after.data<volatile float>()[7] = 1, "");
  EXPECT_DEATH(before.data<volatile float>()[-1] = 1, "");
}

} // namespace
