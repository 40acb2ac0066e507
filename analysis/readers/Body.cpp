//===- Body.cpp - What a linalg op's body computes ------------------------===//

#include "analysis/readers/Body.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace deeptile {

Expression::Expression(linalg::LinalgOp op, Value root) : root(root) {
  llvm::SmallDenseSet<Value> needed = {root};
  for (Operation &inner : llvm::reverse(*op.getBlock())) {
    if (llvm::none_of(inner.getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    ops.push_back(&inner);
    needed.insert_range(inner.getOperands());
  }
  std::reverse(ops.begin(), ops.end());
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (needed.contains(op.getMatchingBlockArgument(operand)))
      inputs.push_back(operand);
}

llvm::Error decline(const llvm::Twine &reason) {
  return llvm::createStringError(reason);
}

/// The two values whose product the body adds to `out`, if that is all it does.
static std::optional<std::pair<Value, Value>>
findProduct(Operation *sum, Value out, Body &body) {
  if (auto fma = dyn_cast<math::FmaOp>(sum); fma && fma.getC() == out)
    return {{fma.getA(), fma.getB()}};
  bool isBit = out.getType().isInteger(1);
  body.subtracts = isa<arith::SubFOp, arith::SubIOp, complex::SubOp>(sum);
  bool adds = isa<arith::AddFOp, arith::AddIOp, complex::AddOp>(sum) ||
              (isBit && isa<arith::OrIOp, arith::XOrIOp>(sum));
  bool outFirst = (adds || body.subtracts) && sum->getOperand(0) == out;
  if (!outFirst && !(adds && sum->getOperand(1) == out))
    return std::nullopt;
  Operation *product = sum->getOperand(outFirst ? 1 : 0).getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp, complex::MulOp>(product) &&
      !(isBit && isa_and_nonnull<arith::AndIOp>(product)))
    return std::nullopt;
  body.kind = isa<arith::OrIOp>(sum)            ? Body::Boolean
              : isa<ComplexType>(out.getType()) ? Body::Complex
                                                : Body::Real;
  return {{product->getOperand(0), product->getOperand(1)}};
}

static bool canSum(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type, IndexType>(
             type) ||
         (type.isSignlessInteger() && bitsOf(type) <= 64 && bitsOf(type) > 0);
}

llvm::Expected<Body> readBody(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1)
    return decline("it does not have exactly one result");
  OpOperand *init = op.getDpsInitOperand(0);
  Value out = op.getMatchingBlockArgument(init);
  Operation *sum = op.getMatchingYieldValue(init)->get().getDefiningOp();
  Body body;
  auto factors = sum ? findProduct(sum, out, body) : std::nullopt;
  if (!factors)
    return decline("its body is not a multiply-add");
  if (!canSum(out.getType()))
    return decline("it sums in a type other than f16, bf16, f32, f64, their "
                   "complex forms or an integer of up to 64 bits");
  for (Operation &inner : op.getBlock()->without_terminator())
    if (inner.getNumRegions() != 0 || !isMemoryEffectFree(&inner) ||
        llvm::any_of(inner.getOperandTypes(), llvm::IsaPred<ShapedType>))
      return decline("its body has '" + inner.getName().getStringRef() +
                     "', which is not a pure scalar op");

  body.a = Expression(op, factors->first);
  body.b = Expression(op, factors->second);
  for (const Expression *factor : {&body.a, &body.b}) {
    if (llvm::is_contained(factor->inputs, init))
      return decline("a factor depends on the running sum");
    if (llvm::all_of(factor->inputs,
                     [&](OpOperand *input) { return op.isScalar(input); }))
      return decline("a factor reads no tensor or memref");
  }
  if (body.a.inputs[0]->getOperandNumber() >
      body.b.inputs[0]->getOperandNumber())
    std::swap(body.a, body.b);
  return body;
}

Value stripFloatExtensions(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

/// The value from outside `body` that `value` stands for, or null.
static Value asInvariant(Value value, Block *body) {
  if (value.getParentBlock() != body)
    return value;
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return nullptr;
  Value operand = body->getParentOp()->getOperand(argument.getArgNumber());
  return isa<ShapedType>(operand.getType()) ? nullptr : operand;
}

/// Bounds on the signed value of the integer `value`, which `body` uses.
static std::pair<int64_t, int64_t>
rangeOf(Value value, Block *body, SmallVectorImpl<Value> *small, int depth) {
  int64_t bits = std::min<int64_t>(bitsOf(value.getType()), 48);
  std::pair<int64_t, int64_t> whole = {llvm::minIntN(bits),
                                       llvm::maxIntN(bits)};
  std::pair<int64_t, int64_t> range = whole;
  if (Value scalar = asInvariant(value, body)) {
    value = scalar;
    if (small && bits > kSmallScalarBits &&
        value.getType().isSignlessInteger() &&
        !matchPattern(value, m_Constant())) {
      small->push_back(value);
      return {llvm::minIntN(kSmallScalarBits), llvm::maxIntN(kSmallScalarBits)};
    }
  }
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return whole;
  auto operand = [&](int i) {
    return rangeOf(op->getOperand(i), body, small, depth - 1);
  };
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
    if (constant.getSignificantBits() < 48)
      range = {constant.getSExtValue(), constant.getSExtValue()};
  } else if (isa<arith::ExtSIOp, arith::TruncIOp>(op)) {
    range = operand(0);
  } else if (isa<arith::ExtUIOp>(op)) {
    int64_t from = bitsOf(op->getOperand(0).getType());
    range = {0, llvm::maxUIntN(std::min<int64_t>(from, 48))};
  } else if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    auto [x, y] = std::pair(operand(0), operand(1));
    // Beyond 32 bits the bounds above are not true ones.
    if (std::max({-x.first, x.second, -y.first, y.second}) <= INT32_MAX)
      range = isa<arith::AddIOp>(op)
                  ? std::pair(x.first + y.first, x.second + y.second)
                  : std::pair(x.first - y.second, x.second - y.first);
  }
  return range.first < whole.first || range.second > whole.second ? whole
                                                                  : range;
}

Element narrowestElement(Value factor, SmallVectorImpl<Value> *small) {
  if (!factor.getType().isIntOrIndex()) {
    Type type = stripFloatExtensions(factor).getType();
    if (auto complex = dyn_cast<ComplexType>(type))
      type = complex.getElementType();
    return {type.isBF16() ? Element::BFloat : Element::Float,
            static_cast<int>(bitsOf(type))};
  }
  auto [low, high] =
      rangeOf(factor, factor.getParentBlock(), small, /*depth=*/6);
  for (int bits : {8, 16, 32}) {
    if (low >= llvm::minIntN(bits) && high <= llvm::maxIntN(bits))
      return {Element::Signed, bits};
    if (bits == 8 && low >= 0 && llvm::isUIntN(bits, high))
      return {Element::Unsigned, bits};
  }
  return {Element::Signed, 64};
}

Type typeOf(Element element, MLIRContext *context) {
  Builder b(context);
  if (element.isInteger())
    return b.getIntegerType(element.bits);
  if (element.kind == Element::BFloat)
    return b.getBF16Type();
  return element.bits == 64 ? b.getF64Type() : b.getF32Type();
}

int64_t bitsOf(Type elementType) {
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return 2 * bitsOf(complex.getElementType());
  return elementType.isIntOrFloat() ? elementType.getIntOrFloatBitWidth() : 64;
}

int64_t countOperations(Operation *op) {
  // Math functions are polynomials, and a division takes about as long.
  constexpr int64_t kFunctionOperations = 16;
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return 0;
  bool function = isa<math::MathDialect>(op->getDialect()) &&
                  !isa<math::FmaOp, math::AbsFOp, math::AbsIOp>(op);
  return function || isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp,
                         arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                         arith::CeilDivSIOp, arith::CeilDivUIOp,
                         arith::FloorDivSIOp>(op)
             ? kFunctionOperations
             : 1;
}

} // namespace deeptile
