//===- IndexBuilder.h - Index arithmetic that folds as it goes --*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_INDEXBUILDER_H
#define DEEPTILE_PASSES_NEST_INDEXBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace deeptile {

/// An index that may be known at compile time.
using Index = mlir::OpFoldResult;

/// A rewriter with one location, and arithmetic on indices that are not
/// negative where they are divided. Compilers evaluate arguments in different
/// orders, so at most one argument of a call may build ops.
class IndexBuilder : public mlir::IRRewriter {
public:
  explicit IndexBuilder(mlir::Operation *before,
                        mlir::OpBuilder::Listener *listener = nullptr)
      : IRRewriter(before, listener), loc(before->getLoc()) {}

  template <typename Op, typename... Args>
  Op make(Args &&...args) {
    return Op::create(*this, loc, std::forward<Args>(args)...);
  }

  Index index(int64_t number) { return getIndexAttr(number); }
  mlir::Value value(Index index) {
    return mlir::getValueOrCreateConstantIndexOp(*this, loc, index);
  }
  mlir::Value value(int64_t number) { return value(index(number)); }

  Index add(Index x, Index y) {
    if (mlir::isZeroInteger(x) || mlir::isZeroInteger(y))
      return mlir::isZeroInteger(x) ? y : x;
    return apply<mlir::arith::AddIOp>(x, y, std::plus<>());
  }
  Index sub(Index x, Index y) {
    if (x == y || mlir::isZeroInteger(y))
      return x == y ? index(0) : x;
    return apply<mlir::arith::SubIOp>(x, y, std::minus<>());
  }
  Index mul(Index x, Index y) {
    if (mlir::isZeroInteger(x) || mlir::isOneInteger(y))
      return x;
    if (mlir::isZeroInteger(y) || mlir::isOneInteger(x))
      return y;
    return apply<mlir::arith::MulIOp>(x, y, std::multiplies<>());
  }
  Index div(Index x, Index y) {
    if (mlir::isZeroInteger(x) || mlir::isOneInteger(y))
      return x;
    return apply<mlir::arith::DivUIOp>(x, y, std::divides<>());
  }
  Index rem(Index x, Index y) {
    if (mlir::isOneInteger(y))
      return index(0);
    return apply<mlir::arith::RemUIOp>(x, y, std::modulus<>());
  }
  Index min(Index x, Index y) {
    return apply<mlir::arith::MinUIOp>(
        x, y, [](int64_t a, int64_t b) { return std::min(a, b); });
  }
  Index max(Index x, Index y) {
    return apply<mlir::arith::MaxUIOp>(
        x, y, [](int64_t a, int64_t b) { return std::max(a, b); });
  }
  Index ceilDiv(Index x, Index y) { return div(add(x, sub(y, index(1))), y); }

  mlir::Value compare(mlir::arith::CmpIPredicate predicate, Index x, Index y) {
    mlir::Value lhs = value(x);
    return createOrFold<mlir::arith::CmpIOp>(loc, predicate, lhs, value(y));
  }
  /// The conjunction of two conditions, of which a null one always holds.
  mlir::Value both(mlir::Value x, mlir::Value y) {
    if (x && y)
      return make<mlir::arith::AndIOp>(x, y);
    return x ? x : y;
  }
  /// The disjunction of two conditions, of which a null one never holds.
  mlir::Value either(mlir::Value x, mlir::Value y) {
    if (x && y)
      return make<mlir::arith::OrIOp>(x, y);
    return x ? x : y;
  }
  Index select(mlir::Value condition, Index x, Index y) {
    if (x == y)
      return x;
    mlir::Value chosen = value(x);
    return mlir::getAsOpFoldResult(
        createOrFold<mlir::arith::SelectOp>(loc, condition, chosen, value(y)));
  }
  mlir::Value zero(mlir::Type type) {
    return make<mlir::arith::ConstantOp>(getZeroAttr(type));
  }

  mlir::Location loc;

private:
  template <typename Op, typename Fold>
  Index apply(Index x, Index y, Fold fold) {
    std::optional<int64_t> first = mlir::getConstantIntValue(x),
                           second = mlir::getConstantIntValue(y);
    if (first && second)
      return index(fold(*first, *second));
    mlir::Value lhs = value(x);
    return make<Op>(lhs, value(y)).getResult();
  }
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_INDEXBUILDER_H
