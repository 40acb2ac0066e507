//===- KernelTest.cpp - Compiling and calling through the JIT library -----===//

#include "tools/jit/Kernel.h"
#include "tools/jit/Emit.h"

#include "gtest/gtest.h"

using namespace deeptile::jit;
using llvm::cantFail;

static Kernel compileReference(llvm::StringRef source) {
  Options options;
  options.lowering = Lowering::Reference;
  return cantFail(Kernel::compile(source, options));
}

static Buffer counting(const Shape &sizes) {
  Buffer buffer = cantFail(Buffer::allocate(kF32, sizes));
  for (int64_t i = 0; i < buffer.numElements(); ++i)
    buffer.data<float>()[i] = static_cast<float>(i + 1);
  return buffer;
}

namespace {

TEST(Kernel, MultipliesAndLeavesItsArgumentAlone) {
  Kernel kernel = compileReference(R"(
    func.func @f(%a: tensor<?x2xf32>, %b: tensor<2x2xf32>) -> tensor<?x2xf32> {
      %c = linalg.matmul ins(%a, %b : tensor<?x2xf32>, tensor<2x2xf32>)
                         outs(%a : tensor<?x2xf32>) -> tensor<?x2xf32>
      return %c : tensor<?x2xf32>
    })");
  Buffer a = counting({3, 2});
  cantFail(kernel.bind({a, counting({2, 2})}))();
  Buffer c = cantFail(kernel.run({a, counting({2, 2})})).front();
  EXPECT_EQ(c.sizes(), (Shape{3, 2}));
  EXPECT_EQ(c.getNumber({2, 1}).real(), 6 + (5 * 2) + (6 * 4));
  EXPECT_EQ(llvm::toString(kernel.run({a, a}).takeError()),
            "argument 1: expected 2x2xf32, not 3x2xf32");
  EXPECT_EQ(
      llvm::toString(kernel.run({a, a.view({{2, 2}, {1, 2}, 0})}).takeError()),
      "argument 1: expected stride 2 in dimension 0, not 1");
}

TEST(Kernel, PassesScalarsAndStridedWindows) {
  Kernel kernel = compileReference(R"(
    !window = memref<2x2xf32, strided<[?, ?], offset: ?>>
    func.func @f(%z: complex<f32>, %m: !window, %i: index)
        -> (f32, !window, complex<f32>) {
      %x = memref.load %m[%i, %i] : !window
      %w = complex.conj %z : complex<f32>
      return %x, %m, %w : f32, !window, complex<f32>
    })");
  Buffer z = cantFail(Buffer::allocate(kComplexF32, Index()));
  z.setNumber({}, {1, 2});
  Buffer i = cantFail(Buffer::allocate(integerType(64), Index()));
  i.setInteger({}, 1);
  std::vector<Buffer> results =
      cantFail(kernel.run({z, counting({12}).view({{2, 2}, {1, 4}, 3}), i}));
  EXPECT_EQ(results[0].getNumber({}).real(), 9);
  EXPECT_EQ(results[1].getNumber({0, 1}).real(), 8);
  EXPECT_EQ(results[2].getNumber({}), std::complex<double>(1, -2));
}

TEST(Kernel, CallsTheCFunction) {
  Options options;
  options.throughC = true;
  Kernel kernel = cantFail(Kernel::compile(R"(
    !window = memref<2x?xf32, strided<[?, 1], offset: ?>>
    func.func @f(%m: !window, %x: f32, %h: f16) -> (!window, f32, f16) {
      return %m, %x, %h : !window, f32, f16
    })",
                                           options));
  Buffer half = cantFail(Buffer::allocate(kF16, Index()));
  half.setNumber({}, 2.5);
  std::vector<Buffer> arguments = {counting({12}).view({{2, 3}, {5, 1}, 1}),
                                   counting({}), half};
  std::vector<Buffer> results =
      cantFail(kernel.run(arguments, {{2, 3}, {}, {}}));
  EXPECT_EQ(results[0].layout().strides, (Shape{3, 1}));
  EXPECT_EQ(results[0].getNumber({1, 2}).real(), 9);
  EXPECT_EQ(results[1].getNumber({}).real(), 1);
  EXPECT_EQ(results[2].getNumber({}).real(), 2.5);
  EXPECT_EQ(llvm::toString(kernel.run(arguments).takeError()),
            "result 0 needs sizes that fit 2x?xf32");
}

TEST(Emit, TargetsAnotherArchitecture) {
  Module module = cantFail(Module::parse(R"(
    func.func @f(%a: f32) -> f32 {
      %b = arith.mulf %a, %a : f32
      return %b : f32
    })"));
  Options options;
  options.lowering = Lowering::Reference;
  options.triple = "aarch64-linux-gnu";
  EXPECT_NE(cantFail(emit(module.clone(), options, Format::Assembly))
                .find("fmul\ts0, s0, s0"),
            std::string::npos);
  options.cpu = "znver3";
  EXPECT_EQ(llvm::toString(
                emit(std::move(module), options, Format::Object).takeError()),
            "unknown cpu 'znver3' for aarch64-unknown-linux-gnu");
}

} // namespace
