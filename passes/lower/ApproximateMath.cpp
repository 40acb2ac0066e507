//===- ApproximateMath.cpp - exp, log, tanh and erf without calls ---------===//
//
// LLVM turns these functions on a vector into one libm call per lane. Here they
// are branch-free arithmetic in f32. Scalars get the same code, so an element's
// value does not depend on whether it falls in a vector or in a tail. f64 keeps
// libm's functions.
//
// Upstream's approximations lose subnormals, and its erf evaluates three
// pieces in every lane. The coefficients below are minimax fits of the relative
// error, lowest degree first. docs/pipeline.md gives the bounds.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;
using arith::CmpFPredicate;

namespace deeptile {

#define GEN_PASS_DEF_APPROXIMATEMATHPASS
#include "passes/Passes.h.inc"

/// exp(r), for |r| <= ln(2) / 2.
constexpr std::array kExp = {1.0F,         0.999999702F,  0.499991477F,
                             0.166676372F, 0.0418980978F, 0.00829028338F};
/// (expm1(r) - r) / r^2, on the same range.
constexpr std::array kExpm1 = {0.49999997F, 0.166665435F, 0.0416672006F,
                               0.00836653821F, 0.00138825178F};
/// (log(1 + f) - f) / f^2, for 1 + f between sqrt(1/2) and sqrt(2).
constexpr std::array kLog = {-0.499999911F, 0.333339512F,  -0.250017554F,
                             0.199620724F,  -0.165705085F, 0.149179742F,
                             -0.143075213F, 0.087348409F};
/// tanh(x) / x and erf(x) / x as ratios of polynomials in x^2, up to the limit
/// at which the function rounds to 1.
constexpr std::array kTanhAbove = {1.0F, 0.133826882F, 0.00349745783F,
                                   2.06358254e-05F, 1.33842954e-08F};
constexpr std::array kTanhBelow = {1.0F, 0.467160076F, 0.0258843619F,
                                   0.000328851776F, 7.79025072e-07F};
constexpr float kTanhLimit = 9.02F;
constexpr std::array kErfAbove = {1.12837923F,     0.173985124F,
                                  0.0506618097F,   0.00309220958F,
                                  0.000275108498F, 2.24169094e-06F};
constexpr std::array kErfBelow = {1.0F,           0.487524956F,
                                  0.107400745F,   0.0136064338F,
                                  0.00100986985F, 3.95770548e-05F};
constexpr float kErfLimit = 3.92F;

/// ln(2) in two parts; the first is so short that its multiples are exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;
/// Adding this rounds to an integer, and leaves that plus twice the exponent's
/// bias in the low bits.
constexpr float kRounder = 0x1.8p23F + 254;
constexpr int kMantissaBits = 23;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

namespace {

/// Builds the functions on f32 scalars or vectors of one shape.
class Approximator {
public:
  Approximator(ImplicitLocOpBuilder &builder, Type real)
      : builder(builder), real(real),
        integer(withElementType(real, builder.getI32Type())) {}

  Value exp(Value x) {
    auto [r, rounded] = reduce(clamp(x, -104, 89));
    return scale(polynomial(r, kExp), rounded);
  }

  /// `factor * exp(x)`, where x is a rounded difference that is not positive,
  /// and the factor is one over a length. Nothing can overflow, and one ln(2)
  /// is as exact as such an x.
  Value weight(Value x, float factor) {
    // 2^n is made this much larger, so that it is never subnormal.
    constexpr int lift = 32;
    constexpr float rounder = 0x1.8p23F + 127 + lift;
    x = atLeast(x, -104);
    Value rounded = fma(x, number(llvm::numbers::log2ef), number(rounder));
    Value r =
        fma(sub(rounded, number(rounder)), number(-llvm::numbers::ln2f), x);
    std::array coefficients = kExp;
    for (float &coefficient : coefficients)
      coefficient *= std::ldexp(factor, -lift);
    return mul(polynomial(r, coefficients),
               fromBits(toExponent(toBits(rounded))));
  }

  Value exp2(Value x) {
    x = clamp(x, -151, 129);
    Value rounded = add(x, number(kRounder));
    Value fraction = sub(x, sub(rounded, number(kRounder)));
    return scale(polynomial(mul(fraction, number(llvm::numbers::ln2f)), kExp),
                 rounded);
  }

  Value expm1(Value x) {
    auto [r, rounded] = reduce(clamp(x, -20, 89));
    Value tail = fma(mul(r, r), polynomial(r, kExpm1), r);
    // 2^n * tail + (2^n - 1), halved meanwhile so that 2^128 fits.
    Value half = scale(number(0.5F), rounded);
    Value y = mul(fma(half, tail, sub(half, number(0.5F))), number(2));
    Value isTiny = compare(CmpFPredicate::OLT, make<math::AbsFOp>(x), 0x1p-25F);
    return select(isTiny, x, y);
  }

  Value log(Value x) {
    Value isSubnormal = compare(CmpFPredicate::OLT, x, 0x1p-126F);
    Value bits = toBits(select(isSubnormal, mul(x, number(0x1p23F)), x));
    // x = 2^n * (1 + f).
    Value exponent = make<arith::ShRSIOp>(
        make<arith::SubIOp>(bits, toBits(number(llvm::numbers::inv_sqrt2f))),
        whole(kMantissaBits));
    Value f = sub(fromBits(make<arith::SubIOp>(bits, toExponent(exponent))),
                  number(1));
    Value n = sub(make<arith::SIToFPOp>(real, exponent),
                  select(isSubnormal, number(kMantissaBits), number(0)));
    Value y = fma(mul(f, f), polynomial(f, kLog), mul(n, number(kLn2Low)));
    y = fma(n, number(kLn2High), add(y, f));
    y = select(compare(CmpFPredicate::OEQ, x, kInfinity), x, y);
    y = select(compare(CmpFPredicate::OEQ, x, 0), number(-kInfinity), y);
    return select(compare(CmpFPredicate::ULT, x, 0),
                  number(std::numeric_limits<float>::quiet_NaN()), y);
  }

  Value log1p(Value x) {
    // The ratio undoes the rounding of 1 + x.
    Value sum = add(x, number(1));
    Value y = mul(log(sum), make<arith::DivFOp>(x, sub(sum, number(1))));
    return select(make<arith::OrIOp>(compare(CmpFPredicate::OEQ, sum, 1),
                                     compare(CmpFPredicate::OEQ, x, kInfinity)),
                  x, y);
  }

  Value tanh(Value x) { return sigmoid(x, kTanhAbove, kTanhBelow, kTanhLimit); }
  Value erf(Value x) { return sigmoid(x, kErfAbove, kErfBelow, kErfLimit); }

private:
  template <typename Op, typename... Operands>
  Value make(Operands... operands) {
    return Op::create(builder, operands...);
  }
  Value number(float value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), real,
                                       APFloat(value));
  }
  Value whole(int64_t value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), integer,
                                       value);
  }
  Value add(Value a, Value b) { return make<arith::AddFOp>(a, b); }
  Value sub(Value a, Value b) { return make<arith::SubFOp>(a, b); }
  Value mul(Value a, Value b) { return make<arith::MulFOp>(a, b); }
  /// Unlike math.fma, this is no call on a CPU without the instruction.
  Value fma(Value a, Value b, Value c) {
    return make<LLVM::FMulAddOp>(a, b, c);
  }
  Value compare(CmpFPredicate predicate, Value x, float bound) {
    return make<arith::CmpFOp>(predicate, x, number(bound));
  }
  Value select(Value condition, Value a, Value b) {
    return make<arith::SelectOp>(condition, a, b);
  }
  Value toBits(Value x) { return make<arith::BitcastOp>(integer, x); }
  Value fromBits(Value bits) { return make<arith::BitcastOp>(real, bits); }
  Value toExponent(Value n) {
    return make<arith::ShLIOp>(n, whole(kMantissaBits));
  }

  /// These let NaN through, and are one instruction each on x86.
  Value atMost(Value x, float high) {
    return select(compare(CmpFPredicate::OGT, x, high), number(high), x);
  }
  Value atLeast(Value x, float low) {
    return select(compare(CmpFPredicate::OLT, x, low), number(low), x);
  }
  Value clamp(Value x, float low, float high) {
    return atMost(atLeast(x, low), high);
  }

  Value polynomial(Value x, ArrayRef<float> coefficients) {
    Value y = number(coefficients.back());
    for (float coefficient : llvm::reverse(coefficients.drop_back()))
      y = fma(y, x, number(coefficient));
    return y;
  }

  /// Splits x into n * ln(2) + r. Returns r, and n + kRounder.
  std::pair<Value, Value> reduce(Value x) {
    Value rounded = fma(x, number(llvm::numbers::log2ef), number(kRounder));
    Value n = sub(rounded, number(kRounder));
    return {fma(n, number(-kLn2Low), fma(n, number(-kLn2High), x)), rounded};
  }

  /// y * 2^n, given n + kRounder. Two steps reach subnormals and infinity.
  Value scale(Value y, Value rounded) {
    Value bits = toBits(rounded);
    Value half = toExponent(make<arith::ShRUIOp>(bits, whole(1)));
    Value rest = make<arith::SubIOp>(toExponent(bits), half);
    return mul(mul(y, fromBits(half)), fromBits(rest));
  }

  /// An odd function that rises to 1 at `limit`.
  Value sigmoid(Value x, ArrayRef<float> above, ArrayRef<float> below,
                float limit) {
    Value size = make<math::AbsFOp>(x);
    Value square = mul(x, x);
    Value numerator = mul(size, polynomial(square, above));
    Value y = make<arith::DivFOp>(numerator, polynomial(square, below));
    Value bounded = atMost(y, 1);
    return make<math::CopySignOp>(
        select(compare(CmpFPredicate::OGE, size, limit), number(1), bounded),
        x);
  }

  ImplicitLocOpBuilder &builder;
  Type real, integer;
};

} // namespace

/// Moves the ops in `pending` that compute `value` before `end`, operands
/// first. They were built by nested calls, in an order that depends on the C++
/// compiler.
static void putInOrder(Value value, Block &pending, Operation *end) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != &pending)
    return;
  for (Value operand : op->getOperands())
    putInOrder(operand, pending, end);
  op->moveBefore(end);
}

/// If the result of `op` is only multiplied by a constant that may be one over
/// a length, returns that and takes the multiplication out. Otherwise
/// returns 1.
static float takeFactor(Operation *op) {
  auto product =
      op->hasOneUse() ? dyn_cast<arith::MulFOp>(*op->user_begin()) : nullptr;
  APFloat factor(0.0);
  if (!product || !matchPattern(product.getRhs(), m_ConstantFloat(&factor)) ||
      factor.convertToFloat() < 0x1p-48F || factor.convertToFloat() > 1)
    return 1;
  product.replaceAllUsesWith(op->getResult(0));
  return factor.convertToFloat();
}

static void approximate(Operation *op) {
  using Function = Value (Approximator::*)(Value);
  const Function function =
      llvm::TypeSwitch<Operation *, Function>(op)
          .Case([](math::ExpOp) { return &Approximator::exp; })
          .Case([](math::Exp2Op) { return &Approximator::exp2; })
          .Case([](math::ExpM1Op) { return &Approximator::expm1; })
          .Case([](math::LogOp) { return &Approximator::log; })
          .Case([](math::Log1pOp) { return &Approximator::log1p; })
          .Case([](math::TanhOp) { return &Approximator::tanh; })
          .Case([](math::ErfOp) { return &Approximator::erf; })
          .Default([](Operation *) { return nullptr; });
  if (!function)
    return;
  Value x = op->getOperand(0);
  Type type = x.getType();
  auto vector = dyn_cast<VectorType>(type);
  if (getElementTypeOrSelf(type).getIntOrFloatBitWidth() > 32 ||
      (isa<ShapedType>(type) && (!vector || vector.getRank() != 1)))
    return;

  Block pending;
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&pending);
  Type real = withElementType(type, builder.getF32Type());
  if (type != real)
    x = arith::ExtFOp::create(builder, real, x);
  Approximator approximator(builder, real);
  Value y = op->hasAttr(kWeightAttr) ? approximator.weight(x, takeFactor(op))
                                     : (approximator.*function)(x);
  if (type != real)
    y = arith::TruncFOp::create(builder, type, y);
  putInOrder(y, pending, op);
  op->getResult(0).replaceAllUsesWith(y);
  op->erase();
}

namespace {

struct ApproximateMathPass
    : impl::ApproximateMathPassBase<ApproximateMathPass> {
  void runOnOperation() override { getOperation()->walk(approximate); }
};

} // namespace
} // namespace deeptile
