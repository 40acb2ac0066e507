//===- InstructionsTest.cpp - Every row of the instruction table ----------===//

#include "test/execution/Checks.h"
#include "test/execution/support/Cpus.h"
#include "test/execution/support/Process.h"
#include "tools/jit/Emit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace deeptile {
// Names the row in GoogleTest's messages.
static void PrintTo(const Instruction &row, std::ostream *os) {
  *os << row.name;
}
} // namespace deeptile

namespace deeptile::test {
namespace {

using llvm::StringRef;

class Row : public testing::TestWithParam<Instruction> {
protected:
  /// The oldest CPU that has the row.
  void SetUp() override {
    cpu = llvm::find_if(allCpus().drop_front(), [](const Cpu &candidate) {
      return GetParam().runsOn(candidate.target);
    });
    ASSERT_NE(cpu, allCpus().end()) << "add a CPU with this row to allCpus()";
    options = cpu->select(quickOptions());
    options.threads = 1;
  }

  static Case onRow(const Case &c, const std::string &pins) {
    return c.with(&Case::types, typesOf(GetParam()))
        .with(&Case::pins,
              "instruction = " + std::to_string(GetParam().id) + ", " + pins);
  }

  /// Every way to feed the instruction, with a tail on every axis.
  static Programs programs() {
    Case tails = matmul(11, 37, 43);
    Programs all = {
        onRow(tails, "vectorAxis = 2, packA = 2, packB = 2, KBlock = 24"),
        onRow(tails, "vectorAxis = 2, packA = 1, packB = 1")
            .with(&Case::fill, std::nullopt),
        onRow(tails, "vectorAxis = 1, packA = 3, packB = 4")
            .with(&Case::b, Producer::Constant)};
    if (GetParam().sumsAlongK())
      all.push_back(onRow(matmul(3, 2, 139), "vectorAxis = 3")
                        .with(&Case::spec, "mk,nk->mn"));
    return all;
  }

  const Cpu *cpu = nullptr;
  jit::Options options;
};

TEST_P(Row, IsRightOnTheHostOrUnderEmulation) {
  if (cpu->runsOnHost()) {
    EXPECT_TRUE(areRight(programs(), options));
  } else if (cpu->triple == kArmTriple) {
    Executable executable;
    ASSERT_TRUE(succeeds(executable.build(programs(), options)));
    EXPECT_TRUE(succeeds(executable.check().takeError()));
  } else {
    GTEST_SKIP() << "neither the host nor qemu can execute this row";
  }
}

TEST_P(Row, IsRightWhenExpanded) {
  options.expandInstructions = true;
  EXPECT_TRUE(areRight(programs(), options));
}

/// Of sign tables: each way to fill them, with each factor as the columns.
TEST(Tables, AreRightInEveryLayout) {
  Programs programs;
  for (const Instruction &row : instructionTable())
    for (const char *spec : {"mk,kn->mn", "mk,nk->mn", "km,kn->mn"})
      for (int axis : {1, 2}) {
        if (row.form != Instruction::Tables)
          continue;
        Case c =
            matmul(43, 77, 107)
                .with(&Case::spec, spec)
                .with(&Case::types, typesOf(row))
                .with(&Case::pins,
                      llvm::formatv(
                          "instruction = {0}, vectorAxis = {1}, KBlock = 70",
                          row.id, axis));
        programs.push_back(axis == 1 ? c : c.with(&Case::dynamic, "mnk"));
      }
  EXPECT_TRUE(areRightInNests(programs, avx2Options()));
}

/// The correction of an offset must cover just the kernel's part of K, and its
/// rows, wherever the nest computes it.
TEST(Offsets, AreCorrectedUnderEveryKindOfPin) {
  Programs programs;
  int64_t count = 0;
  for (const char *spec : {"mk,kn->mn", "bkm,bnk->bnm", "xmlk,lkn->mxn"})
    for (const char *pins :
         {"vectorAxis = 2, MBlock = 5, KBlock = 6, outerBlockAxis = 2",
          "vectorAxis = 2, packA = 3, outerTileAxis = 1, innermostMBlock = 2",
          "vectorAxis = 1, packB = 4, packC = 2, NBlock = 7, KBlock = 5",
          "vectorAxis = 2, packB = 4, KThreads = 2, MThreads = 2",
          "vectorAxis = 2, packA = 1, innermostMBlock = 2, spreadLoop = 2",
          "vectorAxis = 2, packA = 1, packB = 1, KBlock = 4, spreadLoop = 4",
          "vectorAxis = 3, innermostNBlock = 3, spreadLoop = 3"}) {
      bool isSigned = ++count % 2 == 0;
      Case c = form(spec)
                   .with(&Case::types, isSigned ? "i8 i8 i32" : "u8 u8 i32")
                   .with(&Case::pins, llvm::formatv("instruction = {0}, {1}",
                                                    isSigned ? 30 : 31, pins));
      if (StringRef(pins).contains("packB = 4"))
        c.b = Producer::Constant;
      else if (count % 3 == 0)
        c.dynamic = "m";
      programs.push_back(c);
    }
  for (const char *types : {"i8 i8 i8", "i4 i5 i32", "u1 u1 i32"})
    programs.push_back(
        matmul(19, 3, 70)
            .with(&Case::types, types)
            .with(&Case::fill, std::nullopt)
            .with(&Case::pins, "instruction = 30, vectorAxis = 3"));

  // The sums wrap, and so do their corrections.
  for (bool isUnsigned : {false, true}) {
    Program p(isUnsigned ? "all 255" : "all -128");
    Edit extreme = [&](const Array &x) {
      llvm::fill(*x.memory, makeNumber(x.type, isUnsigned ? 255 : -128));
    };
    int64_t depth = 140000;
    Array a = p.argument("i8", {2, depth}, extreme),
          b = p.argument("i8", {depth, 3}, extreme);
    auto body = [&](In in) {
      return addProduct(in[2], convert(in[0], "i32", isUnsigned),
                        convert(in[1], "i32", isUnsigned));
    };
    p.output(p.op("mk,kn->mn", {a, b}, p.argument("i32", {2, 3}), body,
                  {"generic", "",
                   llvm::formatv("instruction = {0}, KBlock = {1}",
                                 isUnsigned ? 31 : 30, depth)}));
    programs.push_back(p);
  }
  const Cpu &cpu = findCpu("cascadelake");
  jit::Options options = cpu.select(quickOptions());
  options.expandInstructions = !cpu.runsOnHost();
  EXPECT_TRUE(areRightInNests(programs, options));
}

/// Of the loops that are one basic block, the one with most of `mnemonic`.
StringRef findHotLoop(StringRef assembly, StringRef mnemonic) {
  StringRef hottest;
  for (StringRef block : llvm::split(assembly, "\n.LBB")) {
    std::string branch = ".LBB" + block.split(':').first.str() + "\n";
    size_t end = block.find(branch);
    StringRef loop = block.take_front(end == StringRef::npos ? 0 : end);
    if (loop.count(mnemonic) > hottest.count(mnemonic))
      hottest = loop;
  }
  return hottest;
}

TEST_P(Row, HasItsInstructionAndNoSpillOrCallInTheHotLoop) {
  // Too large to evaluate, and its panels too large for the stack, so that any
  // use of the stack in the loop is a spill.
  Program program = onRow(matmul(1, 1, 1), "packA = 2, packB = 2");
  std::string text = moduleText(program);
  text = llvm::join(llvm::to_vector(llvm::split(text, "<1x1x")), "<960x960x");
  options.optLevel = 3;
  std::string assembly = cantFail(
      emit(cantFail(jit::Module::parse(text)), options, jit::Format::Assembly));
  StringRef mnemonic = *GetParam().mnemonic ? GetParam().mnemonic : "mul";
  StringRef loop = findHotLoop(assembly, mnemonic);
  EXPECT_GE(loop.count(mnemonic), 4U) << assembly;
  llvm::Regex stackOrCall(R"(\(%rsp|\[sp|[[:space:]](callq?|blr?)[[:space:]])");
  EXPECT_FALSE(stackOrCall.match(loop)) << loop.str();
}

// The first thread makes two passes of 17 elements, and the second one of 33.
TEST(Kernels, TakeTheLastThreadsDeeperPassOfASpreadLoop) {
  EXPECT_TRUE(
      areRight({matmul(3, 5, 67)
                    .with(&Case::types, "i16 i16 i32")
                    .with(&Case::pins,
                          "KThreads = 2, KBlock = 33, innermostKBlock = 32, "
                          "spreadLoop = 4, vectorAxis = 2, outerTileAxis = 2, "
                          "packB = 3")}));
}

TEST(Kernels, SpillNoVectorForManyRowsAtARunTimeDistance) {
  jit::Options options;
  options.triple = "x86_64-linux-gnu";
  options.cpu = "znver4";
  options.threads = 1;
  Program program =
      matmul(24, 64, 8)
          .with(&Case::dynamic, "k")
          .with(&Case::pins, "innermostMBlock = 12, innermostNBlock = 32, "
                             "vectorAxis = 2, packA = 1, packB = 1, packC = 1");
  std::string assembly =
      cantFail(emit(cantFail(jit::Module::parse(moduleText(program))), options,
                    jit::Format::Assembly));
  StringRef loop = findHotLoop(assembly, "vfmadd");
  EXPECT_GE(loop.count("vfmadd"), 24U);
  EXPECT_FALSE(llvm::Regex("zmm[0-9]+, -?[0-9]*\\(%rsp").match(loop))
      << loop.str();
}

INSTANTIATE_TEST_SUITE_P(Table, Row, testing::ValuesIn(instructionTable()),
                         [](const auto &row) {
                           std::string name = row.param.name;
                           llvm::replace(name, '-', '_');
                           return name;
                         });

} // namespace
} // namespace deeptile::test
