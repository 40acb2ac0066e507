//===- ControlSteps.cpp - Random loops, branches and calls ----------------===//

#include "test/execution/support/Sketch.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

using Arrays = std::vector<Array>;

static constexpr int kMaxDepth = 2;

/// `x`, and at times another tensor.
static Arrays drawCarried(Sketch &s, const Array &x) {
  if (s.random.oneIn(2))
    return {x};
  return {x, s.random.oneIn(2) ? s.pick() : s.findExactly(x.type, x.extents)};
}

static std::string typeList(const Arrays &arrays) {
  return commaList(arrays, &Array::typeText);
}

static std::string parameterList(const Arrays &arrays) {
  return commaList(arrays,
                   [](const Array &x) { return x.name + ": " + x.typeText(); });
}

/// The same tensors under new names, which are yet to be defined.
static Arrays withNewNames(Sketch &s, Arrays arrays) {
  for (Array &x : arrays)
    x.name = "%" + s.p.uniqueNumber();
  return arrays;
}

/// Adds `values` to the pool, under the names of `named`.
static Arrays addAs(Sketch &s, const Arrays &values, const Arrays &named) {
  Arrays added;
  for (auto [value, name] : zip_equal(values, named))
    added.push_back(s.add(s.rename(value, name.name)));
  return added;
}

/// Draws steps from `seed` in the scope `inner`, where `parameters` hold
/// `values`. Returns tensors of the same types.
static Arrays drawBody(Sketch &s, uint64_t seed, Sketch::Scope inner,
                       const Arrays &values, const Arrays &parameters) {
  ++inner.depth;
  std::swap(s.scope, inner);
  s.reseed(seed);
  Arrays own = addAs(s, values, parameters), results = own;
  // Tensors of one type may change places.
  if (own.front().typeText() == own.back().typeText() &&
      own.front().layout.sizes == own.back().layout.sizes && s.random.oneIn(2))
    std::swap(results.front(), results.back());
  for (Array &result : results) {
    Array last = result;
    for (int64_t steps = s.random.pick({0, 1, 1, 2}); steps > 0; --steps)
      last = s.step();
    result = blend(s, last, result);
  }
  std::swap(s.scope, inner);
  s.reseed(seed + 1000);
  return results;
}

static uint64_t drawSeed(Sketch &s) { return s.random.between(0, 1L << 60); }

/// Computes `trips` trips of a loop from `initial`, and appends its body, whose
/// last op is `finish` of the values for the next trip.
static Arrays runLoop(Sketch &s, int64_t trips, const std::string &counter,
                      bool isRegion, Arrays values, const Arrays &parameters,
                      function_ref<std::string(const Arrays &)> finish) {
  uint64_t seed = drawSeed(s);
  Sketch::Scope inner = s.scope;
  inner.isInRegion |= isRegion;
  inner.runs &= trips > 0;
  inner.trips = trips;
  s.p.repeat(trips, [&](int64_t trip) {
    inner.counter = {trip, counter};
    Arrays next = drawBody(s, seed, inner, values, parameters);
    s.p.append(finish(next));
    if (trips > 0)
      values = next;
  });
  return values;
}

static std::string yield(const Arrays &values) {
  return "scf.yield " + operandList(values);
}

static Extent drawTrips(Sketch &s) {
  return s.maybeOpaque(s.random.pick({0, 1, 2, 2, 3, 3}));
}

static void forLoop(Sketch &s, const Array &x) {
  if (s.scope.depth >= kMaxDepth)
    return;
  Arrays initial = drawCarried(s, x);
  Arrays carried = withNewNames(s, initial), results = withNewNames(s, initial);
  Extent trips = drawTrips(s);
  std::vector<std::string> bounds = {s.valueOf(0), s.valueOf(trips),
                                     s.valueOf(1)};
  std::string counter = "%i" + s.p.uniqueNumber();
  std::vector<std::string> starts;
  for (auto [inside, outside] : zip_equal(carried, initial))
    starts.push_back(inside.name + " = " + outside.name);
  s.p.append(formatv("{0} = scf.for {1} = {2} to {3} step {4} iter_args({5}) "
                     "-> ({6}) {{",
                     commaList(results, &Array::name), counter, bounds[0],
                     bounds[1], bounds[2], iterator_range(starts),
                     typeList(initial)));
  Arrays values = runLoop(s, trips.size, counter, /*isRegion=*/true, initial,
                          carried, yield);
  s.p.append("}");
  addAs(s, values, results);
}

/// A loop of blocks and branches.
static void branchLoop(Sketch &s, const Array &x) {
  if (s.scope.depth >= kMaxDepth || s.scope.isInRegion)
    return;
  Arrays initial = drawCarried(s, x), carried = withNewNames(s, initial);
  Extent trips = drawTrips(s);
  std::string id = s.p.uniqueNumber(), end = s.valueOf(trips);
  auto branch = [&](const std::string &trip, const Arrays &values) {
    return formatv("cf.br ^head{0}({1}, {2} : index, {3})", id, trip,
                   commaList(values, &Array::name), typeList(values))
        .str();
  };
  s.p.append(branch(s.valueOf(0), initial));
  s.p.append(
      formatv("^head{0}(%i{0}: index, {1}):", id, parameterList(carried)));
  std::string goesOn =
      s.p.define(formatv("arith.cmpi slt, %i{0}, {1} : index", id, end));
  s.p.append(
      formatv("cf.cond_br {1}, ^body{0}, ^end{0}\n  ^body{0}:", id, goesOn));
  std::string next =
      s.p.define(formatv("arith.addi %i{0}, {1} : index", id, s.valueOf(1)));
  Arrays values =
      runLoop(s, trips.size, "%i" + id, /*isRegion=*/false, initial, carried,
              [&](const Arrays &own) { return branch(next, own); });
  s.p.append("^end" + id + ":");
  addAs(s, values, carried);
}

static void ifElse(Sketch &s, const Array &x) {
  if (s.scope.depth >= kMaxDepth)
    return;
  Arrays inputs = drawCarried(s, x), results = withNewNames(s, inputs), values;
  bool holds = s.random.oneIn(2);
  std::string flag = s.valueOf(s.opaque(holds ? 1 : 0));
  std::string condition = s.p.define(
      formatv("arith.cmpi ne, {0}, {1} : index", flag, s.valueOf(0)));
  s.p.append(formatv("{0} = scf.if {1} -> ({2}) {{",
                     commaList(results, &Array::name), condition,
                     typeList(inputs)));
  for (bool isThen : {true, false}) {
    Sketch::Scope inner = s.scope;
    inner.isInRegion = true;
    inner.runs &= isThen == holds;
    Arrays yielded = drawBody(s, drawSeed(s), inner, inputs, inputs);
    s.p.append(yield(yielded));
    s.p.append(isThen ? "} else {" : "}");
    if (isThen == holds)
      values = yielded;
  }
  addAs(s, values, results);
}

/// A new private function, which is called once, or again on its own results.
static void call(Sketch &s, const Array &x) {
  if (s.scope.depth >= kMaxDepth)
    return;
  Arrays values = drawCarried(s, x), parameters = withNewNames(s, values);
  Arrays anchor;
  if (s.scope.anchor)
    anchor = {*s.scope.anchor};
  auto withAnchor = [&](Arrays arrays) {
    append_range(arrays, anchor);
    return arrays;
  };
  std::string name = "@$_callee" + s.p.uniqueNumber();
  int64_t calls = s.random.between(1, 2);
  uint64_t seed = drawSeed(s);

  std::vector<Arrays> returned;
  std::string body = s.p.capture([&] {
    s.p.repeat(calls, [&](int64_t) {
      Sketch::Scope inner;
      inner.depth = s.scope.depth;
      inner.isInCallee = true;
      inner.runs = s.scope.runs;
      for (const Array &own : anchor)
        inner.anchor = s.rename(own, own.name);
      returned.push_back(drawBody(s, seed, inner,
                                  returned.empty() ? values : returned.back(),
                                  parameters));
      s.p.append("return " + operandList(returned.back()));
    });
  });
  s.p.declare(formatv("func.func private {0}({1}) -> ({2}) {{\n{3}}", name,
                      parameterList(withAnchor(parameters)), typeList(values),
                      body));
  for (const Arrays &computed : returned) {
    Arrays results = withNewNames(s, values), operands = withAnchor(values);
    s.p.append(formatv("{0} = func.call {1}({2}) : ({3}) -> ({4})",
                       commaList(results, &Array::name), name,
                       commaList(operands, &Array::name), typeList(operands),
                       typeList(values)));
    values = addAs(s, computed, results);
  }
}

ArrayRef<Step> controlSteps() {
  static constexpr Step kSteps[] = {
      {3, forLoop}, {1, branchLoop}, {2, ifElse}, {2, call}};
  return kSteps;
}

} // namespace deeptile::test
