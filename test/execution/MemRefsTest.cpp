//===- MemRefsTest.cpp - Strides, windows, loops and huge operands --------===//

#include "test/execution/Checks.h"

#include "llvm/Support/FormatVariadic.h"

namespace deeptile::test {
namespace {

TEST(MemRefs, AnyStridesAndOffset) {
  Programs programs;
  for (int64_t step : {1, 3})
    for (bool columnMajor : {false, true})
      for (bool hidden : {false, true})
        programs.push_back(
            matmul(13, 21, 10)
                .with(&Case::storage, Storage::Strided)
                .with(&Case::spacing, {step, 5, columnMajor, hidden})
                .with(&Case::fill, hidden ? std::optional(1.0) : std::nullopt));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(MemRefs, WindowsOfOneBuffer) {
  Programs programs;
  for (const std::string &pins : {std::string(), kSmallBlocks, kSplitK}) {
    Program p("trailing update with " + pins, /*onMemRefs=*/true);
    Array whole = p.argument("f32", {40, 40});
    Array left = p.window(whole, {11, 0}, {29, 11});
    Array top = p.window(whole, {0, 11}, {11, 29});
    addMatmul(p, left, top, p.window(whole, {11, 11}, {29, 29}), pins);
    programs.push_back(p);
  }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(MemRefs, FunctionsThatAllocateAndFreeTheirOwn) {
  EXPECT_TRUE(areTiledRight({matmul(9, 18, 12)
                                 .with(&Case::storage, Storage::MemRef)
                                 .with(&Case::a, Producer::Transpose)
                                 .with(&Case::b, Producer::Reshape)
                                 .with(&Case::epilogues, {Epilogue::Bias})}));
}

TEST(UsersLoops, AroundAnOpOnMemRefs) {
  Programs programs;
  for (const char *kind : {"scf.for", "scf.forall", "scf.parallel"})
    for (const char *pins : {"", "MThreads = 2, KThreads = 2, packB = 2"}) {
      Program p(kind + (" with " + std::string(pins)), /*onMemRefs=*/true);
      Array a = p.argument("f32", {5, 9, 14}), b = p.argument("f32", {14, 19});
      Array c = p.argument("f32", {5, 9, 19});
      p.loop(kind, 5, [&](const Extent &i) {
        Array out = p.fill(p.window(c, {i, 0, 0}, {9, 19}), 1);
        addMatmul(p, p.window(a, {i, 0, 0}, {9, 14}), b, out, pins);
      });
      programs.push_back(p);
    }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(UsersLoops, AFillOutsideIsNotRepeated) {
  Programs programs;
  for (bool onMemRefs : {false, true}) {
    Program p("accumulating loop", onMemRefs);
    Array a = p.argument("f32", {9, 14}), b = p.argument("f32", {14, 19});
    Array c = p.fill(p.empty("f32", {9, 19}), 1);
    if (onMemRefs)
      p.loop("scf.for", 3, [&](const Extent &) { addMatmul(p, a, b, c); });
    else
      c = p.iterate(3, c,
                    [&](const Array &x) { return addMatmul(p, a, b, x); });
    p.output(c);
    programs.push_back(p);
  }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(UsersLoops, ARecurrenceReadsWhatTheLastTripWrote) {
  Program p("recurrence");
  Array weights = p.constant("f32", {18, 18});
  p.output(p.iterate(3, p.argument("f32", {4, 18}), [&](const Array &state) {
    Array next = multiply(p, "matmul", "mk,kn->mn", state, weights);
    return addEpilogue(p, Epilogue::Silu, next);
  }));
  EXPECT_TRUE(areTiledRight({p}));
}

// Untouched pages read as zeros and take no memory, so these operands are huge
// only in their addresses.
jit::Buffer sparse(const char *type, jit::Layout layout) {
  return cantFail(jit::Buffer::allocate(Type(type), std::move(layout),
                                        jit::Placement::GuardAfter));
}

void callMatmul(llvm::ArrayRef<std::string> types,
                llvm::ArrayRef<jit::Buffer> buffers, const std::string &pins,
                unsigned optLevel) {
  jit::Options options = quickOptions();
  options.optLevel = optLevel;
  std::string text = llvm::formatv(
      "func.func @f(%a: {0}, %b: {1}, %c: {2}) {{\n"
      "  linalg.matmul {{{3}} ins(%a, %b : {0}, {1}) outs(%c : {2})\n"
      "  return\n}",
      types[0], types[1], types[2], pins);
  cantFail(cantFail(compile(text, options)).front().run(buffers));
}

TEST(HugeOperands, RowsThatLieMoreThan2To32ElementsApart) {
  constexpr int64_t kStride = (int64_t{1} << 29) + 3, kSize = 19;
  for (const char *pins : {"packA = 1, packB = 1", "packA = 2, packB = 2"})
    for (const std::string &stride :
         {std::to_string(kStride), std::string("?")}) {
      Program p = matmul(kSize, kSize, kSize)
                      .with(&Case::storage, Storage::MemRef)
                      .with(&Case::fill, std::nullopt);
      std::vector<jit::Buffer> buffers;
      for (const Array &argument : p.argumentsBefore) {
        buffers.push_back(sparse("f32", {{kSize, kSize}, {kStride, 1}}));
        buffers.back().copyFrom(argument.toBuffer());
      }
      std::string type = "memref<19x19xf32, strided<[" + stride + ", 1]>>";
      callMatmul({type, type, type}, buffers, pins, 0);
      EXPECT_TRUE(succeeds(p.argumentsAfter[2].check(buffers[2])))
          << type << " with " << pins;
    }
}

TEST(HugeOperands, ASumOfMoreThan2To31Terms) {
  constexpr int64_t kDepth = (int64_t{1} << 31) + 77;
  jit::Buffer a = sparse("i8", jit::Layout::contiguous({1, kDepth}));
  jit::Buffer c = sparse("i32", jit::Layout::contiguous({1, 1}));
  a.setInteger({0, 0}, 1);
  a.setInteger({0, (int64_t{1} << 31) + 1}, 10);
  a.setInteger({0, kDepth - 1}, 100);
  callMatmul({"memref<1x?xi8>", "memref<?x1xi8>", "memref<1x1xi32>"},
             {a, a.view(jit::Layout::contiguous({kDepth, 1})), c}, "", 2);
  EXPECT_EQ(c.getInteger({0, 0}), 10101);
}

} // namespace
} // namespace deeptile::test
