//===- ModelsTest.cpp - Attention, chains of layers, a transformer --------===//

#include "test/execution/Checks.h"

namespace deeptile::test {
namespace {

Program attentionOf(int64_t heads, const Extent &queries, const Extent &keys,
                    bool causal) {
  Program p("attention of " + std::to_string(queries.size) + " on " +
            std::to_string(keys.size));
  Array q = p.argument("f32", {heads, queries, 12});
  Array k = p.argument("f32", {heads, keys, 12});
  p.output(attention(p, q, k, p.argument("f32", {heads, keys, 10}), causal));
  return p;
}

TEST(Models, Attention) {
  EXPECT_TRUE(areRightInNests(
      {attentionOf(2, 19, 23, false), attentionOf(3, 1, 131, false),
       attentionOf(1, 139, 139, true),
       attentionOf(2, dynamic(21), dynamic(21), true)}));
}

TEST(Models, AttentionOnExtremeValues) {
  auto set = [](double value, size_t step) {
    return [=](const Array &x) {
      for (size_t i = 0; i < x.memory->size(); i += step)
        (*x.memory)[i].real = value;
    };
  };
  Programs programs;
  for (const Extent &keys : {Extent(40), dynamic(40)}) {
    // An average of values near the largest float is finite, and their sum is
    // not.
    Program p("large values");
    Array q = p.argument("f32", {2, 5, 12}, set(0, 1));
    Array k = p.argument("f32", {2, keys, 12});
    p.output(attention(p, q, k,
                       p.argument("f32", {2, keys, 10}, set(0x1p126, 1)),
                       /*causal=*/false));
    programs.push_back(p);
  }
  Program p("a NaN among the keys of one head");
  Array q = p.argument("f32", {2, 5, 12});
  Array k = p.argument("f32", {2, 40, 12}, set(NAN, 1000));
  p.output(
      attention(p, q, k, p.argument("f32", {2, 40, 10}), /*causal=*/false));
  programs.push_back(p);
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Models, ChainsOfLayers) {
  Programs programs;
  for (const Extents &shape :
       {Extents{131, 13}, Extents{2, 9, 13}, Extents{dynamic(37), 13}}) {
    Program p("layers " + std::to_string(programs.size()));
    Array x = p.argument("f32", shape);
    for (int64_t width : {40, 21})
      x = addEpilogue(p, Epilogue::Relu, linear(p, x, width));
    p.output(linear(p, x, 1));
    programs.push_back(p);
  }
  EXPECT_TRUE(areRightInNests(programs));
}

TEST(Models, EmptyDimensions) {
  Case empty = einsum("bmkxz,bnkyz->bmnxy", {{'b', 3},
                                             {'m', 286},
                                             {'n', 0},
                                             {'k', 11},
                                             {'x', 1},
                                             {'y', 1},
                                             {'z', 4}});
  EXPECT_TRUE(areRight(
      {empty.with(&Case::types, "u8 i4 i32").with(&Case::a, Producer::Cast),
       attentionOf(2, 300, 0, false), attentionOf(2, 0, 300, false),
       attentionOf(0, 300, 300, false)}));
}

constexpr int64_t kWidth = 24, kHeadWidth = 8;

Array selfAttention(Program &p, const Array &x) {
  auto heads = [&] {
    Array split = p.split(linear(p, x, kWidth), 2, kHeadWidth);
    return p.merge(p.transpose(split, {0, 2, 1, 3}), 0);
  };
  Array queries = heads(), keys = heads(), values = heads();
  Array mixed = p.split(attention(p, queries, keys, values, /*causal=*/true), 0,
                        kWidth / kHeadWidth);
  return linear(p, p.merge(p.transpose(mixed, {0, 2, 1, 3}), 2), kWidth);
}

TEST(Models, TransformerBlock) {
  Program p("transformer block");
  Array x = p.argument("f32", {2, 11, kWidth});
  x = layerNorm(p, add(p, x, selfAttention(p, x)));
  Array hidden = addEpilogue(p, Epilogue::Gelu, linear(p, x, 2 * kWidth));
  x = add(p, x, linear(p, hidden, kWidth));
  p.output(x);
  // Slack compounds from layer to layer; the check must still be a strict one.
  for (const Number &number : *x.memory)
    ASSERT_LT(number.slack, 0.005);
  EXPECT_TRUE(areTiledRight({p}));
}

} // namespace
} // namespace deeptile::test
