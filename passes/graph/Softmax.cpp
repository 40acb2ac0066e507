//===- Softmax.cpp - Divides after the product, not before ----------------===//
//
//   m = max(x)    e = exp(x - m)    s = sum(e)    out = (e / s) * V
//
// becomes `out = (e * V) / s`, which saves a pass over the scores, and divides
// once for each output rather than for each score. Every `e` is first scaled by
// one over the row's length. That cancels, and keeps `e` below the weight that
// it stands for, so no sum overflows that would not have before.
//
// PyTorch's attention gives a row whose scores are all -infinity the weights 0
// rather than NaN. That is the row whose `m` is -infinity; subtracting 0 there
// instead makes every `e` 0, and so `s`, which is positive in any other row.
//
//===----------------------------------------------------------------------===//

#include "passes/graph/Graph.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::GenericOp;

namespace deeptile {

/// The input that `scalar`, a value in a generic's body, is an element of.
static OpOperand *inputOf(Value scalar) {
  auto argument = dyn_cast<BlockArgument>(scalar);
  auto op = argument ? dyn_cast<GenericOp>(argument.getOwner()->getParentOp())
                     : nullptr;
  if (!op || argument.getArgNumber() >= op.getNumDpsInputs())
    return nullptr;
  return op.getDpsInputOperand(argument.getArgNumber());
}

static AffineMap mapOf(OpOperand *operand) {
  return cast<GenericOp>(operand->getOwner()).getMatchingIndexingMap(operand);
}

/// How the op of `operand` indexes it, given the indices of its `reference`.
static AffineMap relativeMap(OpOperand *operand, OpOperand *reference) {
  AffineMap map = mapOf(reference);
  return map.isPermutation() ? mapOf(operand).compose(inversePermutation(map))
                             : AffineMap();
}

static Value yielded(GenericOp op) {
  return op && op->getNumResults() == 1
             ? op.getBody()->getTerminator()->getOperand(0)
             : nullptr;
}

template <typename Op>
static Op definedBy(Value value) {
  return value ? value.getDefiningOp<Op>() : nullptr;
}

static bool startsFrom(GenericOp op, function_ref<bool(Value)> test) {
  OpBuilder builder(op);
  Value start = getSplatValue(builder, op.getDpsInits()[0]);
  return start && test(start);
}

static bool isZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat());
}

static bool isNumber(Value value) {
  APFloat number(0.0);
  return matchPattern(value, m_ConstantFloat(&number)) && !number.isNaN();
}

/// Whether every float below `value` is so far below that its power is 0.
static bool isFarBelow(Value value) {
  APFloat number(0.0);
  return matchPattern(value, m_ConstantFloat(&number)) &&
         number.convertToDouble() < -1e30;
}

static bool isMinusInfinity(Value value) {
  return matchPattern(value, m_NegInfFloat());
}

/// If `result` is `whole` reduced by one of `Combiners`, and broadcast back
/// along the same dimensions, returns the term that each element contributes.
template <typename... Combiners>
static Value findTerm(OpOperand *result, Value whole, AffineMap fromWhole) {
  auto op = result ? result->get().getDefiningOp<GenericOp>() : nullptr;
  Operation *combiner = yielded(op) ? yielded(op).getDefiningOp() : nullptr;
  if (!isa_and_present<Combiners...>(combiner) || op.getNumDpsInputs() != 1 ||
      op.getDpsInputs()[0] != whole || !fromWhole ||
      relativeMap(op.getDpsInitOperand(0), op.getDpsInputOperand(0)) !=
          fromWhole)
    return nullptr;
  Value sum = op.getRegionOutputArgs()[0];
  if (!llvm::is_contained(combiner->getOperands(), sum))
    return nullptr;
  return combiner->getOperand(combiner->getOperand(0) == sum ? 1 : 0);
}

namespace {

struct Softmax {
  /// The inputs of the op that divides.
  OpOperand *powers = nullptr, *sum = nullptr;
  /// `x - m`, in the op that takes the exponential.
  arith::SubFOp shift;
  GenericOp maximum;
  bool zeroesMaskedRows = false;
};

} // namespace

/// Whether `flag` says that a row of `scores` is all -infinity.
static bool flagsMaskedRows(OpOperand *flag, Value scores, AffineMap toRows) {
  auto test =
      definedBy<arith::CmpFOp>(findTerm<arith::AndIOp>(flag, scores, toRows));
  if (!test || test.getPredicate() != arith::CmpFPredicate::OEQ ||
      !isMinusInfinity(test.getRhs()))
    return false;
  auto widened = test.getLhs().getDefiningOp<arith::ExtFOp>();
  return inputOf(widened ? widened.getIn() : test.getLhs()) &&
         startsFrom(flag->get().getDefiningOp<GenericOp>(),
                    [](Value start) { return matchPattern(start, m_One()); });
}

static std::optional<Softmax> matchSoftmax(GenericOp op) {
  if (!isPointwise(op))
    return std::nullopt;
  auto select = definedBy<arith::SelectOp>(yielded(op));
  auto division =
      definedBy<arith::DivFOp>(select ? select.getFalseValue() : yielded(op));
  // In a narrower type the scaled powers would lose too much.
  if (!division || !(division.getType().isF32() || division.getType().isF64()))
    return std::nullopt;
  OpOperand *powers = inputOf(division.getLhs());
  OpOperand *sum = inputOf(division.getRhs());
  auto exponent = powers ? powers->get().getDefiningOp<GenericOp>() : nullptr;
  auto exp = definedBy<math::ExpOp>(yielded(exponent));
  auto shift = exp ? exp.getOperand().getDefiningOp<arith::SubFOp>() : nullptr;
  if (!sum || !shift || !isPointwise(exponent))
    return std::nullopt;
  AffineMap toRows = relativeMap(sum, powers);
  Value term = findTerm<arith::AddFOp>(sum, powers->get(), toRows);
  OpOperand *scores = inputOf(shift.getLhs());
  OpOperand *max = inputOf(shift.getRhs());
  if (!term || !inputOf(term) || !scores || !max ||
      !startsFrom(sum->get().getDefiningOp<GenericOp>(), isZero) ||
      mapOf(scores) != mapOf(exponent.getDpsInitOperand(0)) ||
      relativeMap(max, scores) != toRows)
    return std::nullopt;
  Value candidate =
      findTerm<arith::MaximumFOp, arith::MaxNumFOp>(max, scores->get(), toRows);
  if (!candidate || !inputOf(candidate) || !sum->get().hasOneUse() ||
      !powers->get().hasNUses(2))
    return std::nullopt;
  auto maximum = max->get().getDefiningOp<GenericOp>();
  if (!select)
    return Softmax{powers, sum, shift, maximum};

  OpOperand *flag = inputOf(select.getCondition());
  if (!flag || !isZero(select.getTrueValue()) || mapOf(flag) != mapOf(sum) ||
      !flagsMaskedRows(flag, scores->get(), toRows) ||
      !definedBy<arith::MaximumFOp>(yielded(maximum)) ||
      !startsFrom(maximum, isMinusInfinity))
    return std::nullopt;
  return Softmax{powers, sum, shift, maximum, true};
}

/// `value`, or `replacement` where it equals `special`.
static Value substitute(OpBuilder &builder, Value value, double special,
                        double replacement) {
  Location loc = value.getLoc();
  auto number = [&](double x) -> Value {
    return arith::ConstantOp::create(builder, loc,
                                     builder.getFloatAttr(value.getType(), x));
  };
  Value isSpecial = arith::CmpFOp::create(
      builder, loc, arith::CmpFPredicate::OEQ, value, number(special));
  return arith::SelectOp::create(builder, loc, isSpecial, number(replacement),
                                 value);
}

/// Scales the powers by one over the length of a row.
static void scalePowers(const Softmax &softmax) {
  auto exponent = softmax.powers->get().getDefiningOp<GenericOp>();
  ImplicitLocOpBuilder builder(exponent.getLoc(), exponent);
  AffineMap rows = relativeMap(softmax.sum, softmax.powers);
  Value length = arith::ConstantIndexOp::create(builder, 1);
  for (unsigned dim = 0; dim < rows.getNumDims(); ++dim)
    if (!rows.isFunctionOfDim(dim))
      length = builder.createOrFold<arith::MulIOp>(
          length,
          builder.createOrFold<tensor::DimOp>(exponent.getDpsInits()[0], dim));
  Value power = yielded(exponent);
  power.getDefiningOp()->setAttr(kWeightAttr, builder.getUnitAttr());
  length =
      builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(), length);
  length = builder.createOrFold<arith::SIToFPOp>(power.getType(), length);
  Value one =
      arith::ConstantOp::create(builder, builder.getOneAttr(power.getType()));
  Value scale = builder.createOrFold<arith::DivFOp>(one, length);
  Operation *yield = exponent.getBody()->getTerminator();
  builder.setInsertionPoint(yield);
  yield->setOperand(0, arith::MulFOp::create(builder, power, scale));
}

/// Lets the maximum skip NaN and ignore the sign of zero, which takes a CPU
/// less than half the work. A NaN score still makes its whole row NaN, through
/// `s`.
static void relaxMaximum(GenericOp maximum) {
  if (!maximum->hasOneUse() || !startsFrom(maximum, isNumber))
    return;
  Block *body = maximum.getBody();
  ImplicitLocOpBuilder builder(maximum.getLoc(), body->getTerminator());
  Value score = body->getArgument(0), best = body->getArgument(1);
  Value lowest = arith::ConstantOp::create(
      builder, builder.getFloatAttr(score.getType(),
                                    -std::numeric_limits<double>::infinity()));
  Value number = arith::MaxNumFOp::create(builder, score, lowest);
  IRRewriter(builder).replaceOpWithNewOp<arith::MaximumFOp>(
      yielded(maximum).getDefiningOp(), best, number,
      arith::FastMathFlags::nnan | arith::FastMathFlags::nsz);
}

/// Divides the product of `op` by `sum`, which the op's loops index by `rows`.
static void divideProduct(GenericOp op, const Softmax &softmax,
                          AffineMap rows) {
  ImplicitLocOpBuilder builder(softmax.sum->getOwner()->getLoc(),
                               op->getNextNode());
  // A sum of 0 stands for no weights at all, and then the product is the
  // answer.
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value isEmpty =
      arith::ConstantIntOp::create(builder, softmax.zeroesMaskedRows, 1);
  for (OpFoldResult size :
       tensor::getMixedSizes(builder, op.getLoc(), softmax.powers->get()))
    isEmpty = builder.createOrFold<arith::OrIOp>(
        isEmpty,
        builder.createOrFold<arith::CmpIOp>(
            arith::CmpIPredicate::eq,
            getValueOrCreateConstantIndexOp(builder, op.getLoc(), size), zero));
  Value product = op->getResult(0);
  AffineMap outputs = mapOf(op.getDpsInitOperand(0));
  AffineMap identity = builder.getMultiDimIdentityMap(outputs.getNumResults());
  Value empty = createEmptyLike(builder, op.getDpsInits()[0]);
  // If the largest power is 1, the sum has a finite reciprocal.
  auto flags = startsFrom(softmax.maximum, isFarBelow)
                   ? arith::FastMathFlags::arcp
                   : arith::FastMathFlags::none;
  auto quotient = GenericOp::create(
      builder, product.getType(), ValueRange{product, softmax.sum->get()},
      empty,
      ArrayRef{identity,
               rows.compose(inverseAndBroadcastProjectedPermutation(outputs)),
               identity},
      SmallVector<utils::IteratorType>(identity.getNumDims(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange x) {
        Value safe = substitute(body, x[1], 0, 1);
        Value sum = arith::SelectOp::create(body, loc, isEmpty, safe, x[1]);
        Value result = arith::DivFOp::create(body, loc, x[0], sum, flags);
        linalg::YieldOp::create(body, loc, result);
      });
  product.replaceAllUsesExcept(quotient.getResult(0), quotient);
}

static bool deferDivision(GenericOp weights) {
  const std::optional<Softmax> softmax = matchSoftmax(weights);
  if (!softmax || !weights->hasOneUse())
    return false;
  OpOperand &use = *weights->use_begin();
  auto op = dyn_cast<GenericOp>(use.getOwner());
  // The body must be a bare multiply and add, so that it is linear in `use`.
  if (!op || !op.isDpsInput(&use) || !isProduct(op->getResult(0)) ||
      op.getBody()->getOperations().size() != 3 || op.getNumDpsInputs() != 2 ||
      !definedBy<arith::AddFOp>(yielded(op)) || !startsFrom(op, isZero) ||
      !mapOf(op.getDpsInitOperand(0)).isProjectedPermutation())
    return false;
  OpOperand *result = weights.getDpsInitOperand(0);
  AffineMap rows = relativeMap(softmax->sum, result).compose(mapOf(&use));
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(kind) && rows.isFunctionOfDim(loop))
      return false;

  OpBuilder builder(softmax->shift);
  if (arith::SubFOp shift = softmax->shift; softmax->zeroesMaskedRows)
    shift.getRhsMutable().set(substitute(
        builder, shift.getRhs(), -std::numeric_limits<double>::infinity(), 0));
  scalePowers(*softmax);
  relaxMaximum(softmax->maximum);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[use.getOperandNumber()] =
      relativeMap(softmax->powers, result).compose(mapOf(&use));
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  use.set(softmax->powers->get());
  divideProduct(op, *softmax, rows);
  return true;
}

bool deferSoftmaxDivisions(Operation *root) {
  bool changed = false;
  root->walk([&](GenericOp op) { changed |= deferDivision(op); });
  return changed;
}

} // namespace deeptile
