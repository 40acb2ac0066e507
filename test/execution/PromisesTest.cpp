//===- PromisesTest.cpp - What generated code promises its callers --------===//
//
// checkKernel() also checks that no access leaves an operand, that arguments
// come back unchanged, and that two calls agree.
//
//===----------------------------------------------------------------------===//

#include "test/execution/Checks.h"
#include "test/execution/support/Process.h"
#include "tools/jit/Emit.h"

#include "llvm/Support/thread.h"

#include <gmock/gmock.h>
#include <malloc.h>

namespace deeptile::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Has scratch memory of every kind, and a temporary.
Program busyProgram() {
  return matmul(45, 70, 90)
      .with(&Case::epilogues, {Epilogue::Bias, Epilogue::Silu})
      .with(&Case::pins, "MThreads = 2, KThreads = 3, KBlock = 16, packA = 2, "
                         "packB = 2, packC = 2");
}

jit::Kernel compileOne(const Program &program,
                       const jit::Options &options = quickOptions()) {
  EXPECT_TRUE(succeeds(checkTiled(program)));
  return cantFail(compile(moduleText(program), options)).front();
}

std::string llvmIrOf(const Program &program) {
  EXPECT_TRUE(succeeds(checkTiled(program)));
  return cantFail(emit(cantFail(jit::Module::parse(moduleText(program))),
                       avx2Options(), jit::Format::LLVMIR));
}

TEST(Promises, TheSameBitsHoweverManyThreadsOpenMPGives) {
  Executable executable;
  jit::Options options = quickOptions();
  options.threads = 6;
  ASSERT_EQ(nestsOf(busyProgram(), options).inside.count("scf.forall"), 1U);
  ASSERT_TRUE(succeeds(executable.build(busyProgram(), options)));
  std::string first = cantFail(executable.check());
  for (const char *setting :
       {"OMP_NUM_THREADS=1", "OMP_NUM_THREADS=5", "OMP_THREAD_LIMIT=1"})
    EXPECT_TRUE(cantFail(executable.check({setting, "KMP_WARNINGS=0"})) ==
                first)
        << setting;
}

// These conversions and copies are calls into other libraries by default.
TEST(Promises, OneThreadNeedsOnlyLibcAndLibm) {
  jit::Options options = quickOptions();
  options.threads = 1;
  Case small = matmul(5, 9, 7);
  const Programs programs = {
      small.with(&Case::types, "bf16 bf16 bf16"),
      small.with(&Case::types, "f16 f16 f16"),
      small.with(&Case::types, "f64 f64 bf16"),
      small.with(&Case::types, "complex<f32> complex<f32> complex<f32>"),
      small.with(&Case::epilogues, {Epilogue::TanhGelu, Epilogue::Truncate}),
      small.with(&Case::storage, Storage::Strided)
          .with(&Case::spacing, {2, 3})};
  for (const Program &program : programs)
    ASSERT_FALSE(nestsOf(program, options).inside.empty()) << program.title;
  Executable executable;
  ASSERT_TRUE(succeeds(executable.build(programs, options)));
  EXPECT_TRUE(succeeds(executable.check().takeError()));
}

// The driver frees each result and each argument, which a block that is shared,
// or is not from malloc, does not survive.
TEST(Promises, EveryResultIsAFreshBlock) {
  Program p("aliased results");
  Array a = p.argument("f32", {6, 6}), w = p.constant("f32", {6, 6});
  Array c = addMatmul(p, a, w, a);
  for (const Array &result : {a, w, c, c, p.merge(c, 0)})
    p.output(result);
  ASSERT_FALSE(nestsOf(p, quickOptions()).inside.empty());
  Executable executable;
  ASSERT_TRUE(succeeds(executable.build(p, quickOptions())));
  EXPECT_TRUE(succeeds(executable.check().takeError()));
}

TEST(Promises, AResultIsComputedInTheCallersMemRef) {
  Case inPlace = matmul(300, 300, 2)
                     .with(&Case::epilogues, {Epilogue::Bias})
                     .with(&Case::pins, "packA = 1, packB = 1, packC = 1");
  EXPECT_THAT(llvmIrOf(inPlace), HasSubstr("@malloc"));
  std::string code =
      llvmIrOf(inPlace.with(&Case::storage, Storage::TensorToMemRef));
  EXPECT_THAT(code, Not(HasSubstr("@malloc")));
  EXPECT_THAT(code, Not(HasSubstr("memcpy")));
}

TEST(Promises, SeveralThreadsMayCallOneKernelAtOnce) {
  Program program = busyProgram();
  jit::Kernel kernel = compileOne(program);
  std::vector<llvm::thread> callers(3);
  for (llvm::thread &caller : callers)
    caller = llvm::thread([&] {
      for (int call = 0; call < 5; ++call)
        EXPECT_TRUE(succeeds(checkKernel(kernel, program)));
    });
  for (llvm::thread &caller : callers)
    caller.join();
}

TEST(Promises, NothingLeaks) {
  Program program = busyProgram();
  jit::Call call = cantFail(compileOne(program).bind(
      Frame(program, jit::Placement::Aligned).arguments));
  auto bytesInUseAfterCalls = [&] {
    for (int count = 0; count < 200; ++count)
      call();
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  // The first calls start threads and fill malloc's caches. After them, the
  // smallest leak would be 32 bytes a call.
  size_t before = bytesInUseAfterCalls();
  EXPECT_LT(bytesInUseAfterCalls(), before + (200 * 32));
}

TEST(Promises, AtMost256KiBOfStack) {
  Program chain("many layers with scratch");
  Array x = chain.argument("f32", {3, 100});
  for (int layer = 0; layer < 12; ++layer)
    x = addMatmul(chain, x, chain.argument("f32", {100, 100}),
                  chain.argument("f32", {3, 100}), "packB = 2");
  chain.output(x);
  Program wide =
      matmul(2, 700, 600)
          .with(&Case::pins, "NBlock = 700, KBlock = 600, packB = 2");
  Program deep =
      matmul(1, 3, 100000).with(&Case::pins, "KBlock = 2, packB = 2");
  jit::Options options = quickOptions();
  options.threads = 1;
  for (const Program &program : {chain, wide, deep}) {
    jit::Kernel kernel = compileOne(program, options);
    // A little more, for the thread itself and the frames above the kernel.
    llvm::thread(std::optional<unsigned>((256 + 16) << 10), [&] {
      EXPECT_TRUE(succeeds(checkKernel(kernel, program)));
    }).join();
  }
}

TEST(PromisesDeathTest, AFailedAllocationStopsWithAMessage) {
  jit::Options options = quickOptions();
  options.threads = 1;
  jit::Kernel kernel =
      compileOne(matmul(1, 1, 0).with(&Case::dynamic, "mnk"), options);
  auto empty = [](const jit::Shape &sizes) {
    return cantFail(jit::Buffer::allocate(jit::kF32, sizes));
  };
  EXPECT_DEATH(
      consumeError(
          kernel.run({empty({1 << 29, 0}), empty({0, 1 << 29})}).takeError()),
      "memory|allocat");
}

} // namespace
} // namespace deeptile::test
