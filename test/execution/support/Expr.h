//===- Expr.h - The body of a linalg op, as text and as numbers -*- C++ -*-===//
//
// An expression prints itself as MLIR and evaluates itself in C++, so a test
// states a computation once and shares no code with the compiler.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_EXPR_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_EXPR_H

#include "test/execution/support/Number.h"

#include <functional>

namespace deeptile::test {

/// What an expression sees at one point of the iteration space.
struct Point {
  std::vector<const Number *> elements;
  jit::Shape loops;
  /// The slack that a sum gains for each unit of a term's magnitude.
  double sumError = 0;
  /// The slack that it gains for each term, since tiny ones may be flushed.
  double termError = 0;
  /// Products may be rounded to the sum's type before they are added.
  bool roundsProducts = false;
};

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  using Operands = const Number *const *;

  Type type;
  std::vector<Expr> operands;
  /// MLIR that defines {0} from the operands {1}, {2} and {3}.
  std::string text;
  std::function<Number(Operands, const Point &)> evaluate;
  /// It adds a term to a sum, and leaves the rounding to the end of that sum.
  bool isSum = false;
};

/// The element of the op's operand at `position`.
Expr element(size_t position, Type type);
Expr loopIndex(size_t loop);
Expr literal(Type type, double value);

Expr operator+(const Expr &x, const Expr &y);
Expr operator-(const Expr &x, const Expr &y);
Expr operator*(const Expr &x, const Expr &y);
Expr operator/(const Expr &x, const Expr &y);
inline Expr operator+(const Expr &x, double y) {
  return x + literal(x->type, y);
}
inline Expr operator*(const Expr &x, double y) {
  return x * literal(x->type, y);
}
Expr maximum(const Expr &x, const Expr &y);
Expr minimum(const Expr &x, const Expr &y);
Expr shiftRight(const Expr &x, const Expr &bits);
/// Only for a select whose choices agree where `x` and `y` do, as in a ReLU.
Expr lessOrEqual(const Expr &x, const Expr &y);
/// Unknown where the slack leaves it open.
Expr lessThan(const Expr &x, const Expr &y);
Expr select(const Expr &condition, const Expr &x, const Expr &y);
/// arith.negf, or math's absf, roundeven, exp, erf, tanh, log, sqrt or rsqrt.
Expr unary(llvm::StringRef function, const Expr &x);
Expr power(const Expr &x, const Expr &exponent);
Expr convert(const Expr &x, Type to, bool isUnsigned = false);

enum class Spelling : uint8_t { Plain, Commuted, Subtracted, Fma };
/// sum + x * y, or sum - x * y, in any order of the sum's terms.
Expr addProduct(const Expr &sum, const Expr &x, const Expr &y,
                Spelling spelling = Spelling::Plain);
/// sum + x, in any order of the sum's terms.
Expr addTerm(const Expr &sum, const Expr &x);

/// An expression in the order of its evaluation.
class Body {
public:
  /// The names of its values start with `prefix`.
  explicit Body(const Expr &result, std::string prefix = "%t");
  Body(const Body &) = delete;
  Body &operator=(const Body &) = delete;

  /// The ops, which read %x0, %x1 and so on.
  std::string text() const;
  std::string resultName() const { return nameOf(steps.size() - 1); }
  Number evaluate(const Point &point);
  bool isSum() const { return steps.back().node->isSum; }

private:
  struct Step {
    Expr node;
    std::vector<size_t> operands;
    std::vector<const Number *> operandValues;
    Number value;
  };
  size_t add(const Expr &node);
  std::string nameOf(size_t step) const;

  std::string prefix;
  std::vector<Step> steps;
};

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_EXPR_H
