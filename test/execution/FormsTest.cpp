//===- FormsTest.cpp - Every op, layout and size --------------------------===//

#include "test/execution/Checks.h"

#include "llvm/Support/FormatVariadic.h"

namespace deeptile::test {
namespace {

TEST(Forms, SizesFromZeroUp) {
  Programs programs;
  for (auto [m, n, k] : std::vector<std::array<int64_t, 3>>{{0, 4, 4},
                                                            {4, 0, 4},
                                                            {4, 4, 0},
                                                            {1, 1, 1},
                                                            {8, 8, 8},
                                                            {5, 17, 3},
                                                            {1, 203, 67},
                                                            {203, 1, 67},
                                                            {67, 203, 1},
                                                            {2, 3, 20011},
                                                            {20011, 3, 2},
                                                            {61, 83, 101}}) {
    Case named = matmul(m, n, k).with(&Case::op, "matmul");
    programs.push_back(named.with(&Case::fill, 1.5));
    programs.push_back(named.with(&Case::fill, std::nullopt));
    if (m * n * k > 0) {
      EXPECT_TRUE(succeeds(checkTiled(programs.back())));
    }
  }
  EXPECT_TRUE(areRightBothWays(programs));
}

TEST(Forms, LargeEnoughToPackAndThreadAtEveryOptimizationLevel) {
  Programs programs = {matmul(131, 149, 163)};
  jit::Options options = quickOptions();
  options.l1CacheSize = 4 << 10;
  options.l2CacheSize = 16 << 10;
  options.l3CacheSize = 64 << 10;
  for (options.optLevel = 0; options.optLevel <= 3; ++options.optLevel)
    EXPECT_TRUE(areRightInNests(programs, options)) << "-O" << options.optLevel;
}

TEST(Forms, NamedOps) {
  Programs programs;
  for (auto [name, spec] : namedOps()) {
    programs.push_back(form(spec, name));
    programs.push_back(form(spec, name)
                           .with(&Case::storage, Storage::MemRef)
                           .with(&Case::fill, std::nullopt));
  }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Forms, NamedOpsWithMaps) {
  Programs programs;
  // Square, so that a dropped transposition still verifies.
  for (const char *spec : {"km,kn->mn", "mk,nk->mn", "km,nk->mn", "k,kn->mn"})
    programs.push_back(matmul(18, 18, 18)
                           .with(&Case::spec, spec)
                           .with(&Case::op, "matmul")
                           .with(&Case::order, "mnk")
                           .with(&Case::fill, std::nullopt));
  for (const char *spec : {"bmk,kn->bmn", "mk,bnk->bmn"})
    programs.push_back(form(spec, "batch_matmul").with(&Case::order, "bmnk"));
  programs.push_back(
      form("kbm,nkb->mnb", "contract").with(&Case::order, "kmnb"));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Forms, QuantizedOps) {
  EXPECT_TRUE(areTiledRight(
      {form("mk,kn->mn", "quantized_matmul").with(&Case::types, "i8 i8 i32"),
       form("bmk,bkn->bmn", "quantized_batch_matmul")
           .with(&Case::types, "i8 i8 i32")}));
}

TEST(Forms, Generics) {
  Programs programs;
  for (const char *spec :
       {"kn,mk->mn", "mk,kn->nm", "m,n->mn", "bm,bn->nbm", "bk,bk->b",
        "kz,zk->", "mbkc,cknb->cnmb", "xkm,nky->ymnx", "mkz,znk->mn",
        "mkxz,nkzy->mnxy", "0mk,k0n->m0n", "mkz,kn->mn"})
    programs.push_back(form(spec));
  programs.push_back(form("mk,kn->mn").with(&Case::order, "knm"));
  for (Spelling spelling :
       {Spelling::Commuted, Spelling::Subtracted, Spelling::Fma})
    programs.push_back(form("mk,kn->mn").with(&Case::spelling, spelling));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Forms, VnniLayouts) {
  Programs programs;
  for (const char *spec :
       {"mkl,knl->mn", "m(kl),knl->mn", "mcx(kl),nckyl->mnxy"})
    for (const char *types : {"bf16 bf16 f32", "i8 i8 i32"})
      programs.push_back(form(spec).with(&Case::types, types));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Forms, DynamicSizes) {
  Programs programs;
  for (const char *loops : {"b", "m", "n", "k"})
    programs.push_back(form("bmk,bkn->bmn").with(&Case::dynamic, loops));
  programs.push_back(form("mk,k->m", "matvec").with(&Case::dynamic, "mk"));
  programs.push_back(form("m0k,kn->mn0").with(&Case::dynamic, "mn"));
  programs.push_back(form("xkm,nkz->mnx").with(&Case::dynamic, "xz"));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Forms, OneDynamicKernelServesEverySize) {
  for (Storage storage : {Storage::Tensor, Storage::MemRef}) {
    auto sized = [&](int64_t m, int64_t n, int64_t k) -> Program {
      return matmul(m, n, k)
          .with(&Case::dynamic, "mnk")
          .with(&Case::storage, storage)
          .with(&Case::fill, 2);
    };
    EXPECT_TRUE(succeeds(checkTiled(sized(1, 1, 1))));
    jit::Kernel kernel =
        cantFail(compile(moduleText(sized(1, 1, 1)), quickOptions())).front();
    for (int64_t m : {0, 1, 2, 5, 13, 70})
      for (int64_t n : {0, 1, 3, 16, 77})
        for (int64_t k : {0, 1, 7, 66})
          EXPECT_TRUE(succeeds(checkKernel(kernel, sized(m, n, k))));
    EXPECT_TRUE(succeeds(checkKernel(kernel, sized(1, 300, 1100))));
    EXPECT_TRUE(succeeds(checkKernel(kernel, sized(310, 9, 530))));
  }
}

TEST(Fills, AreCountedOnceWhenKIsSplit) {
  Case split = matmul(9, 21, 50).with(&Case::pins, kSplitK);
  EXPECT_TRUE(areTiledRight(
      {split.with(&Case::fill, 100), split.with(&Case::fill, std::nullopt),
       split.with(&Case::fill, 100).with(&Case::dynamic, "k")}));
}

TEST(Fills, MayBeSharedAndReturned) {
  Program p("shared fill");
  Array a = p.argument("f32", {14, 14}), b = p.argument("f32", {14, 14});
  Array filled = p.fill(p.empty("f32", {14, 14}), 2);
  p.output(addMatmul(p, a, b, filled));
  p.output(addMatmul(p, b, addMatmul(p, a, a, filled), filled));
  p.output(filled);
  EXPECT_TRUE(areTiledRight({p}));
}

TEST(Fills, OnMemRefsAreSeenByWhatComesBetween) {
  Program p("fill, read, multiply", /*onMemRefs=*/true);
  Array a = p.argument("f32", {9, 9}), c = p.fill(p.argument("f32", {9, 9}), 2);
  p.store(c);
  addMatmul(p, a, a, c);
  Program q("fill, overwrite a part, multiply", /*onMemRefs=*/true);
  a = q.argument("f32", {9, 9});
  c = q.argument("f32", {9, 9});
  Array part = q.window(c, {2, 3}, {4, 4});
  q.fill(c, 2);
  q.fill(part, 5);
  addMatmul(q, a, a, c);
  EXPECT_TRUE(areTiledRight({p, q}));
}

TEST(Forms, AnOperandMayAlsoBeTheAccumulator) {
  Program p("a + a * a");
  Array a = p.argument("f32", {23, 23});
  p.output(addMatmul(p, a, a, a, kSmallBlocks));
  EXPECT_TRUE(areTiledRight({p}));
}

TEST(Forms, LookAlikesKeepTheirMeaning) {
  auto abs = [](const Expr &x) { return unary("math.absf", x); };
  std::vector<BodyBuilder> bodies = {
      [&](In in) { return addTerm(in[2], abs(in[0] * in[1])); },
      [&](In in) { return abs(in[2] + (in[0] * in[1])); },
      [](In in) { return (in[0] * in[1]) - in[2]; },
      [](In in) {
        return addProduct(in[2], unary("arith.negf", in[0]), in[1]);
      },
      [](In in) { return addProduct(in[2], in[0], in[0]); },
      [](In in) { return addProduct(in[2], in[0] + in[1], in[1]); },
      [](In in) { return addTerm(in[2], in[0] + in[1]); },
      [](In in) { return minimum(in[2], in[0] + in[1]); },
      [](In in) { return maximum(in[2], in[0] * in[1]); },
      [](In in) { return in[0] + (in[2] * in[1]); },
      [](In in) { return in[0] * in[1]; },
      [](In in) {
        return addTerm(in[2], convert(convert(in[0] * in[1], "bf16"), "f32"));
      }};
  Programs programs;
  for (const BodyBuilder &body : bodies) {
    Program p("look-alike " + std::to_string(programs.size()));
    Array a = p.argument("f32", {5, 13}), b = p.argument("f32", {13, 19});
    p.output(p.op("mk,kn->mn", {a, b}, p.argument("f32", {5, 19}), body));
    programs.push_back(p);
  }
  EXPECT_TRUE(areRightBothWays(programs));
}

TEST(Forms, AProductThatWrapsBeforeItIsWidenedStillWraps) {
  Program p("widened after the multiplication");
  Array a = p.argument("i8", {5, 13}), b = p.argument("i8", {13, 19});
  p.output(p.op("mk,kn->mn", {a, b}, p.argument("i32", {5, 19}),
                [](In in) { return in[2] + convert(in[0] * in[1], "i32"); }));
  EXPECT_TRUE(areRightBothWays({p}));
}

} // namespace
} // namespace deeptile::test
