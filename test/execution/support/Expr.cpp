//===- Expr.cpp - The body of a linalg op, as text and as numbers ---------===//

#include "test/execution/support/Expr.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;

namespace deeptile::test {

using Operands = Node::Operands;

/// The least slack, for a zero whose sign is open.
static constexpr double kLeastSlack = std::numeric_limits<double>::min();

static double productSlack(const Number &x, const Number &y) {
  if ((x.slack == 0 && y.slack == 0) || std::isnan(x.real) ||
      std::isnan(y.real))
    return 0;
  if (std::isinf(x.real) || std::isinf(y.real))
    return x.straddlesZero() || y.straddlesZero() ? HUGE_VAL : 0;
  return (std::abs(x.real) * y.slack) + (std::abs(y.real) * x.slack) +
         (x.slack * y.slack);
}

static double quotientSlack(const Number &x, const Number &y) {
  if (y.straddlesZero() || (x.straddlesZero() && y.real == 0))
    return HUGE_VAL;
  if ((x.slack == 0 && y.slack == 0) || !std::isfinite(x.real / y.real))
    return 0;
  return (x.slack + (std::abs(x.real / y.real) * y.slack)) /
         (std::abs(y.real) - y.slack);
}

static double sumSlack(const Number &x, const Number &y) {
  return x.slack + x.fusedSlack + y.slack + y.fusedSlack;
}

/// How far rounding to `type` may move the product of `x` and `y`.
static double productRounding(Type type, const Number &x, const Number &y) {
  if (!std::isfinite(x.real) || !std::isfinite(y.real))
    return 0;
  double product = x.real * y.real;
  Number nearest = rounded(type, product, productSlack(x, y) + kLeastSlack);
  return std::isinf(nearest.real) || nearest.isUnknown()
             ? HUGE_VAL
             : nearest.slack - productSlack(x, y);
}

static Expr make(Node node) { return std::make_shared<Node>(std::move(node)); }

Expr element(size_t position, Type type) {
  return make(
      {type,
       {},
       "%x" + std::to_string(position),
       [=](Operands, const Point &at) { return *at.elements[position]; }});
}

Expr loopIndex(size_t loop) {
  return make(
      {"index",
       {},
       "{0} = linalg.index " + std::to_string(loop) + " : index",
       [=](Operands, const Point &at) { return Number{at.loops[loop]}; }});
}

Expr literal(Type type, double value) {
  Number number = makeNumber(type, value);
  std::string digits = type.isInteger() ? std::to_string(number.integer)
                                        : formatv("{0:e16}", number.real).str();
  if (!std::isfinite(number.real))
    digits = "0x" + utohexstr(toBits(type, number));
  std::string text = "arith.constant " + digits;
  if (type.isComplex())
    text =
        formatv("complex.constant [{0} : f{1}, 0.0 : f{1}]", digits, type.bits);
  return make({type,
               {},
               "{0} = " + text + " : " + type.name(),
               [=](Operands, const Point &) { return number; }});
}

/// "add" becomes arith.addi, arith.addf or complex.add.
static std::string opName(const std::string &stem, Type type) {
  if (type.isComplex())
    return "complex." + stem;
  return "arith." + stem + (type.isInteger() ? "i" : "f");
}

template <typename Function>
static Expr binary(const std::string &op, const Expr &x, const Expr &y,
                   Function function) {
  return make({x->type,
               {x, y},
               "{0} = " + op + " {1}, {2} : " + x->type.name(),
               [=, type = x->type](Operands in, const Point &) -> Number {
                 return function(type, *in[0], *in[1]);
               }});
}

static uint64_t bitsOf(const Number &x) { return x.integer; }

Expr operator+(const Expr &x, const Expr &y) {
  return binary(opName("add", x->type), x, y, [](Type t, Number a, Number b) {
    return t.isInteger()
               ? fromBits(t, bitsOf(a) + bitsOf(b))
               : rounded(t, a.real + b.real, sumSlack(a, b), a.imag + b.imag);
  });
}

Expr operator-(const Expr &x, const Expr &y) {
  return binary(opName("sub", x->type), x, y, [](Type t, Number a, Number b) {
    return t.isInteger() ? fromBits(t, bitsOf(a) - bitsOf(b))
                         : rounded(t, a.real - b.real, sumSlack(a, b));
  });
}

Expr operator*(const Expr &x, const Expr &y) {
  return binary(opName("mul", x->type), x, y, [](Type t, Number a, Number b) {
    if (t.isInteger())
      return fromBits(t, bitsOf(a) * bitsOf(b));
    Number product = rounded(t, a.real * b.real, productSlack(a, b));
    if (product.slack == 0)
      product.fusedSlack = productRounding(t, a, b);
    return product;
  });
}

Expr operator/(const Expr &x, const Expr &y) {
  const char *op = x->type.isInteger() ? "arith.divsi" : "arith.divf";
  return binary(op, x, y, [](Type t, Number a, Number b) {
    if (t.isInteger())
      return fromBits(t, a.integer / b.integer);
    return rounded(t, a.real / b.real, quotientSlack(a, b));
  });
}

/// A choice that hangs on inexact values may go either way.
static Number choose(bool first, Number x, Number y) {
  Number chosen = first ? x : y;
  chosen.slack = std::isfinite(chosen.real) ? std::max(x.slack, y.slack) : 0;
  return chosen;
}

/// In the order of arith.maximumf, where -0 is below 0.
static bool isBelow(const Number &x, const Number &y) {
  return x.integer < y.integer || x.real < y.real ||
         (x.real == y.real && std::signbit(x.real) && !std::signbit(y.real));
}

Expr maximum(const Expr &x, const Expr &y) {
  const char *op = x->type.isInteger() ? "arith.maxsi" : "arith.maximumf";
  return binary(op, x, y, [](Type, Number a, Number b) {
    return choose(std::isnan(a.real) || isBelow(b, a), a, b);
  });
}

Expr minimum(const Expr &x, const Expr &y) {
  const char *op = x->type.isInteger() ? "arith.minsi" : "arith.minimumf";
  return binary(op, x, y, [](Type, Number a, Number b) {
    return choose(std::isnan(a.real) || isBelow(a, b), a, b);
  });
}

Expr shiftRight(const Expr &x, const Expr &bits) {
  return binary("arith.shrsi", x, bits, [](Type, Number a, Number b) {
    return Number{a.integer >> b.integer};
  });
}

template <typename Function>
static Expr comparison(const std::string &predicate, const Expr &x,
                       const Expr &y, Function function) {
  std::string op = x->type.isInteger() ? "arith.cmpi s" : "arith.cmpf o";
  Node node = *binary(op + predicate + ",", x, y, function);
  node.type = "i1";
  return make(node);
}

Expr lessOrEqual(const Expr &x, const Expr &y) {
  return comparison("le", x, y, [](Type, Number a, Number b) {
    return Number{a.integer <= b.integer && a.real <= b.real ? -1 : 0};
  });
}

Expr lessThan(const Expr &x, const Expr &y) {
  return comparison("lt", x, y, [](Type, Number a, Number b) {
    if (Number{0, a.real - b.real, 0, a.slack + b.slack}.straddlesZero())
      return kUnknown;
    return Number{a.integer < b.integer || a.real < b.real ? -1 : 0};
  });
}

Expr select(const Expr &condition, const Expr &x, const Expr &y) {
  return make({x->type,
               {condition, x, y},
               "{0} = arith.select {1}, {2}, {3} : " + x->type.name(),
               [](Operands in, const Point &) {
                 return choose(in[0]->integer != 0, *in[1], *in[2]);
               }});
}

namespace {
struct MathFunction {
  double (*value)(double);
  /// The error of an approximation, in units of the widened type's epsilon.
  double relative, absolute;
};
} // namespace

/// A monotonic `function` of `x`, computed with up to the given error.
static Number approximate(Type type, function_ref<double(double)> function,
                          const Number &x, double relative, double absolute) {
  double value = function(x.real), moved = 0;
  double off = x.slack + (jit::kF64.epsilon() * std::abs(x.real));
  if (x.slack > 0)
    for (double end : {function(x.real - off), function(x.real + off)}) {
      if (std::isnan(end) != std::isnan(value))
        return kUnknown;
      if (end != value && !std::isnan(end))
        moved = std::max(moved, std::abs(end - value));
    }
  if (value == 0 || !std::isfinite(value))
    return rounded(type, value, moved);
  Type wide = type.widened();
  double size = std::abs(value) + wide.smallestNormal() + moved;
  return rounded(type, value,
                 moved + (relative * wide.epsilon() * size) +
                     (absolute * wide.epsilon()));
}

Expr power(const Expr &x, const Expr &exponent) {
  return binary("math.powf", x, exponent, [](Type t, Number a, Number b) {
    if (a.straddlesZero() || b.slack > 0)
      return kUnknown;
    return approximate(
        t, [&](double base) { return std::pow(base, b.real); }, a, 4, 0);
  });
}

Expr unary(StringRef function, const Expr &x) {
  static const StringMap<MathFunction> table = {
      {"arith.negf", {[](double v) { return -v; }, 0, 0}},
      {"math.absf", {std::fabs, 0, 0}},
      {"math.roundeven", {std::nearbyint, 0, 0}},
      {"math.exp", {std::exp, 4, 0}},
      {"math.erf", {std::erf, 0, 4}},
      {"math.tanh", {std::tanh, 0, 4}},
      {"math.log", {std::log, 4, 0}},
      {"math.sqrt", {std::sqrt, 0, 0}},
      {"math.rsqrt", {[](double v) { return 1 / std::sqrt(v); }, 4, 0}}};
  MathFunction math = table.at(function);
  auto evaluate = [math, type = x->type](Operands in, const Point &) {
    return approximate(type, math.value, *in[0], math.relative, math.absolute);
  };
  return make({x->type,
               {x},
               "{0} = " + function.str() + " {1} : " + x->type.name(),
               evaluate});
}

static std::string conversionName(Type from, Type to, bool isUnsigned) {
  std::string sign = isUnsigned ? "u" : "s";
  if (from.isIndex || to.isIndex)
    return "index_cast";
  if (from.isInteger() != to.isInteger())
    return from.isInteger() ? sign + "itofp" : "fpto" + sign + "i";
  if (to.bits < from.bits)
    return to.isInteger() ? "trunci" : "truncf";
  return to.isInteger() ? "ext" + sign + "i" : "extf";
}

static Number floatToInteger(Type type, const Number &x) {
  if (std::trunc(x.real - x.slack) != std::trunc(x.real + x.slack))
    return kUnknown;
  return makeNumber(type, x.real);
}

static Number integerToFloat(Type type, uint64_t magnitude, bool isNegative) {
  // One bit stands for all that a double drops, so that there is one rounding.
  constexpr uint64_t kDropped = 0xfff;
  if (type.bits < 64 && magnitude >> 53 != 0 && (magnitude & kDropped) != 0)
    magnitude = (magnitude & ~kDropped) | 0x800;
  auto value = static_cast<double>(magnitude);
  return makeNumber(type, isNegative ? -value : value);
}

Expr convert(const Expr &x, Type to, bool isUnsigned) {
  Type from = x->type;
  if (from.name() == to.name())
    return x;
  if (!from.isInteger() && !to.isInteger() && from.bits == to.bits)
    return convert(convert(x, "f32"), to);
  auto evaluate = [=](Operands in, const Point &) {
    if (!from.isInteger())
      return to.isInteger() ? floatToInteger(to, *in[0])
                            : rounded(to, in[0]->real, in[0]->slack);
    uint64_t bits = bitsOf(*in[0]);
    if (isUnsigned)
      bits &= maskTrailingOnes<uint64_t>(from.bits);
    if (to.isInteger())
      return fromBits(to, bits);
    bool isNegative = !isUnsigned && in[0]->integer < 0;
    return integerToFloat(to, isNegative ? -bits : bits, isNegative);
  };
  return make({to,
               {x},
               "{0} = arith." + conversionName(from, to, isUnsigned) +
                   " {1} : " + from.name() + " to " + to.name(),
               evaluate});
}

static Number accumulate(Type type, Number sum, const Number &x,
                         const Number &y, const Point &at) {
  if (type.isInteger())
    return fromBits(type, bitsOf(sum) + (bitsOf(x) * bitsOf(y)));
  sum.real += x.real * y.real;
  if (type.isComplex()) {
    sum.real -= x.imag * y.imag;
    sum.imag += (x.real * y.imag) + (x.imag * y.real);
  }
  sum.slack += productSlack(x, y) + at.termError;
  if (std::isfinite(x.real + x.imag) && std::isfinite(y.real + y.imag))
    sum.slack += at.sumError * ((std::abs(x.real) + std::abs(x.imag)) *
                                (std::abs(y.real) + std::abs(y.imag)));
  return sum;
}

Expr addProduct(const Expr &sum, const Expr &x, const Expr &y,
                Spelling spelling) {
  Type type = sum->type;
  bool commuted = spelling == Spelling::Commuted;
  bool subtracts = spelling == Spelling::Subtracted;
  std::string text = "{0}.product = " + opName("mul", type) +
                     (commuted ? " {3}, {2} : " : " {2}, {3} : ") +
                     type.name() +
                     "\n    {0} = " + opName(subtracts ? "sub" : "add", type) +
                     (commuted ? " {0}.product, {1}" : " {1}, {0}.product");
  if (spelling == Spelling::Fma)
    text = "{0} = math.fma {2}, {3}, {1}";
  return make({type,
               {sum, x, y},
               text + " : " + type.name(),
               [=](Operands in, const Point &at) {
                 Number a = *in[1];
                 if (subtracts)
                   a = {static_cast<int64_t>(-bitsOf(a)), -a.real, -a.imag,
                        a.slack};
                 Number total = accumulate(type, *in[0], a, *in[2], at);
                 if (at.roundsProducts)
                   total.slack += productRounding(type, a, *in[2]);
                 return total;
               },
               /*isSum=*/true});
}

Expr addTerm(const Expr &sum, const Expr &x) {
  Node node = *(sum + x);
  node.evaluate = [type = sum->type](Operands in, const Point &at) {
    Number total = accumulate(type, *in[0], *in[1], Number{1, 1}, at);
    total.slack += in[1]->fusedSlack;
    return total;
  };
  node.isSum = true;
  return make(node);
}

Body::Body(const Expr &result, std::string prefix) : prefix(std::move(prefix)) {
  add(result);
  for (Step &step : steps)
    for (size_t operand : step.operands)
      step.operandValues.push_back(&steps[operand].value);
}

size_t Body::add(const Expr &node) {
  for (auto [position, step] : enumerate(steps))
    if (step.node == node)
      return position;
  Step step{node, {}, {}, {}};
  for (const Expr &operand : node->operands)
    step.operands.push_back(add(operand));
  steps.push_back(std::move(step));
  return steps.size() - 1;
}

/// An element needs no op: its text is the name of a block argument.
static bool isElement(const Expr &node) { return node->text.front() == '%'; }

std::string Body::nameOf(size_t step) const {
  const Expr &node = steps[step].node;
  return isElement(node) ? node->text : prefix + std::to_string(step);
}

std::string Body::text() const {
  std::string text;
  for (auto [position, step] : enumerate(steps)) {
    if (isElement(step.node))
      continue;
    std::array<std::string, 3> names;
    for (auto [name, operand] : zip(names, step.operands))
      name = nameOf(operand);
    text += "    " +
            formatv(/*Validate=*/false, step.node->text.c_str(),
                    nameOf(position), names[0], names[1], names[2])
                .str() +
            "\n";
  }
  return text;
}

Number Body::evaluate(const Point &point) {
  for (Step &step : steps) {
    double slack = 0;
    for (const Number *operand : step.operandValues)
      slack = std::max(slack, operand->slack);
    step.value = slack == HUGE_VAL
                     ? kUnknown
                     : step.node->evaluate(step.operandValues.data(), point);
    if (slack > 0 && step.value.real == 0 && !step.node->type.isInteger())
      step.value.slack = std::max(step.value.slack, kLeastSlack);
  }
  return steps.back().value;
}

} // namespace deeptile::test
