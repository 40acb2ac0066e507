//===- MathTest.cpp - The error bounds of the math functions --------------===//
//
// Each function is compared with libm in double precision, on floats spread
// evenly over all bit patterns and on the values at which it changes its ways.
// With DEEP_TILE_EVERY_FLOAT set, the tests try all 2^32 patterns instead.
//
//===----------------------------------------------------------------------===//

#include "test/execution/Checks.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace deeptile::test {
namespace {

using Limits = std::numeric_limits<float>;

/// A kernel that applies `op` to each element of a vector.
jit::Kernel compileMap(const std::string &op, const std::string &from,
                       const std::string &to, const std::string &types) {
  std::string text = llvm::formatv(R"(
    func.func @f(%x: tensor<?x{1}>) -> tensor<?x{2}> {{
      %y = {0} %x : {3}
      return %y : tensor<?x{2}>
    })",
                                   op, from, to, types);
  jit::Options options;
  options.threads = 1;
  return cantFail(jit::Kernel::compile(text, options));
}

template <typename T>
jit::Buffer evaluate(const jit::Kernel &kernel, const std::vector<T> &values) {
  jit::Buffer x =
      cantFail(jit::Buffer::allocate(kernel.signature().arguments[0].type,
                                     {static_cast<int64_t>(values.size())}));
  std::copy(values.begin(), values.end(), x.data<T>());
  return cantFail(kernel.run({x}))[0];
}

/// The error in units of the last place; infinite if a NaN or a sign is wrong.
double ulps(float actual, double exact) {
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) == std::isnan(actual) ? 0 : Limits::infinity();
  if (std::signbit(actual) != std::signbit(exact))
    return Limits::infinity();
  if (actual == static_cast<float>(exact))
    return 0;
  int exponent = std::clamp(std::ilogb(exact), -126, 127);
  return std::abs(actual - exact) / std::ldexp(1.0, exponent - 23);
}

struct Function {
  const char *name;
  double (*exact)(double);
  /// As documented.
  double maxUlps;
};

class Math : public testing::TestWithParam<Function> {
protected:
  jit::Kernel compileFor(const std::string &type) const {
    return compileMap(std::string("math.") + GetParam().name, type, type,
                      "tensor<?x" + type + ">");
  }

  void expectBound(const jit::Kernel &kernel, const std::vector<float> &x) {
    jit::Buffer result = evaluate(kernel, x);
    const float *y = result.data<float>();
    for (size_t i = 0; i < x.size(); ++i)
      if (ulps(y[i], GetParam().exact(x[i])) > GetParam().maxUlps)
        FAIL() << std::hexfloat << "at " << x[i] << " it is " << y[i]
               << ", not " << GetParam().exact(x[i]);
  }
};

TEST_P(Math, KeepsItsBound) {
  jit::Kernel kernel = compileFor("f32");
  std::vector<float> x;
  for (float edge :
       {0.0F, Limits::denorm_min(), Limits::min(), 0x1p-25F, 1.0F, 3.92F, 9.02F,
        20.0F, 87.33655F, 88.72284F, 103.97208F, 128.0F, 150.0F, Limits::max(),
        Limits::infinity(), Limits::quiet_NaN()})
    for (float near : {std::nextafter(edge, 0.0F), edge,
                       std::nextafter(edge, Limits::infinity())})
      x.insert(x.end(), {near, -near});
  uint64_t step = std::getenv("DEEP_TILE_EVERY_FLOAT") ? 1 : 4099;
  for (uint64_t bits = 0; bits <= UINT32_MAX && !HasFailure(); bits += step) {
    x.push_back(llvm::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (x.size() > 1 << 16) {
      expectBound(kernel, x);
      x.clear();
    }
  }
  expectBound(kernel, x);
}

TEST_P(Math, IsExactAtZeroAndInfinity) {
  std::vector<float> x = {0.0F, -0.0F, Limits::infinity(), -Limits::infinity()};
  jit::Buffer y = evaluate(compileFor("f32"), x);
  for (size_t i = 0; i < x.size(); ++i)
    EXPECT_EQ(ulps(y.data<float>()[i], GetParam().exact(x[i])), 0) << x[i];
}

TEST_P(Math, IsLibmsInDoublePrecision) {
  std::vector<double> x = {1e-300, 1e-9, 0.3, 0.9, 1.7, 5, 30, 100, 700};
  jit::Buffer y = evaluate(compileFor("f64"), x);
  for (size_t i = 0; i < x.size(); ++i)
    EXPECT_EQ(y.data<double>()[i], GetParam().exact(x[i])) << x[i];
}

INSTANTIATE_TEST_SUITE_P(Functions, Math,
                         testing::Values(Function{"exp", std::exp, 2.5},
                                         Function{"exp2", std::exp2, 2.5},
                                         Function{"expm1", std::expm1, 2.5},
                                         Function{"log", std::log, 2},
                                         Function{"log1p", std::log1p, 3.5},
                                         Function{"tanh", std::tanh, 6},
                                         Function{"erf", std::erf, 7}),
                         [](const auto &test) { return test.param.name; });

/// Going through f32 would round twice just above and below each tie.
TEST(Rounding, FromF64ToBF16HappensOnce) {
  std::vector<double> x = {1e300, 1e-300, 1e-40, Limits::infinity()};
  for (double tie : {1 + 0x1p-8, 1 + 0x3p-8, -1 - 0x1p-8, 0x1.ffp127})
    x.insert(x.end(), {tie, tie * (1 + 0x1p-40), tie * (1 - 0x1p-40)});
  jit::Buffer y = evaluate(compileMap("arith.truncf", "f64", "bf16",
                                      "tensor<?xf64> to tensor<?xbf16>"),
                           x);
  for (size_t i = 0; i < x.size(); ++i) {
    llvm::APFloat expected(x[i]);
    bool inexact = false;
    expected.convert(llvm::APFloat::BFloat(),
                     llvm::APFloat::rmNearestTiesToEven, &inexact);
    EXPECT_EQ(y.data<uint16_t>()[i], expected.bitcastToAPInt().getZExtValue())
        << x[i];
  }
}

TEST(Rounding, FromAnIntegerToBF16HappensOnce) {
  std::vector<int64_t> x = {0, 5, -300, INT64_MIN, INT64_MAX};
  for (int shift : {16, 40, 53})
    for (int64_t tie : {int64_t{0x101} << shift, int64_t{0x103} << shift})
      x.insert(x.end(), {tie, tie + 1, tie - 1, -tie, -tie - 1, 1 - tie});
  for (bool isSigned : {false, true}) {
    jit::Buffer y =
        evaluate(compileMap(isSigned ? "arith.sitofp" : "arith.uitofp", "i64",
                            "bf16", "tensor<?xi64> to tensor<?xbf16>"),
                 x);
    for (size_t i = 0; i < x.size(); ++i) {
      llvm::APFloat expected(llvm::APFloat::BFloat());
      expected.convertFromAPInt(llvm::APInt(64, x[i]), isSigned,
                                llvm::APFloat::rmNearestTiesToEven);
      EXPECT_EQ(y.data<uint16_t>()[i], expected.bitcastToAPInt().getZExtValue())
          << x[i];
    }
  }
}

} // namespace
} // namespace deeptile::test
