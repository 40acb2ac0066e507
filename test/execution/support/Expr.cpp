//===- Expr.cpp - The body of a linalg op, as text and as numbers ---------===//

#include "test/execution/support/Expr.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;

namespace deeptile::test {

using Operands = Node::Operands;

Type::Type(StringRef name) : isIndex(name == "index") {
  std::optional<ElementType> parsed = parse(name);
  if (!parsed)
    reportFatalUsageError("no element type is called " + name);
  ElementType::operator=(*parsed);
}

static Number wrap(Type type, uint64_t bits) {
  return {SignExtend64(bits, type.bits)};
}

static double smallestNormal(Type type) {
  if (type == jit::kF16)
    return 0x1p-14;
  return type.bits == 64 ? 0x1p-1022 : 0x1p-126;
}

static double roundTo(Type type, double value) {
  if (type.bits == 64 || !std::isfinite(value))
    return value;
  if (type.bits == 32)
    return static_cast<float>(value);
  int exponent = std::ilogb(std::max(std::abs(value), smallestNormal(type)));
  double step = std::ldexp(type.epsilon(), exponent);
  double rounded = std::nearbyint(value / step) * step;
  double overflow = type == jit::kF16 ? 0x1p16 : 0x1p128;
  return std::abs(rounded) < overflow ? rounded : rounded * HUGE_VAL;
}

Number makeNumber(Type type, double value) {
  if (type.isInteger())
    return wrap(type, static_cast<int64_t>(value));
  return {0, roundTo(type, value)};
}

void roundSum(Type type, Number &sum) {
  double size = std::hypot(sum.real, sum.imag) + smallestNormal(type);
  sum.slack = std::isfinite(size)
                  ? sum.slack + (type.epsilon() / 2 * (size + sum.slack))
                  : 0;
}

/// The result of an op whose operands' slack moves it by up to `slack`.
static Number rounded(Type type, double real, double slack, double imag = 0) {
  if (slack == 0)
    return {0, roundTo(type, real), roundTo(type, imag)};
  Number result{0, real, imag, slack};
  roundSum(type, result);
  return result;
}

static double productSlack(const Number &x, const Number &y) {
  if (x.slack == 0 && y.slack == 0)
    return 0;
  return (std::abs(x.real) * y.slack) + (std::abs(y.real) * x.slack) +
         (x.slack * y.slack);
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
    return t.isInteger() ? wrap(t, bitsOf(a) + bitsOf(b))
                         : rounded(t, a.real + b.real, a.slack + b.slack,
                                   a.imag + b.imag);
  });
}

Expr operator-(const Expr &x, const Expr &y) {
  return binary(opName("sub", x->type), x, y, [](Type t, Number a, Number b) {
    return t.isInteger() ? wrap(t, bitsOf(a) - bitsOf(b))
                         : rounded(t, a.real - b.real, a.slack + b.slack);
  });
}

Expr operator*(const Expr &x, const Expr &y) {
  return binary(opName("mul", x->type), x, y, [](Type t, Number a, Number b) {
    return t.isInteger() ? wrap(t, bitsOf(a) * bitsOf(b))
                         : rounded(t, a.real * b.real, productSlack(a, b));
  });
}

Expr operator/(const Expr &x, const Expr &y) {
  const char *op = x->type.isInteger() ? "arith.divsi" : "arith.divf";
  return binary(op, x, y, [](Type t, Number a, Number b) {
    if (t.isInteger())
      return wrap(t, a.integer / b.integer);
    double quotient = a.real / b.real;
    return rounded(t, quotient,
                   (a.slack + (std::abs(quotient) * b.slack)) /
                       std::abs(std::abs(b.real) - b.slack));
  });
}

/// A choice that hangs on inexact values may go either way.
static Number choose(bool first, Number x, Number y) {
  x.slack = y.slack = std::max(x.slack, y.slack);
  return first ? x : y;
}

static bool isBelow(const Number &x, const Number &y) {
  return x.integer < y.integer || x.real < y.real;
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

Expr lessOrEqual(const Expr &x, const Expr &y) {
  std::string op = x->type.isInteger() ? "arith.cmpi sle" : "arith.cmpf ole";
  return make({"i1",
               {x, y},
               "{0} = " + op + ", {1}, {2} : " + x->type.name(),
               [](Operands in, const Point &) {
                 bool holds = in[0]->integer <= in[1]->integer &&
                              in[0]->real <= in[1]->real;
                 return Number{holds ? -1 : 0};
               }});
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
  /// The error of an approximation, in units of the type's epsilon.
  double relative, absolute;
};
} // namespace

Expr unary(StringRef function, const Expr &x) {
  static const StringMap<MathFunction> table = {
      {"arith.negf", {[](double v) { return -v; }, 0, 0}},
      {"math.absf", {std::fabs, 0, 0}},
      {"math.roundeven", {std::nearbyint, 0, 0}},
      {"math.exp", {std::exp, 4, 0}},
      {"math.erf", {std::erf, 0, 4}},
      {"math.tanh", {std::tanh, 0, 4}},
      {"math.rsqrt", {[](double v) { return 1 / std::sqrt(v); }, 4, 0}}};
  MathFunction math = table.at(function);
  auto evaluate = [math, type = x->type](Operands in, const Point &) {
    double at = in[0]->real, off = in[0]->slack, value = math.value(at);
    if (std::isinf(roundTo(type, value)))
      return makeNumber(type, value);
    double moved = std::max(std::abs(math.value(at + off) - value),
                            std::abs(math.value(at - off) - value));
    double error = (math.relative * std::abs(value)) + math.absolute;
    return rounded(type, value, moved + (error * type.epsilon()));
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

Expr convert(const Expr &x, Type to, bool isUnsigned) {
  Type from = x->type;
  if (from.name() == to.name())
    return x;
  auto evaluate = [=](Operands in, const Point &) {
    if (!from.isInteger())
      return to.isInteger() ? makeNumber(to, in[0]->real)
                            : rounded(to, in[0]->real, in[0]->slack);
    uint64_t bits = bitsOf(*in[0]);
    if (isUnsigned)
      bits &= maskTrailingOnes<uint64_t>(from.bits);
    if (to.isInteger())
      return wrap(to, bits);
    return makeNumber(to, isUnsigned ? static_cast<double>(bits)
                                     : static_cast<double>(in[0]->integer));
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
    return wrap(type, bitsOf(sum) + (bitsOf(x) * bitsOf(y)));
  sum.real += x.real * y.real;
  if (type.isComplex()) {
    sum.real -= x.imag * y.imag;
    sum.imag += (x.real * y.imag) + (x.imag * y.real);
  }
  sum.slack += productSlack(x, y) +
               (at.sumError * (std::abs(x.real) + std::abs(x.imag)) *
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
                 return accumulate(type, *in[0], a, *in[2], at);
               },
               /*isSum=*/true});
}

Expr addTerm(const Expr &sum, const Expr &x) {
  Node node = *(sum + x);
  node.evaluate = [type = sum->type](Operands in, const Point &at) {
    return accumulate(type, *in[0], *in[1], Number{1, 1}, at);
  };
  node.isSum = true;
  return make(node);
}

Body::Body(const Expr &result) {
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
  return isElement(node) ? node->text : "%t" + std::to_string(step);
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
  return text + "    linalg.yield " + nameOf(steps.size() - 1) + " : " +
         steps.back().node->type.name();
}

Number Body::evaluate(const Point &point) {
  for (Step &step : steps)
    step.value = step.node->evaluate(step.operandValues.data(), point);
  return steps.back().value;
}

} // namespace deeptile::test
