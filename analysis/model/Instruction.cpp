//===- Instruction.cpp - The table of multiply-add instructions -----------===//

#include "analysis/model/Instruction.h"

#include <algorithm>
#include <string_view>

namespace deeptile {

const std::vector<Instruction> &instructionTable() {
  constexpr Element f32{Element::Float, 32}, f64{Element::Float, 64},
      bf16{Element::BFloat, 16}, i8{Element::Signed, 8},
      u8{Element::Unsigned, 8}, i16{Element::Signed, 16},
      i32{Element::Signed, 32}, i64{Element::Signed, 64};
  constexpr auto fused = Instruction::Fused, separate = Instruction::Separate,
                 halves = Instruction::Halves, pairSums = Instruction::PairSums,
                 accumulate = Instruction::Accumulate,
                 offset = Instruction::Offset, tables = Instruction::Tables;
  // clang-format off
  static const std::vector<Instruction> table = {
    // id, name, feature, bits, lhs, rhs, sum, rows, depth, form, per cycle, latency, intrinsic, mnemonic
    {1, "portable-f32", "", 0, f32, f32, f32, 1, 1, separate, 1, 4, "", ""},
    {2, "portable-f64", "", 0, f64, f64, f64, 1, 1, separate, 1, 4, "", ""},
    {3, "portable-i32", "", 0, i32, i32, i32, 1, 1, separate, 1, 1, "", ""},
    {4, "portable-i64", "", 0, i64, i64, i64, 1, 1, separate, 0.3, 1, "", ""},

    {5, "fma-f32", "fma", 0, f32, f32, f32, 1, 1, fused, 2, 4, "", "vfmadd"},
    {6, "fma-f64", "fma", 0, f64, f64, f64, 1, 1, fused, 2, 4, "", "vfmadd"},
    {24, "avx2-bf16", "avx2", 256, bf16, bf16, f32, 1, 2, halves, 1, 8, "", "vfmadd"},
    {7, "sse2-i16", "sse2", 128, i16, i16, i32, 1, 2, pairSums, 1.6, 1, "llvm.x86.sse2.pmadd.wd", "pmaddwd"},
    {kAvx2Pairs, "avx2-i16", "avx2", 256, i16, i16, i32, 1, 2, pairSums, 1.65, 1, "llvm.x86.avx2.pmadd.wd", "vpmaddwd"},
    {25, "avx2-i8", "avx2", 256, i8, i8, i32, 1, 4, tables, 0.96, 1, "llvm.x86.avx2.pmadd.ub.sw", "vpmaddubsw"},
    {26, "avx2-u8-i8", "avx2", 256, u8, i8, i32, 1, 4, tables, 0.96, 1, "llvm.x86.avx2.pmadd.ub.sw", "vpmaddubsw"},
    {9, "avxvnni-i16", "avxvnni", 256, i16, i16, i32, 1, 2, accumulate, 2, 5, "llvm.x86.avx512.vpdpwssd.256", "vpdpwssd"},
    {10, "avxvnni-u8-i8", "avxvnni", 256, u8, i8, i32, 1, 4, accumulate, 2, 5, "llvm.x86.avx512.vpdpbusd.256", "vpdpbusd"},
    {28, "avxvnni-i8", "avxvnni", 256, i8, i8, i32, 1, 4, offset, 2, 5, "llvm.x86.avx512.vpdpbusd.256", "vpdpbusd"},
    {29, "avxvnni-u8", "avxvnni", 256, u8, u8, i32, 1, 4, offset, 2, 5, "llvm.x86.avx512.vpdpbusd.256", "vpdpbusd"},
    {27, "avx512-bf16-halves", "avx512bw", 512, bf16, bf16, f32, 1, 2, halves, 1, 8, "", "vfmadd"},
    {11, "avx512-i16", "avx512bw", 512, i16, i16, i32, 1, 2, pairSums, 1, 1, "llvm.x86.avx512.pmaddw.d.512", "vpmaddwd"},
    {12, "avx512vnni-i16", "avx512vnni", 512, i16, i16, i32, 1, 2, accumulate, 2, 4, "llvm.x86.avx512.vpdpwssd.512", "vpdpwssd"},
    {13, "avx512vnni-u8-i8", "avx512vnni", 512, u8, i8, i32, 1, 4, accumulate, 2, 4, "llvm.x86.avx512.vpdpbusd.512", "vpdpbusd"},
    {30, "avx512vnni-i8", "avx512vnni", 512, i8, i8, i32, 1, 4, offset, 2, 4, "llvm.x86.avx512.vpdpbusd.512", "vpdpbusd"},
    {31, "avx512vnni-u8", "avx512vnni", 512, u8, u8, i32, 1, 4, offset, 2, 4, "llvm.x86.avx512.vpdpbusd.512", "vpdpbusd"},
    {14, "avx512-bf16", "avx512bf16", 512, bf16, bf16, f32, 1, 2, accumulate, 1.1, 8, "llvm.x86.avx512bf16.dpbf16ps.512", "vdpbf16ps"},

    {15, "neon-f32", "neon", 128, f32, f32, f32, 1, 1, fused, 2, 4, "", "fmla"},
    {16, "neon-f64", "neon", 128, f64, f64, f64, 1, 1, fused, 2, 4, "", "fmla"},
    {17, "dotprod-i8", "dotprod", 128, i8, i8, i32, 1, 4, accumulate, 2, 3, "llvm.aarch64.neon.sdot", "sdot"},
    {18, "dotprod-u8", "dotprod", 128, u8, u8, i32, 1, 4, accumulate, 2, 3, "llvm.aarch64.neon.udot", "udot"},
    {19, "i8mm-u8-i8", "i8mm", 128, u8, i8, i32, 1, 4, accumulate, 2, 3, "llvm.aarch64.neon.usdot", "usdot"},
    {20, "i8mm-i8", "i8mm", 128, i8, i8, i32, 2, 8, accumulate, 2, 3, "llvm.aarch64.neon.smmla", "smmla"},
    {21, "i8mm-u8", "i8mm", 128, u8, u8, i32, 2, 8, accumulate, 2, 3, "llvm.aarch64.neon.ummla", "ummla"},
    {22, "neon-bf16-dot", "bf16", 128, bf16, bf16, f32, 1, 2, accumulate, 2, 4, "llvm.aarch64.neon.bfdot", "bfdot"},
    {23, "neon-bf16-matrix", "bf16", 128, bf16, bf16, f32, 2, 4, accumulate, 2, 5, "llvm.aarch64.neon.bfmmla", "bfmmla"},
  };
  // clang-format on
  return table;
}

bool Instruction::runsOn(const Target &target) const {
  // AVX-512 has the same instructions at 256 bits, in another encoding.
  bool hasTwin = std::string_view(feature) == "avxvnni" &&
                 target.has("avx512vnni") && target.has("avx512vl");
  return (*feature == '\0' || target.has(feature) || hasTwin) &&
         (vectorBits == 0 || vectorBits == target.vectorBits);
}

bool Instruction::computes(const Problem &problem) const {
  // Tables are filled from whole vectors, whose unused lanes might trap.
  if (form == Tables && (problem.a.mayTrap || problem.b.mayTrap))
    return false;
  return sum == problem.sum &&
         (!swapsFactors(problem) ||
          (lhs.holds(problem.b.value) && rhs.holds(problem.a.value)));
}

const Instruction *findInstruction(int64_t id) {
  for (const Instruction &row : instructionTable())
    if (row.id == id)
      return &row;
  return nullptr;
}

std::vector<const Instruction *> usableInstructions(const Problem &problem,
                                                    const Target &target) {
  std::vector<const Instruction *> rows;
  for (const Instruction &row : instructionTable())
    if (row.runsOn(target) && row.computes(problem))
      rows.push_back(&row);
  auto rate = [&](const Instruction *row) {
    return row->rate(target) * static_cast<double>(row->depth);
  };
  std::sort(rows.begin(), rows.end(), [&](const auto *x, const auto *y) {
    return rate(x) != rate(y) ? rate(x) > rate(y) : x->id < y->id;
  });
  return rows;
}

} // namespace deeptile
