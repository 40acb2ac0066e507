//===- RandomGraph.cpp - Draws functions of several products --------------===//

#include "test/execution/support/RandomGraph.h"

using namespace llvm;

namespace deeptile::test {
namespace {

using In = ArrayRef<Expr>;

/// Driver.c passes no more than 15 arguments and results.
constexpr size_t kMaxArguments = 8;

class GraphBuilder {
public:
  GraphBuilder(Random &random, const Target &target)
      : random(random), target(target), onMemRefs(random.oneIn(4)),
        type(random.pick({"f32", "i32"})),
        p("graph " + std::to_string(random.between(0, 1 << 30)), onMemRefs) {}
  Program build() &&;

private:
  /// Often an array that exists already, and never `unlike`.
  Array find(const Extents &shape, ArrayRef<Array> unlike = {});
  Array product(const Array &a, const Extent &columns);
  Array step(const Array &x);

  Random &random;
  const Target &target;
  bool onMemRefs;
  Type type;
  Program p;
  Extents extents;
  std::vector<Array> pool;
};

} // namespace

/// Large floats would overflow, or have more slack than a softmax can bear.
static bool isTame(const Array &x) {
  return all_of(*x.memory, [](Number n) { return std::abs(n.real) < 100; });
}

Array GraphBuilder::find(const Extents &shape, ArrayRef<Array> unlike) {
  auto fits = [&](const Array &x) {
    return isTame(x) &&
           llvm::equal(x.extents, shape,
                       [](auto &a, auto &b) { return a.text() == b.text(); }) &&
           none_of(unlike, [&](auto &y) { return y.memory == x.memory; });
  };
  std::vector<Array> shuffled = random.shuffled(pool);
  auto found = find_if(shuffled, fits);
  if (found != shuffled.end() && !random.oneIn(3))
    return *found;
  if (p.argumentsAfter.size() >= kMaxArguments || random.oneIn(4))
    return pool.emplace_back(p.fill(p.empty(type, shape), random.pick({0, 1})));
  // A constant global must not be written, so only tensors are constants.
  if (!onMemRefs && none_of(shape, std::mem_fn(&Extent::isDynamic)) &&
      random.oneIn(2))
    return pool.emplace_back(p.constant(type, shape, random.oneIn(2)));
  Array argument = p.argument(type, shape);
  argument.extents = shape;
  return pool.emplace_back(argument);
}

Array GraphBuilder::product(const Array &a, const Extent &columns) {
  bool transposed = random.oneIn(3);
  Array b = transposed ? find({columns, a.extents[1]})
                       : find({a.extents[1], columns});
  Extents shape = {a.extents[0], columns};
  Array out = random.oneIn(2) ? p.empty(type, shape)
              : onMemRefs     ? find(shape, {a, b})
                              : find(shape);
  bool exists = any_of(pool, [&](auto &x) { return x.name == out.name; });
  if (!exists || random.oneIn(3))
    out = p.fill(out, random.pick({0, 0, 2}));
  // An op between a fill and its product may read or write anything.
  if (random.oneIn(4))
    pool.push_back(add(p, out, find(shape)));
  // No row has these types, so no instruction is pinned.
  Case plain = matmul(1, 1, 1).with(&Case::types, "i1 i1 i1");
  return p.op(
      transposed ? "mk,nk->mn" : "mk,kn->mn", {a, b}, out,
      [](In in) { return addProduct(in[2], in[0], in[1]); },
      {"generic", "", random.oneIn(2) ? drawPins(random, plain, target) : ""});
}

Array GraphBuilder::step(const Array &x) {
  switch (random.between(0, 9)) {
  case 0:
    return add(p, x, find(x.extents));
  case 1:
    return p.op("ij->ij", {x}, find(x.extents),
                [](In in) { return in[0] - in[1]; });
  case 2:
    return p.transpose(x, {1, 0});
  case 3:
    return addEpilogue(p, random.pick({Epilogue::Relu, Epilogue::Mask}), x);
  case 4:
    return type.isInteger() ? p.fill(x, 5) : softmax(p, x);
  case 5:
    if (!onMemRefs && type.isInteger())
      return p.iterate(
          2, x,
          [&, w = find({x.extents[1], x.extents[1]})](const Array &state) {
            return p.op("mk,kn->mn", {state, w}, state,
                        [](In in) { return addProduct(in[2], in[0], in[1]); });
          });
    [[fallthrough]];
  default:
    return product(x, random.pick(extents));
  }
}

Program GraphBuilder::build() && {
  Extent rows = random.oneIn(8) ? dynamic(random.magnitude(40))
                                : Extent(random.magnitude(150));
  Array x = p.argument(type, {rows, random.between(1, 20)});
  extents = {x.extents[0], x.extents[1], x.extents[1], random.between(1, 20)};
  // A long dimension on all three axes would make the reference slow.
  if (rows.size > 40)
    extents.erase(extents.begin());
  pool = {x};
  for (int64_t steps = random.between(2, 7); steps > 0; --steps) {
    Array input = random.oneIn(4) ? random.pick(pool) : x;
    x = pool.emplace_back(step(isTame(input) ? input : find(input.extents)));
  }
  p.output(x);
  for (int64_t more = random.between(-1, 2); more > 0; --more)
    p.output(random.pick(pool));
  return std::move(p);
}

Program drawGraph(Random &random, const Target &target) {
  return GraphBuilder(random, target).build();
}

} // namespace deeptile::test
