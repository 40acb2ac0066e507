//===- Sketch.cpp - A random program while it is being drawn --------------===//

#include "test/execution/support/Sketch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StableHashing.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

using In = ArrayRef<Expr>;

/// With the results, these fit the 15 operands that Driver.c can pass.
static constexpr size_t kMaxArguments = 9;
static constexpr int64_t kAnchorSize = 3;

Array tabulate(Type type, const Extents &extents,
               function_ref<Number(jit::Index)> element) {
  Array result(type, extents, /*isMemRef=*/false);
  auto next = result.memory->begin();
  jit::forEachIndex(result.layout.sizes,
                    [&](jit::Index index) { *next++ = element(index); });
  return result;
}

Expr convertSafely(const Expr &x, Type to) {
  if (x->type.isInteger() || !to.isInteger())
    return convert(x, to);
  Expr limit = literal(x->type, 100);
  return convert(
      maximum(select(lessOrEqual(x, limit), x, limit), literal(x->type, -100)),
      to);
}

Extents extentsOf(StringRef indices, StringRef all, const Extents &extents) {
  Extents chosen;
  for (char loop : indices)
    chosen.push_back(loop == '0' ? Extent(1) : extents[all.find(loop)]);
  return chosen;
}

jit::Shape dimensions(size_t rank) {
  auto all = seq(static_cast<int64_t>(rank));
  return {all.begin(), all.end()};
}

std::string listText(jit::Index numbers) {
  return formatv("[{0}]", iterator_range(numbers));
}

std::string listText(const Extents &extents) {
  return "[" + commaList(extents, &Extent::text) + "]";
}

Sketch::Sketch(std::string title, uint64_t seed)
    : p(std::move(title)), random({seed}) {
  reseed(seed);
  p.errors = Errors::Worst;
  mainType = random.pick({"f32", "f32", "f32", "f32", "bf16", "bf16", "f16",
                          "f64", "i32", "i32", "i8", "i64"});
  hasDynamicSizes = random.oneIn(2);
  hasSpecialValues = random.oneIn(3);
  if (hasDynamicSizes)
    scope.anchor = p.argument("i8", {dynamic(kAnchorSize)});
  add(argument(mainType, drawFirstExtents()));
}

Extents Sketch::drawFirstExtents() {
  Extents extents;
  maxElements = 3000;
  if (random.oneIn(16)) {
    // Enough for threads and for blocks of rows.
    maxElements = 70000;
    extents = {random.between(90, 400), random.between(24, 130)};
    if (random.oneIn(3))
      extents = {random.between(2, 4), extents[0].size / 3, extents[1]};
  } else if (random.oneIn(mainType.bits == 16 ? 5 : 30)) {
    // Enough terms of one sign for a half-precision sum to stall.
    maxElements = 20000;
    isPositive = true;
    extents = {random.between(600, 2500)};
    for (int64_t more = random.between(0, 3); more > 0; --more)
      extents.emplace_back(random.pick({1, 1, 2}));
    extents = random.shuffled(extents);
  } else {
    int64_t rank = random.pick({1, 2, 2, 2, 3, 3, 4, 4, 4});
    do {
      extents.clear();
      for (int64_t dim = 0; dim < rank; ++dim)
        extents.push_back(drawExtent());
    } while (!fits(extents));
  }
  for (Extent &extent : extents)
    if (hasDynamicSizes && random.oneIn(3))
      extent = dynamic(extent.size);
  return extents;
}

void Sketch::reseed(uint64_t seed) {
  random = Random({seed, 2});
  p.reseed(seed);
  nextTag = seed;
}

Array Sketch::apply(ArrayRef<Step> steps, const Array &x) {
  std::vector<const Step *> lots;
  for (const Step &step : steps)
    lots.insert(lots.end(), step.weight, &step);
  uint64_t before = scope.pool.back().tag;
  for (int attempt = 0; attempt < 8; ++attempt) {
    random.pick(lots)->draw(*this, x);
    if (scope.pool.back().tag == before)
      continue;
    for (Entry &entry : scope.pool)
      entry.isUsed |= entry.array.name == x.name;
    return scope.pool.back().array;
  }
  return x;
}

Array Sketch::step() {
  static const std::vector<Step> all = [] {
    std::vector<Step> steps;
    for (auto kind : {elementwiseSteps, reductionSteps, reshapeSteps,
                      sliceSteps, controlSteps, stateSteps})
      append_range(steps, kind());
    return steps;
  }();
  return apply(all, pick());
}

Sketch::Entry *Sketch::choose(function_ref<bool(const Array &)> suits) {
  uint64_t salt = random.between(0, INT32_MAX);
  Entry *chosen = nullptr;
  for (Entry &entry : scope.pool)
    if (suits(entry.array) &&
        (!chosen || stable_hash_combine(entry.tag, salt) <
                        stable_hash_combine(chosen->tag, salt)))
      chosen = &entry;
  return chosen;
}

Array Sketch::pick() {
  Entry *any = choose([](const Array &) { return true; });
  return random.oneIn(3) ? any->array : scope.pool.back().array;
}

static bool isStatic(const Extents &extents) {
  return none_of(extents, std::mem_fn(&Extent::isDynamic));
}

/// Values from -4 to 4 or so, which an op computes from their index.
Array Sketch::generate(Type type, const Extents &extents) {
  Expr sum = literal("i32", static_cast<double>(random.between(0, 255)));
  for (size_t dim : seq(extents.size()))
    sum = (sum + convert(loopIndex(dim), "i32")) * 77;
  Expr value = convert(convert(sum, "i8"), type);
  Array out = p.empty(type, extents);
  return p.op(
      "->" + letters(extents.size()), {p.scalar(type, 1)}, out, [&](In in) {
        return type.isInteger() ? value + in[0] : (value + in[0]) * 0.03;
      });
}

Array Sketch::find(Type type, const Extents &extents) {
  Entry *entry = choose([&](const Array &x) {
    return x.type == type &&
           llvm::equal(x.extents, extents,
                       [](auto &a, auto &b) { return a.size == b.size; });
  });
  if (!random.oneIn(3) && entry) {
    entry->isUsed = true;
    return entry->array;
  }
  bool wantsConstant = random.oneIn(3) || !canAddArgument();
  Array x = wantsConstant && isStatic(extents)
                ? [&] {
                    bool asResource = random.oneIn(3);
                    return p.constant(type, extents, asResource, drawData());
                  }()
            : canAddArgument() ? argument(type, extents)
                               : generate(type, extents);
  // It goes first, so that the newest tensor stays a step's result.
  scope.pool.insert(scope.pool.begin(), {x, nextTag++, /*isUsed=*/true});
  return x;
}

Array Sketch::findExactly(Type type, const Extents &extents) {
  return cast(find(type, extents), extents);
}

Array Sketch::destination(Type type, const Extents &extents) {
  return random.oneIn(5) ? findExactly(type, extents) : p.empty(type, extents);
}

bool Sketch::canAddArgument() const {
  return scope.depth == 0 && p.argumentsAfter.size() < kMaxArguments;
}

Array Sketch::argument(Type type, const Extents &extents) {
  Array x = p.argument(type, extents, drawData());
  if (random.oneIn(8)) {
    p.writable.push_back(x.name);
    x = x.copy();
    fill(*p.argumentsAfter.back().memory, kUnknown);
  }
  return x;
}

static Number drawSpecial(Random &random, Type type) {
  if (type.isInteger()) {
    uint64_t lowest = uint64_t{1} << (type.bits - 1);
    return fromBits(type, random.pick<uint64_t>({lowest, lowest - 1, 0, ~0UL}));
  }
  double tiny = type.smallestNormal();
  double value =
      random.pick<double>({NAN, HUGE_VAL, HUGE_VAL, 0, 0, 1, tiny / 4,
                           tiny * type.epsilon(), type.largest()});
  return makeNumber(type, random.oneIn(2) ? value : -value);
}

Edit Sketch::drawData() {
  return [this, seed = random.between(0, INT32_MAX)](const Array &x) {
    Random own({static_cast<uint64_t>(seed)});
    // A sum may lose tiny terms, so it takes a huge factor to show whether a
    // denormal one was read as zero.
    double tiny = x.type.smallestNormal();
    double scale = own.pick({1.0, 1.0, 1.0, 4.0});
    if (hasSpecialValues && own.oneIn(x.type == jit::kBF16 ? 2 : 8))
      scale = own.oneIn(2) ? tiny : 0x1p-10 / tiny;
    int64_t rarity = own.pick({3, 20, 200});
    bool isSplat = own.oneIn(16);
    for (Number &number : *x.memory) {
      if (!x.type.isInteger())
        number = makeNumber(
            x.type, scale * (isPositive ? std::abs(number.real) : number.real));
      if (hasSpecialValues && own.oneIn(rarity))
        number = drawSpecial(own, x.type);
    }
    if (isSplat && !x.memory->empty())
      fill(*x.memory, Number(x.memory->front()));
  };
}

Type Sketch::drawType() {
  if (random.oneIn(3))
    return mainType;
  return random.pick(
      {"f32", "f32", "f32", "bf16", "f16", "f64", "i8", "i16", "i32", "i64"});
}

double Sketch::drawScalar(Type type) {
  if (hasSpecialValues && !type.isInteger() && random.oneIn(4))
    return random.pick<double>({-HUGE_VAL, HUGE_VAL, NAN, -0.0});
  return random.pick({0.0, 0.0, 1.0, -1.0, 2.0, 3.0, -2.5, 0.3});
}

Extent Sketch::drawExtent() {
  int64_t size =
      random.pick({1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 6, 7, 8, 9, 12, 17, 33});
  if (scope.anchor && random.oneIn(60))
    return opaque(0);
  return maybeOpaque(size);
}

Extent Sketch::opaque(int64_t value) {
  if (!scope.anchor)
    return value;
  return {value, p.define(formatv("arith.addi {0}, {1} : index",
                                  scope.anchor->extents[0].value,
                                  p.defineIndex(value - kAnchorSize)))};
}

Extent Sketch::maybeOpaque(int64_t value) {
  return random.oneIn(5) ? opaque(value) : value;
}

std::string Sketch::valueOf(const Extent &extent) {
  return extent.isDynamic() ? extent.value : p.defineIndex(extent.size);
}

bool Sketch::fits(const Extents &extents) const {
  int64_t elements = 1;
  for (const Extent &extent : extents)
    elements *= std::max<int64_t>(extent.size, 1);
  return elements <= maxElements && extents.size() <= kMaxRank;
}

Array Sketch::define(Array x, const Twine &text) {
  return rename(std::move(x), p.define(text));
}

Array Sketch::rename(Array x, std::string name) {
  x.name = std::move(name);
  for (Extent &extent : x.extents)
    if (extent.isDynamic())
      extent = dynamic(extent.size);
  p.measure(x);
  return x;
}

Array Sketch::cast(const Array &x, const Extents &extents) {
  Array result = x;
  result.extents = extents;
  if (result.typeText() == x.typeText())
    return x;
  return define(result, formatv("tensor.cast {0} to {1}", operandList(x),
                                result.typeText()));
}

Array Sketch::convertTo(const Array &x, Type type) {
  if (x.type == type)
    return x;
  return p.map({x}, [&](In in) { return convertSafely(in[0], type); });
}

Array Sketch::add(const Array &x) {
  scope.pool.push_back({x, nextTag++});
  return x;
}

} // namespace deeptile::test
