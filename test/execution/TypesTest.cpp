//===- TypesTest.cpp - Every element type, over its whole range -----------===//

#include "test/execution/Checks.h"

namespace deeptile::test {
namespace {

Edit everywhere(double value) {
  return
      [=](const Array &x) { llvm::fill(*x.memory, makeNumber(x.type, value)); };
}

TEST(Types, PackedInBlocks) {
  Programs programs;
  for (const char *types : allTypes())
    programs.push_back(
        matmul(14, 27, 37)
            .with(&Case::types, types)
            .with(&Case::pins, kSmallBlocks + ", packA = 2, packB = 2"));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Types, OneRowAddedToAnArgument) {
  Programs programs;
  for (const char *types : allTypes())
    programs.push_back(matmul(1, 35, 67)
                           .with(&Case::types, types)
                           .with(&Case::fill, std::nullopt));
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Types, AlongKAndSplit) {
  Programs programs;
  for (const char *types : allTypes())
    programs.push_back(matmul(2, 3, 139)
                           .with(&Case::spec, "mk,nk->mn")
                           .with(&Case::types, types)
                           .with(&Case::fill, 1)
                           .with(&Case::pins, "KThreads = 2, vectorAxis = 3"));
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Types, NamedOpsConvertAsTheirAttributeSays) {
  Programs programs;
  for (const char *types :
       {"i8 i8 i32", "u8 u8 i32", "u16 u16 f32", "i32 i32 i16", "bf16 f16 f32"})
    programs.push_back(
        matmul(5, 18, 21).with(&Case::op, "matmul").with(&Case::types, types));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Types, NamedOpsOnBooleansAreAndThenOr) {
  Program p("boolean matmul");
  Edit sparse = [](const Array &x) {
    for (auto [position, number] : llvm::enumerate(*x.memory))
      number.integer = position % 2 ? 0 : number.integer;
  };
  Array a = p.argument("i1", {9, 7}, sparse), b = p.argument("i1", {7, 19});
  // True is -1.
  p.output(p.op("mk,kn->mn", {a, b}, p.fill(p.empty("i1", {9, 19}), 0),
                [](In in) { return minimum(in[2], maximum(in[0], in[1])); },
                {"matmul"}));
  EXPECT_TRUE(areTiledRight({p}));
}

TEST(Types, IntegersNeverSaturate) {
  struct Extreme {
    const char *type;
    double a, b;
    bool isUnsigned;
  };
  Programs programs;
  for (Extreme extreme : {Extreme{"i8", -128, -128, false},
                          {"i8", 255, 127, true},
                          {"i8", 255, -128, true},
                          {"i16", -32768, -32768, false}}) {
    Program p("extremes " + std::to_string(programs.size()));
    Array a = p.argument(extreme.type, {7, 259}, everywhere(extreme.a));
    Array b = p.argument(extreme.type, {259, 17}, everywhere(extreme.b));
    p.output(p.op("mk,kn->mn", {a, b}, p.argument("i32", {7, 17}), [&](In in) {
      return addProduct(in[2], convert(in[0], "i32", extreme.isUnsigned),
                        convert(in[1], "i32"));
    }));
    programs.push_back(p);
  }
  EXPECT_TRUE(areRightInNests(programs));
}

// A sum of ones that is kept in bf16 sticks at 256, and in f16 at 2,048.
TEST(Types, HalfPrecisionSumsAreKeptInF32) {
  Programs programs;
  for (const char *type : {"bf16", "f16"})
    for (const char *pins : {"", "KBlock = 1", "KThreads = 3, KBlock = 1"}) {
      Program p(type + (" ones with " + std::string(pins)));
      Array a = p.argument(type, {2, 7000}, everywhere(1));
      Array b = p.argument(type, {7000, 3}, everywhere(1));
      p.output(addMatmul(p, a, b, p.argument(type, {2, 3}), pins));
      programs.push_back(p);
    }
  EXPECT_TRUE(areTiledRight(programs));
}

// They sit in the last row, column and step, next to any padding.
TEST(Types, NanAndInfinityReachTheirOwnSumsOnly) {
  Programs programs;
  for (const char *type : {"f32", "f64", "bf16", "f16"})
    for (const char *pins : {"packA = 2, packB = 2", "vectorAxis = 3"}) {
      Program p(type + (" not finite with " + std::string(pins)));
      Array a = p.argument(type, {7, 13}, [](const Array &x) {
        x.at({6, 12}).real = HUGE_VAL;
        x.at({2, 0}).real = NAN;
        x.at({3, 12}).real = 0;
      });
      Array b = p.argument(type, {13, 19}, [](const Array &x) {
        x.at({12, 18}).real = -HUGE_VAL;
      });
      Array c = addMatmul(p, a, b, p.fill(p.empty(type, {7, 19}), 0), pins);
      p.output(addEpilogue(p, Epilogue::Relu, c));
      p.output(c);
      programs.push_back(p);
    }
  EXPECT_TRUE(areRightInNests(programs));
}

} // namespace
} // namespace deeptile::test
