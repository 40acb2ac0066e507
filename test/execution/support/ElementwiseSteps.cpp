//===- ElementwiseSteps.cpp - Random ops without a reduction --------------===//

#include "test/execution/support/Sketch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

using In = ArrayRef<Expr>;

namespace {
struct Binary {
  /// As a named op of linalg, and in arith for integers and for floats.
  const char *name, *onIntegers, *onFloats;
  Expr (*build)(const Expr &, const Expr &);
};
} // namespace

static Binary drawBinary(Sketch &s, Type type) {
  if (!type.isInteger() && s.random.oneIn(10))
    return {"div", "", "divf", operator/ };
  return s.random.pick<Binary>({{"add", "addi", "addf", operator+},
                                {"add", "addi", "addf", operator+},
                                {"sub", "subi", "subf", operator-},
                                {"mul", "muli", "mulf", operator*},
                                {"mul", "muli", "mulf", operator*},
                                {"max", "maxsi", "maximumf", maximum},
                                {"min", "minsi", "minimumf", minimum}});
}

static Expr drawUnary(Sketch &s, const Expr &x, size_t loops) {
  Type type = x->type;
  Expr constant = literal(type, s.drawScalar(type));
  auto index = [&] {
    return loopIndex(s.random.between(0, static_cast<int64_t>(loops) - 1));
  };
  switch (s.random.between(loops ? 0 : 2, type.isInteger() ? 5 : 8)) {
  case 0:
    return x + convert(convert(index(), "i32"), type);
  case 1: {
    Expr row = index();
    return select(lessThan(row, index()), constant, x);
  }
  case 2:
    return select(lessOrEqual(x, literal(type, 0)), literal(type, 0), x);
  case 3:
    return convertSafely(convertSafely(x, s.drawType()), type);
  case 4:
  case 5:
    return drawBinary(s, type).build(x, constant);
  case 6:
    return power(x, literal(type, s.random.pick({0.5, 0.5, 2.0, 3.0, -1.0, -0.5,
                                                 -2.0, 0.0, 1.0, 0.75})));
  default:
    if (s.random.oneIn(4))
      return unary(s.random.pick({"math.log", "math.sqrt", "math.rsqrt"}),
                   s.random.oneIn(4) ? x : unary("math.absf", x));
    return unary(s.random.pick({"arith.negf", "math.absf", "math.exp",
                                "math.tanh", "math.tanh", "math.erf"}),
                 x);
  }
}

/// A body that reads every one of `operands`.
static Expr drawBody(Sketch &s, In operands, Type type, size_t loops) {
  Expr value = operands.front();
  for (const Expr &operand : operands.drop_front()) {
    Expr other = convertSafely(operand, value->type);
    if (s.random.oneIn(2))
      std::swap(value, other);
    value = drawBinary(s, value->type).build(value, other);
  }
  for (int64_t more = s.random.between(operands.size() == 1, 2); more; --more)
    value = drawUnary(s, value, loops);
  return convertSafely(value, type);
}

/// Some of the loops `all`, with a unit dimension in the place of some others.
static std::string drawBroadcast(Sketch &s, const std::string &all) {
  std::string indices;
  bool isWhole = s.random.oneIn(2);
  for (char loop : all)
    if (isWhole || s.random.oneIn(2))
      indices += loop;
    else if (s.random.oneIn(3))
      indices += '0';
  return s.random.oneIn(4) ? s.random.shuffled(indices) : indices;
}

static void generic(Sketch &s, const Array &x) {
  Extents extents = x.extents;
  if (s.random.oneIn(10))
    extents.push_back(s.drawExtent());
  if (!s.fits(extents))
    return;
  std::string all = letters(extents.size()), spec = letters(x.rank());
  std::vector<Array> inputs = {x}, outs;
  for (int64_t more = s.random.pick({0, 1, 1, 2}); more > 0; --more) {
    std::string indices = drawBroadcast(s, all);
    Type type = s.random.oneIn(8) ? s.drawType() : x.type;
    inputs.push_back(s.find(type, extentsOf(indices, all, extents)));
    spec += "," + indices;
  }
  std::vector<BodyBuilder> bodies;
  for (int64_t left = s.random.oneIn(6) ? 2 : 1; left > 0; --left) {
    std::string indices = s.random.oneIn(5) ? s.random.shuffled(all) : all;
    spec += (outs.empty() ? "->" : ",") + indices;
    Type type = s.random.oneIn(6) ? s.drawType() : x.type;
    Extents shape = extentsOf(indices, all, extents);
    bool updates = s.random.oneIn(6);
    size_t own = inputs.size() + outs.size();
    outs.push_back(updates ? s.find(type, shape) : s.destination(type, shape));
    bodies.emplace_back([&, type, updates, own](In in) {
      std::vector<Expr> read = in.take_front(inputs.size());
      if (updates)
        read.push_back(in[own]);
      return drawBody(s, read, type, all.size());
    });
  }
  // linalg.index counts the loops in this order.
  std::string order = s.random.oneIn(6) ? s.random.shuffled(all) : all;
  for (const Array &result :
       s.p.ops(spec, inputs, outs, bodies, {"generic", order}))
    s.add(result);
}

static std::string sameIndices(const Array &x, size_t inputs) {
  std::vector<std::string> all(inputs, letters(x.rank()));
  return join(all, ",") + "->" + all.front();
}

static void namedBinary(Sketch &s, const Array &x) {
  Binary op = drawBinary(s, x.type);
  if (!x.type.isInteger() && s.random.oneIn(20))
    op = {"powf", "", "", power};
  std::string name = op.name;
  std::string scalarOp = name == "powf" ? "math.powf"
                         : x.type.isInteger()
                             ? "arith." + std::string(op.onIntegers)
                             : "arith." + std::string(op.onFloats);
  std::vector<Array> inputs =
      s.random.shuffled(std::vector{x, s.findExactly(x.type, x.extents)});
  Array out = s.destination(x.type, x.extents);
  auto build = [&](const OpSyntax &syntax) {
    return s.p.op(
        sameIndices(x, 2), inputs, out,
        [&](In in) { return op.build(in[0], in[1]); }, syntax);
  };
  switch (s.random.between(0, 4)) {
  case 0:
    s.add(build({"map", "", scalarOp, " "}));
    break;
  case 1:
    if (name == "max" || name == "min")
      name += "_signed";
    s.add(build({"elementwise kind=#linalg.elementwise_kind<" + name + ">"}));
    break;
  case 2: {
    // The same values, from the scalar op on whole tensors.
    s.p.capture([&] { out = build({}); });
    s.add(
        s.define(out, formatv("{0} {1} : {2}", scalarOp,
                              commaList(inputs, &Array::name), x.typeText())));
    break;
  }
  default:
    s.add(build({name}));
  }
}

static void namedUnary(Sketch &s, const Array &x) {
  if (x.type.isInteger())
    return;
  auto op = s.random.pick<std::pair<const char *, const char *>>(
      {{"exp", "math.exp"},
       {"abs", "math.absf"},
       {"negf", "arith.negf"},
       {"tanh", "math.tanh"},
       {"erf", "math.erf"}});
  s.add(s.p.op(sameIndices(x, 1), {x}, s.destination(x.type, x.extents),
               [&](In in) { return unary(op.second, in[0]); }, {op.first}));
}

static void changeType(Sketch &s, const Array &x) {
  Type type = s.drawType();
  // linalg.copy has no conversion between the two half-precision types.
  bool canCopy =
      x.type.isInteger() || (!type.isInteger() && (type.bits != x.type.bits));
  if (type != x.type && (!canCopy || s.random.oneIn(2))) {
    s.add(s.convertTo(x, type));
    return;
  }
  bool isUnsigned = s.random.oneIn(3);
  s.add(s.p.op(
      sameIndices(x, 1), {x}, s.destination(type, x.extents),
      [&](In in) { return convert(in[0], type, isUnsigned); },
      {"copy", "", isUnsigned ? "cast = #linalg.type_fn<cast_unsigned>" : ""}));
}

/// A select by a tensor of i1.
static void mask(Sketch &s, const Array &x) {
  Array other = s.find(x.type, x.extents);
  Array isLess =
      s.p.map({x, other}, [](In in) { return lessThan(in[0], in[1]); });
  Array chosen = s.find(x.type, x.extents);
  s.add(s.p.map({isLess, chosen, x},
                [](In in) { return select(in[0], in[1], in[2]); }));
}

static void transpose(Sketch &s, const Array &x) {
  if (x.rank() > 1)
    s.add(s.p.transpose(x, s.random.shuffled(dimensions(x.rank()))));
}

static void broadcast(Sketch &s, const Array &x) {
  int64_t dim = s.random.between(0, static_cast<int64_t>(x.rank()));
  Extents extents = x.extents;
  extents.insert(extents.begin() + dim, s.drawExtent());
  if (!s.fits(extents))
    return;
  std::string all = letters(extents.size());
  s.add(s.p.op(std::string(all).erase(dim, 1) + "->" + all, {x},
               s.destination(x.type, extents), [](In in) { return in[0]; },
               {"broadcast", "", "", formatv("dimensions = [{0}]", dim)}));
}

static void fill(Sketch &s, const Array &x) {
  s.add(s.p.fill(x, s.drawScalar(x.type)));
}

ArrayRef<Step> elementwiseSteps() {
  static constexpr Step kSteps[] = {
      {16, generic}, {7, namedBinary}, {2, namedUnary}, {3, changeType},
      {1, mask},     {4, transpose},   {2, broadcast},  {1, fill}};
  return kSteps;
}

} // namespace deeptile::test
