//===- PipelineTest.cpp - What surrounds the contractions -----------------===//

#include "test/execution/Checks.h"
#include "tools/jit/Compare.h"

#include "llvm/Support/MemoryBuffer.h"

namespace deeptile::test {
namespace {

std::vector<jit::Buffer> randomArguments(const jit::Signature &signature,
                                         bool flag = false) {
  std::vector<jit::Buffer> arguments;
  for (const jit::Parameter &parameter : signature.arguments) {
    jit::Shape sizes = parameter.layout.sizes;
    std::replace(sizes.begin(), sizes.end(), jit::kDynamic, int64_t{150});
    arguments.push_back(cantFail(jit::Buffer::allocate(
        parameter.type, sizes, jit::Placement::GuardAfter)));
    arguments.back().fillRandom(arguments.size());
    if (sizes.empty() && parameter.type.bits == 1)
      arguments.back().setInteger({}, flag ? 1 : 0);
  }
  return arguments;
}

TEST(Pipeline, AgreesWithStockLowering) {
  auto file = cantFail(
      errorOrToExpected(llvm::MemoryBuffer::getFile(DEEP_TILE_GRAPHS)));
  auto compileGraphs = [&](jit::Lowering lowering) {
    jit::Options options = quickOptions();
    options.lowering = lowering;
    return cantFail(jit::Kernel::compileAll(
        cantFail(jit::Module::parse(file->getBuffer())), options));
  };
  std::vector<jit::Kernel> kernels = compileGraphs(jit::Lowering::Pipeline);
  std::vector<jit::Kernel> stock = compileGraphs(jit::Lowering::Reference);
  ASSERT_FALSE(nestsOf(file->getBuffer(), quickOptions()).inside.empty());
  for (bool flag : {false, true})
    for (auto [kernel, reference] : llvm::zip_equal(kernels, stock)) {
      SCOPED_TRACE(kernel.signature().name);
      std::vector<jit::Buffer> arguments =
          randomArguments(kernel.signature(), flag);
      std::vector<jit::Buffer> actual = cantFail(kernel.run(arguments));
      std::vector<jit::Buffer> fresh =
          randomArguments(kernel.signature(), flag);
      std::vector<jit::Buffer> expected = cantFail(reference.run(fresh));
      for (auto [ours, theirs] : llvm::zip_equal(actual, expected))
        EXPECT_TRUE(succeeds(jit::compare(ours, theirs, {1e-5, 1e-5})));
      for (auto [after, before] : llvm::zip_equal(arguments, fresh))
        EXPECT_TRUE(succeeds(jit::compare(after, before)));
    }
}

// Small ones take the 16-bit instructions, so these lie on both sides of that.
TEST(Pipeline, ZeroPointsGivenAtRunTimeMayHaveAnySize) {
  const char *text = R"(
    func.func @f(%a: tensor<7x19xi8>, %b: tensor<19x21xi8>, %x: i32, %y: i32,
                 %c: tensor<7x21xi32>) -> tensor<7x21xi32> {
      %r = linalg.quantized_matmul
        ins(%a, %b, %x, %y : tensor<7x19xi8>, tensor<19x21xi8>, i32, i32)
        outs(%c : tensor<7x21xi32>) -> tensor<7x21xi32>
      return %r : tensor<7x21xi32>
    })";
  ASSERT_FALSE(nestsOf(text, quickOptions()).inside.empty());
  jit::Kernel kernel = cantFail(jit::Kernel::compile(text, quickOptions()));
  std::vector<jit::Buffer> in = randomArguments(kernel.signature());
  const int64_t points[] = {-3, 8191, -8192, 8192, -32768, 70000, INT32_MIN};
  for (int64_t x : points)
    for (int64_t y : points) {
      in[2].setInteger({}, x);
      in[3].setInteger({}, y);
      jit::Buffer result = cantFail(kernel.run(in))[0];
      jit::forEachIndex(result.sizes(), [&](jit::Index at) {
        auto sum = static_cast<uint32_t>(in[4].getInteger(at));
        for (int64_t k = 0; k < 19; ++k)
          sum += static_cast<uint32_t>(in[0].getInteger({at[0], k}) - x) *
                 static_cast<uint32_t>(in[1].getInteger({k, at[1]}) - y);
        ASSERT_EQ(result.getInteger(at), static_cast<int32_t>(sum))
            << "zero points " << x << " and " << y;
      });
    }
}

void runOnce(const char *text) {
  jit::Kernel kernel = cantFail(jit::Kernel::compile(text, quickOptions()));
  cantFail(kernel.run(randomArguments(kernel.signature())));
}

TEST(PipelineDeathTest, AFailedAssertionPrintsItsMessageAsText) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(runOnce(R"(
    func.func @f() {
      %false = arith.constant false
      cf.assert %false, "100%s wrong"
      return
    })"),
               "100%s wrong");
}

TEST(PipelineDeathTest, ASizeThatWrapsAroundStopsWithAMessage) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(runOnce(R"(
    func.func @f(%x: tensor<?xf32>) -> tensor<?x?xf32> {
      %c0 = arith.constant 0 : index
      %c32 = arith.constant 32 : index
      %size = tensor.dim %x, %c0 : tensor<?xf32>
      %n = arith.shli %size, %c32 : index
      %y = tensor.empty(%n, %n) : tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    })"),
               "out of memory");
}

} // namespace
} // namespace deeptile::test
