//===- StateSteps.cpp - Random reads and writes of memory -----------------===//
//
// A tensor is a value, which is fixed when it is read from memory. No later
// store may change it.
//
//===----------------------------------------------------------------------===//

#include "test/execution/support/Sketch.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

/// What `memory` holds now, as a tensor with no name yet.
static Array snapshot(const Array &memory) {
  Array value = memory.copy();
  value.isMemRef = false;
  return value;
}

/// A tensor of the type of `memory`, with as much of `x` as fits.
static Array valueFor(Sketch &s, const Array &x, const Array &memory) {
  if (x.layout.sizes == memory.layout.sizes)
    return blend(s, x, snapshot(memory));
  return blend(s, x, s.findExactly(memory.type, memory.extents));
}

static void toTensor(Sketch &s, const Array &memRef, bool isRestrict) {
  bool isWritable = isRestrict && s.random.oneIn(2);
  Array value = snapshot(memRef);
  s.add(s.define(value, formatv("bufferization.to_tensor {0} {1} : {2} "
                                "to {3}",
                                memRef.name,
                                isWritable   ? "restrict writable"
                                : isRestrict ? "restrict"
                                             : "",
                                memRef.typeText(), value.typeText())));
  if (isWritable)
    fill(*memRef.memory, kUnknown);
}

static void writeMemRef(Sketch &s, const Array &x, const Array &memRef) {
  if (s.random.oneIn(3) && memRef.size() > 0) {
    Array scalar = s.p.scalar(memRef.type, s.drawScalar(memRef.type));
    auto [index, text] = drawPosition(s, memRef);
    s.p.append("memref.store " + scalar.name + ", " + text);
    if (s.scope.runs)
      memRef.at(index) = scalar.at({});
    return;
  }
  Array value = valueFor(s, x, memRef);
  s.p.append(formatv("bufferization.materialize_in_destination {0} in writable "
                     "{1} : ({2}, {3}) -> ()",
                     value.name, memRef.name, value.typeText(),
                     memRef.typeText()));
  if (s.scope.runs)
    *memRef.memory = *value.memory;
}

static void writeGlobal(Sketch &s, const Array &x, const Array &global) {
  Array value = valueFor(s, x, global);
  s.p.append(formatv("ml_program.global_store {0} = {1}", global.name,
                     operandList(value)));
  if (s.scope.runs)
    *global.memory = *value.memory;
}

static void materializeInArgument(Sketch &s, const Array &x) {
  Array argument = s.state.spent.back();
  s.state.spent.pop_back();
  Array value = valueFor(s, x, argument);
  s.add(s.define(value, formatv("bufferization.materialize_in_destination {0} "
                                "in {1} : ({2}, {2}) -> {2}",
                                value.name, argument.name, value.typeText())));
}

/// Writes to memory that the program has already. The step that is drawn next
/// reads `x`, and so may read what was there before.
static void write(Sketch &s, const Array &x) {
  Array value = s.random.oneIn(2) ? x : s.pick();
  if (!s.state.memRefs.empty() && !s.scope.isInCallee && !s.random.oneIn(3))
    writeMemRef(s, value, s.random.pick(s.state.memRefs));
  if (!s.state.globals.empty() && !s.random.oneIn(3))
    writeGlobal(s, value, s.random.pick(s.state.globals));
  if (!s.state.spent.empty() && s.scope.depth == 0)
    materializeInArgument(s, value);
}

/// Computes something from the newest tensor, overwrites where that came from
/// with `overwrite`, and goes on with what was computed.
static void maybeOverwrite(Sketch &s,
                           function_ref<void(const Array &)> overwrite) {
  if (s.random.oneIn(3))
    return;
  Array old = s.scope.pool.back().array;
  Array derived =
      s.apply(s.random.oneIn(2) ? elementwiseSteps() : reductionSteps(), old);
  overwrite(s.random.oneIn(2) ? derived : s.find(old.type, old.extents));
  s.apply(elementwiseSteps(), derived);
}

static void newMemRef(Sketch &s, const Array &x) {
  if (!s.canAddArgument())
    return;
  Array memRef = s.p.memRefArgument(x.type, x.extents, s.drawData());
  s.state.memRefs.push_back(memRef);
  if (s.random.oneIn(3))
    writeMemRef(s, x, memRef);
  if (s.random.oneIn(4)) {
    s.state.unread.push_back(memRef);
    return;
  }
  bool isRestrict = !s.random.oneIn(3);
  if (!isRestrict)
    s.state.shared.push_back(memRef);
  toTensor(s, memRef, isRestrict);
  maybeOverwrite(s, [&](const Array &value) { writeMemRef(s, value, memRef); });
}

static void loadGlobal(Sketch &s, const Array &global) {
  s.add(s.define(snapshot(global),
                 "ml_program.global_load " + operandList(global)));
}

static void newGlobal(Sketch &s, const Array &x) {
  if (s.scope.depth > 0 || any_of(x.extents, std::mem_fn(&Extent::isDynamic)))
    return;
  Array global(x.type, x.extents, /*isMemRef=*/false);
  global.name = "@$_global" + s.p.uniqueNumber();
  s.p.randomize(global, s.drawData());
  bool isMutable = !s.random.oneIn(4);
  s.p.declare(
      formatv("ml_program.global private {0}{1}(dense<\"0x{2}\"> : {3}) : {3}",
              isMutable ? "mutable " : "", global.name, hexDigits(global),
              global.typeText()));
  if (!isMutable) {
    s.add(s.define(global,
                   "ml_program.global_load_const " + operandList(global)));
    return;
  }
  if (!s.state.globalsOnEntry.empty())
    *global.memory = *s.state.globalsOnEntry[s.state.globals.size()].memory;
  s.state.globals.push_back(global);
  if (s.random.oneIn(4))
    writeGlobal(s, x, global);
  loadGlobal(s, global);
  maybeOverwrite(s, [&](const Array &value) { writeGlobal(s, value, global); });
}

/// A writable tensor that one op reads, and that is later given a new value.
/// Bufferization may refuse a program that reads it after that.
static void newWritable(Sketch &s, const Array &x) {
  if (!s.canAddArgument())
    return;
  Array argument = s.p.argument(x.type, x.extents, s.drawData());
  s.p.writable.push_back(argument.name);
  s.add(
      s.p.map({argument, x}, [](ArrayRef<Expr> in) { return in[0] + in[1]; }));
  fill(*argument.memory, kUnknown);
  s.state.spent.push_back(argument);
  maybeOverwrite(s,
                 [&](const Array &value) { materializeInArgument(s, value); });
}

static void read(Sketch &s, const Array &x) {
  if (!s.state.unread.empty() && s.scope.depth == 0) {
    toTensor(s, s.state.unread.back(), /*isRestrict=*/true);
    s.state.unread.pop_back();
  } else if (!s.state.shared.empty() && !s.scope.isInCallee) {
    toTensor(s, s.random.pick(s.state.shared), /*isRestrict=*/false);
  } else if (!s.state.globals.empty()) {
    loadGlobal(s, s.random.pick(s.state.globals));
  } else if (!s.state.memRefs.empty() && !s.scope.isInCallee) {
    Array memRef = s.random.pick(s.state.memRefs);
    if (memRef.type != x.type || memRef.size() == 0 || x.size() == 0)
      return;
    auto [source, sourceText] = drawPosition(s, memRef);
    auto [target, targetText] = drawPosition(s, x);
    Array result = x.copy();
    result.at(target) = memRef.at(source);
    s.add(s.define(result, "tensor.insert " +
                               s.p.define("memref.load " + sourceText) +
                               " into " + targetText));
  }
}

ArrayRef<Step> stateSteps() {
  static constexpr Step kSteps[] = {
      {3, newMemRef}, {2, newGlobal}, {1, newWritable}, {12, write}, {8, read}};
  return kSteps;
}

} // namespace deeptile::test
