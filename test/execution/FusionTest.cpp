//===- FusionTest.cpp - Producers, epilogues and constant weights ---------===//

#include "test/execution/Checks.h"

namespace deeptile::test {
namespace {

template <typename Enum>
std::vector<Enum> upTo(Enum last) {
  std::vector<Enum> values;
  for (int value = 0; value <= static_cast<int>(last); ++value)
    values.push_back(static_cast<Enum>(value));
  return values;
}

Array product(Program &p, const Array &a, const Array &b) {
  Array zeros = p.fill(p.empty("f32", {a.extents[0], b.extents[1]}), 0);
  return addMatmul(p, a, b, zeros, kSmallBlocks);
}

Array squareProduct(Program &p) {
  Array a = p.argument("f32", {27, 27});
  return product(p, a, p.argument("f32", {27, 27}));
}

TEST(Producers, OnEitherSide) {
  Programs programs;
  for (Producer producer : upTo(Producer::NibbleGroups))
    for (auto side : {&Case::a, &Case::b})
      programs.push_back(matmul(15, 22, 96)
                             .with(side, producer)
                             .with(&Case::types, producer == Producer::Cast
                                                     ? "bf16 i8 f32"
                                                     : "f32 f32 f32")
                             .with(&Case::pins, kSmallBlocks));
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Producers, QuantizedWeightsTimesOneRow) {
  for (Producer producer :
       {Producer::Int8Groups, Producer::Int4Groups, Producer::NibbleGroups}) {
    Case row = matmul(1, 21, 144).with(&Case::b, producer);
    Programs programs = {row, row.with(&Case::spec, "mk,nk->mn")};
    EXPECT_TRUE(areTiledRight(programs));
    // The weights become floats in the nest, and never as a whole.
    EXPECT_TRUE(areRightInNests(
        programs, avx2Options(),
        producer == Producer::NibbleGroups ? "arith.uitofp" : "arith.sitofp"));
  }
}

TEST(Producers, ThatAreAlsoResultsStay) {
  Program p("returned producer");
  Array a = p.transpose(p.argument("f32", {13, 17}), {1, 0});
  Array b = addEpilogue(p, Epilogue::Relu, p.argument("f32", {13, 21}));
  for (const Array &result : {product(p, a, b), a, b})
    p.output(result);
  EXPECT_TRUE(areTiledRight({p}));
}

// Padding that went through these would add to the sums, or divide by zero.
TEST(Producers, NeverSeePadding) {
  for (const char *pins :
       {"packA = 2, packB = 2", "packB = 1", "vectorAxis = 3"})
    for (const char *type : {"f32", "i32"}) {
      Program p(type + (" reciprocals with " + std::string(pins)));
      Edit positive = [](const Array &array) {
        for (Number &number : *array.memory)
          number.integer = 1 + (number.integer & 7);
      };
      Array a = p.argument(type, {5, 13}, positive);
      Array b = p.argument(type, {13, 19}, positive);
      // A producer that divides is not fused, so the body divides itself.
      Expr hundred = literal(type, 100);
      p.output(p.op("mk,kn->mn", {a, b}, p.argument(type, {5, 19}),
                    [&](In in) {
                      return addProduct(in[2], hundred / in[0],
                                        hundred / in[1]);
                    },
                    {"generic", "", pins}));
      EXPECT_TRUE(
          areRightInNests({p}, avx2Options(),
                          a.type.isInteger() ? "arith.divsi" : "arith.divf"));
    }
}

TEST(ConstantWeights, OfEveryWidth) {
  Programs programs;
  for (const char *types : {"f32 f32 f32", "f64 f64 f64", "f32 bf16 f32",
                            "f16 f16 f32", "u8 i8 i32", "i8 u8 i32"})
    for (Producer producer : {Producer::Constant, Producer::Resource})
      programs.push_back(matmul(7, 27, 21)
                             .with(&Case::types, types)
                             .with(&Case::b, producer)
                             .with(&Case::pins, kSmallBlocks + ", packB = 4"));
  programs.push_back(matmul(7, 27, 21)
                         .with(&Case::storage, Storage::MemRef)
                         .with(&Case::a, Producer::Constant)
                         .with(&Case::pins, "packA = 4"));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(ConstantWeights, SharedBetweenLayoutsAndWithOtherOps) {
  Program p("shared weights");
  Array w = p.constant("f32", {21, 21}, /*asResource=*/true);
  Array x = p.argument("f32", {21, 21});
  p.output(product(p, product(p, x, w), w));
  p.output(product(p, x, p.transpose(w, {1, 0})));
  p.output(product(p, w, x));
  p.output(add(p, x, w));
  EXPECT_TRUE(areTiledRight({p}));
}

TEST(Epilogues, RunOnceAfterTheLastBlockOfK) {
  Programs programs;
  for (Epilogue epilogue : upTo(Epilogue::Requantize))
    for (const std::string &pins : {kSmallBlocks, kSplitK})
      programs.push_back(
          matmul(15, 27, 22)
              .with(&Case::epilogues, {epilogue})
              .with(&Case::types, epilogue == Epilogue::Requantize
                                      ? "i8 i8 i32"
                                      : "f32 f32 f32")
              .with(&Case::pins, pins));
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Epilogues, InChains) {
  Case chain =
      matmul(15, 27, 22)
          .with(&Case::pins, kSmallBlocks)
          .with(&Case::epilogues, {Epilogue::Bias, Epilogue::Gelu,
                                   Epilogue::Mask, Epilogue::Residual});
  EXPECT_TRUE(areRightInNests({chain}, quickOptions(), "math.erf"));
  EXPECT_TRUE(areRightBothWays(
      {chain, chain.with(&Case::keepsProduct, true),
       chain.with(&Case::dynamic, "m"), chain.with(&Case::fill, std::nullopt),
       chain.with(&Case::storage, Storage::TensorToMemRef),
       chain.with(&Case::types, "bf16 bf16 bf16"),
       chain.with(&Case::pins, "MThreads = 2, NThreads = 2"),
       chain.with(&Case::sizes, {{'m', 3}, {'n', 5}, {'k', 0}})}));
}

TEST(Epilogues, ThatCannotBeFusedAreStillRight) {
  Programs programs;
  auto addProgram = [&](const char *title, auto build) {
    Program p(title);
    p.output(build(p, squareProduct(p)));
    programs.push_back(p);
  };
  addProgram("plus its own transpose", [](Program &p, const Array &y) {
    return add(p, y, p.transpose(y, {1, 0}));
  });
  addProgram("plus another product", [](Program &p, const Array &y) {
    return add(p, y, squareProduct(p));
  });
  addProgram("plus a product of itself", [](Program &p, const Array &y) {
    return add(p, y, product(p, y, y));
  });
  addProgram("broadcast", [](Program &p, const Array &y) {
    return add(p, p.argument("f32", {2, 27, 27}), y);
  });
  addProgram("its diagonal", [](Program &p, const Array &y) {
    return p.op("ii->i", {y}, p.empty("f32", {27}),
                [](In in) { return in[0]; });
  });
  addProgram("reduced", softmax);
  EXPECT_TRUE(areRightInNests(programs));
}

// Bufferization may reuse a dead factor's memory for the epilogue's result.
TEST(Epilogues, MayOverwriteAFactor) {
  Program p("result in a factor's place");
  Array b = p.argument("f32", {27, 27}), a = squareProduct(p);
  p.output(p.op("ij->ij", {product(p, a, b)}, a,
                [](In in) { return in[0] + in[1]; }));
  EXPECT_TRUE(areRightInNests({p}));
}

TEST(Epilogues, DoNotOverwriteAProductThatALaterOneReads) {
  Program p("updated in place, then read as it was");
  Array y = squareProduct(p);
  p.output(p.op("->ij", {p.scalar("f32", 3)}, y,
                [](In in) { return in[0] * in[1]; }));
  p.output(product(p, y, p.argument("f32", {27, 27})));
  EXPECT_TRUE(areTiledRight({p}));
}

} // namespace
} // namespace deeptile::test
