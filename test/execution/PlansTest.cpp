//===- PlansTest.cpp - Pinned plans, and the kernels that they reach ------===//

#include "test/execution/Checks.h"

#include "llvm/Support/FormatVariadic.h"

#include <gmock/gmock.h>

namespace deeptile::test {
namespace {

using testing::HasSubstr;

std::string avx2KernelsOf(const Program &program) {
  return kernelsOf(program, avx2Options());
}

/// As the host and as AVX2 plan them. The tests below size their tiles for the
/// latter, and see there that the kernel has the form that they are about.
void expectRightForAvx2Too(const Programs &programs) {
  EXPECT_TRUE(areTiledRight(programs));
  EXPECT_TRUE(areRight(programs, avx2Options()));
}

TEST(Plans, EveryPackingAndVectorAxis) {
  Programs programs;
  for (int axis = 1; axis <= 3; ++axis)
    for (int packing = 1; packing <= 4; ++packing)
      programs.push_back(
          matmul(27, 43, 21)
              .with(&Case::spec, packing % 2 ? "mk,kn->mn" : "km,nk->mn")
              .with(&Case::pins,
                    llvm::formatv("{0}, vectorAxis = {1}, packA = {2}, "
                                  "packB = {3}, packC = {4}",
                                  kSmallBlocks, axis, packing,
                                  1 + ((packing + axis) % 4),
                                  1 + (packing / 3))));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Plans, ThreadsAndBlocksThatDivideNothing) {
  Programs programs;
  for (const char *pins :
       {"BatchThreads = 2", "MThreads = 3, NThreads = 2", "KThreads = 3",
        "BatchThreads = 2, MThreads = 2, NThreads = 2, KThreads = 2",
        "MThreads = 16", "KThreads = 16", "MBlock = 1, NBlock = 1, KBlock = 1",
        "innermostMBlock = 64, innermostNBlock = 64, innermostKBlock = 64",
        "innermostMBlock = 5, innermostNBlock = 7, innermostKBlock = 3",
        "NBlock = 4, innermostNBlock = 16",
        "MBlock = 4, NBlock = 8, outerBlockAxis = 1, outerTileAxis = 2",
        "MBlock = 4, NBlock = 8, outerBlockAxis = 2, outerTileAxis = 1"})
    programs.push_back(
        form("bmk,bkn->bmn").with(&Case::pins, pins).with(&Case::fill, 1.5));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Plans, ASplitKIsNotRefusedForTheSizesThatWereGuessed) {
  EXPECT_TRUE(areTiledRight(
      {einsum("bmk,bkn->bmn", {{'b', 2}, {'m', 3}, {'n', 5}, {'k', 2}})
           .with(&Case::types, "i64 i64 i64")
           .with(&Case::dynamic, "bmn")
           .with(
               &Case::pins,
               "BatchThreads = 1, MThreads = 2, NThreads = 2, KThreads = 3, "
               "innermostMBlock = 31, innermostNBlock = 16, vectorAxis = 2")}));
}

TEST(Plans, SpreadLoopsTakeEveryElementOnce) {
  Programs programs;
  for (const char *pins :
       {"spreadLoop = 2, vectorAxis = 2, innermostMBlock = 4, packA = 1",
        "spreadLoop = 3, vectorAxis = 3, innermostNBlock = 3, outerTileAxis = "
        "2, packB = 2, packC = 2",
        "spreadLoop = 4, vectorAxis = 2, KBlock = 8, packA = 2, packB = 2"}) {
    // The mask reads its position, which is no longer the loop's.
    Case spread = matmul(23, 25, 35)
                      .with(&Case::pins, pins)
                      .with(&Case::epilogues, {Epilogue::Mask});
    programs.push_back(spread);
    programs.push_back(spread.with(&Case::dynamic, "mnk"));
  }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Plans, PrefetchingTheNextBlockChangesNothing) {
  Programs programs;
  for (const char *packing : {"packA = 1, packC = 1", "packA = 2, packC = 2"}) {
    Case ahead = form("bmk,bkn->bmn")
                     .with(&Case::pins, kSmallBlocks +
                                            ", prefetchA = 2, prefetchB = 2, "
                                            "prefetchC = 2, packB = 2, " +
                                            packing);
    programs.push_back(ahead);
    programs.push_back(ahead.with(&Case::dynamic, "bmnk"));
  }
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Plans, NarrowTilesUseTheirSpareLanes) {
  auto narrow = [](int64_t n, int64_t k) {
    return matmul(7, n, k).with(&Case::pins,
                                "vectorAxis = 2, innermostMBlock = 7, "
                                "innermostNBlock = 8, packA = 1");
  };
  // Two rows of four share a register, or four steps of two columns do.
  EXPECT_THAT(avx2KernelsOf(narrow(4, 4)),
              HasSubstr("[1, 1, 1, 1, 5, 5, 5, 5]"));
  EXPECT_THAT(avx2KernelsOf(narrow(2, 21)),
              testing::ContainsRegex("fma [^:]*: vector<8xf32>"));
  Programs programs;
  for (int64_t n : {1, 2, 3, 4, 18})
    for (int64_t k : {4, 21})
      for (const char *types : {"f32 f32 f32", "f64 f64 f64"})
        programs.push_back(narrow(n, k).with(&Case::types, types));
  expectRightForAvx2Too(programs);
}

TEST(Plans, StaggeredHalvesCoverEveryRestOfK) {
  Programs programs;
  for (int64_t k : {17, 18, 19, 20, 41}) {
    // The last block of K may be shorter than what the halves take.
    Case tall =
        matmul(11, 29, k)
            .with(&Case::fill, std::nullopt)
            .with(&Case::pins,
                  "vectorAxis = 2, innermostMBlock = 5, innermostNBlock = 16, "
                  "KBlock = 20, innermostKBlock = " +
                      std::to_string(k % 4 + 1));
    programs.push_back(tall);
    programs.push_back(tall.with(&Case::dynamic, "nk"));
    // The tile has ten sums, and its first half has a loop of its own with six.
    // A static K of 41 is cut into blocks that are too short for that.
    for (const Program &program :
         llvm::ArrayRef(programs).take_back(k <= 20 ? 2 : 1))
      EXPECT_THAT(avx2KernelsOf(program), HasSubstr(":6 = scf.for"))
          << program.title;
  }
  expectRightForAvx2Too(programs);
}

TEST(Plans, PackedRowsMayEndByOverlapping) {
  Programs programs;
  for (const char *spec : {"mk,kn->mn", "mk,nk->mn"})
    for (int64_t size : {3, 7, 11, 15, 19, 29})
      programs.push_back(
          matmul(5, size, size)
              .with(&Case::spec, spec)
              .with(&Case::pins, "vectorAxis = 2, innermostNBlock = 16, packA "
                                 "= 2, packB = 2"));
  EXPECT_TRUE(areTiledRight(programs));
}

TEST(Plans, PairedStepsCoverEveryRestOfKAndOfTheRows) {
  Programs programs;
  for (int64_t k : {4, 7, 8, 9, 22})
    for (int64_t rows : {4, 11})
      for (auto [types, n] : {std::pair("f32 f32 f32", 8),
                              {"f64 f64 f64", 4},
                              {"i32 i32 i32", 8}}) {
        programs.push_back(
            matmul(13, n, k)
                .with(&Case::types, types)
                .with(&Case::pins,
                      llvm::formatv(
                          "vectorAxis = 2, packA = 1, "
                          "innermostMBlock = {0}, innermostNBlock = {1}",
                          rows, n)));
        // The second set of sums ends by swapping neighbouring lanes. Eleven
        // rows leave no registers for that set, in most cases.
        if (rows == 4) {
          EXPECT_THAT(avx2KernelsOf(programs.back()), HasSubstr("[1, 0, 3, 2"))
              << programs.back().title;
        }
      }
  programs.push_back(
      matmul(13, 8, 23)
          .with(&Case::dynamic, "mk")
          .with(&Case::pins, "vectorAxis = 2, packA = 1, innermostMBlock = 6"));
  expectRightForAvx2Too(programs);
}

} // namespace
} // namespace deeptile::test
