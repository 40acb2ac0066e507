//===- SliceSteps.cpp - Random slices, gathers, pads and concats ----------===//

#include "test/execution/support/Sketch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

namespace {
struct Slice {
  /// Visits the elements that it takes from `whole`, in row-major order.
  void forEach(const Array &whole, function_ref<void(Number &)> visit) const;
  std::string text() const {
    return listText(offsets) + " " + listText(sizes) + " " + listText(strides);
  }

  Extents offsets, sizes, strides;
  /// The sizes, without the unit dimensions that it drops.
  Extents shape;
};
} // namespace

void Slice::forEach(const Array &whole,
                    function_ref<void(Number &)> visit) const {
  jit::Shape counts, at(sizes.size());
  for (const Extent &size : sizes)
    counts.push_back(size.size);
  jit::forEachIndex(counts, [&](jit::Index index) {
    for (size_t dim : seq(at.size()))
      at[dim] = offsets[dim].size + (index[dim] * strides[dim].size);
    visit(whole.at(at));
  });
}

/// Puts a slice of `sizes` somewhere in `whole`.
static Slice place(Sketch &s, const Array &whole, const Extents &sizes,
                   const Extents &shape) {
  Slice slice = {{}, sizes, {}, shape};
  for (auto [size, extent] : zip_equal(sizes, whole.extents)) {
    int64_t stride = s.random.pick({1, 1, 2, 3});
    int64_t gaps = std::max<int64_t>(size.size - 1, 0);
    if (gaps * stride >= extent.size)
      stride = 1;
    int64_t last = std::max<int64_t>(extent.size - 1 - (gaps * stride), 0);
    bool moves =
        s.scope.trips > 0 && s.scope.trips <= last + 1 && s.random.oneIn(2);
    slice.offsets.push_back(moves ? s.scope.counter
                                  : s.maybeOpaque(s.random.between(0, last)));
    slice.strides.push_back(s.random.oneIn(4) ? s.maybeOpaque(stride) : stride);
  }
  return slice;
}

static Slice drawSlice(Sketch &s, const Array &whole) {
  Extents sizes, shape;
  for (const Extent &extent : whole.extents) {
    if (extent.size == 0 || s.random.oneIn(2))
      sizes.push_back(extent);
    else if (s.scope.anchor && s.random.oneIn(40))
      sizes.push_back(s.opaque(0));
    else
      sizes.push_back(s.maybeOpaque(
          s.random.oneIn(4) ? 1 : s.random.between(1, extent.size)));
    if (sizes.back().text() != "1" || s.random.oneIn(2))
      shape.push_back(sizes.back());
  }
  return place(s, whole, sizes, shape);
}

static Array extract(Sketch &s, const Array &x, const Slice &slice) {
  Array result(x.type, slice.shape, /*isMemRef=*/false);
  auto next = result.memory->begin();
  slice.forEach(x, [&](Number &number) { *next++ = number; });
  return s.define(result,
                  formatv("tensor.extract_slice {0}{1} : {2} to {3}", x.name,
                          slice.text(), x.typeText(), result.typeText()));
}

static Array insert(Sketch &s, const Array &part, const Array &x,
                    const Slice &slice) {
  Array result = x.copy();
  auto next = part.memory->begin();
  slice.forEach(result, [&](Number &number) { number = *next++; });
  return s.define(result, formatv("tensor.insert_slice {0} into {1}{2} : {3} "
                                  "into {4}",
                                  part.name, x.name, slice.text(),
                                  part.typeText(), x.typeText()));
}

Array blend(Sketch &s, const Array &x, const Array &into) {
  if (x.layout.sizes == into.layout.sizes)
    return s.cast(s.convertTo(x, into.type), into.extents);
  if (x.size() == 0 || into.size() == 0)
    return into;
  Extents from(x.rank(), 1), to(into.rank(), 1), shape;
  for (size_t back = std::min(x.rank(), into.rank()); back > 0; --back) {
    shape.emplace_back(std::min(x.extents[x.rank() - back].size,
                                into.extents[into.rank() - back].size));
    from[x.rank() - back] = to[into.rank() - back] = shape.back();
  }
  Array part = s.convertTo(extract(s, x, place(s, x, from, shape)), into.type);
  return insert(s, part, into, place(s, into, to, shape));
}

static void extractSlice(Sketch &s, const Array &x) {
  if (x.rank() > 0)
    s.add(extract(s, x, drawSlice(s, x)));
}

static void insertSlice(Sketch &s, const Array &x) {
  if (x.rank() == 0)
    return;
  Slice slice = drawSlice(s, x);
  s.add(insert(s, s.findExactly(x.type, slice.shape), x, slice));
}

/// Takes a slice, maybe changes it, and puts it back there or elsewhere.
static void updateSlice(Sketch &s, const Array &x) {
  if (x.rank() == 0)
    return;
  Slice slice = drawSlice(s, x);
  Array part = s.add(extract(s, x, slice));
  Array changed = s.random.oneIn(2) ? part : s.apply(elementwiseSteps(), part);
  if (changed.name == part.name || s.random.oneIn(2))
    slice = place(s, x, slice.sizes, slice.shape);
  s.add(insert(s, blend(s, changed, part), x, slice));
}

static void insertIntoLarger(Sketch &s, const Array &x) {
  Extents extents;
  for (const Extent &extent : x.extents) {
    int64_t size = extent.size + s.random.pick<int64_t>({0, 1, 3, extent.size});
    extents.push_back(extent.isDynamic() ? s.opaque(size) : size);
  }
  if (x.rank() == 0 || !s.fits(extents))
    return;
  Array whole = s.find(x.type, extents);
  s.add(insert(s, x, whole, place(s, whole, x.extents, x.extents)));
}

std::pair<jit::Shape, std::string> drawPosition(Sketch &s, const Array &x) {
  jit::Shape index;
  std::vector<std::string> values;
  for (const Extent &extent : x.extents) {
    index.push_back(s.random.between(0, extent.size - 1));
    values.push_back(s.valueOf(s.maybeOpaque(index.back())));
  }
  return {index, formatv("{0}[{1}] : {2}", x.name, iterator_range(values),
                         x.typeText())};
}

static void moveElement(Sketch &s, const Array &x) {
  Array from = s.pick();
  if (from.type != x.type || from.size() == 0)
    from = x;
  if (x.size() == 0)
    return;
  auto [source, sourceText] = drawPosition(s, from);
  auto [target, targetText] = drawPosition(s, x);
  Array result = x.copy();
  result.at(target) = from.at(source);
  s.add(s.define(result, "tensor.insert " +
                             s.p.define("tensor.extract " + sourceText) +
                             " into " + targetText));
}

static void gather(Sketch &s, const Array &x) {
  jit::Shape gathered;
  for (auto [dim, extent] : enumerate(x.extents))
    if (extent.size > 0 && s.random.oneIn(2))
      gathered.push_back(static_cast<int64_t>(dim));
  Extents batch(s.random.between(1, 2), 0);
  for (Extent &extent : batch)
    extent = s.canAddArgument() ? s.drawExtent() : s.random.between(1, 5);
  bool dropsDims = s.random.oneIn(2);
  Extents extents = batch, indexExtents = batch;
  indexExtents.emplace_back(static_cast<int64_t>(gathered.size()));
  for (auto [dim, extent] : enumerate(x.extents))
    if (!is_contained(gathered, dim))
      extents.push_back(extent);
    else if (!dropsDims)
      extents.emplace_back(1);
  if (gathered.empty() || !s.fits(extents))
    return;

  Edit inBounds = [&](const Array &array) {
    for (auto [position, number] : enumerate(*array.memory))
      number.integer = (number.integer & INT32_MAX) %
                       x.extents[gathered[position % gathered.size()]].size;
  };
  Type type = s.random.pick({"index", "i32", "i64"});
  Array indices = s.canAddArgument()
                      ? s.p.argument(type, indexExtents, inBounds)
                      : s.p.constant(type, indexExtents, false, inBounds);
  Array result = tabulate(x.type, extents, [&](jit::Index index) {
    jit::Shape row = index.take_front(batch.size()).vec(), at;
    const int64_t *next = index.begin() + batch.size();
    row.push_back(0);
    for (int64_t dim : dimensions(x.rank())) {
      if (!is_contained(gathered, dim)) {
        at.push_back(*next++);
        continue;
      }
      at.push_back(indices.at(row).integer);
      ++row.back();
      next += dropsDims ? 0 : 1;
    }
    return x.at(at);
  });
  s.add(s.define(result,
                 formatv("tensor.gather {0}[{1}] gather_dims({2}) : ({3}, {4}) "
                         "-> {5}",
                         x.name, indices.name, listText(gathered), x.typeText(),
                         indices.typeText(), result.typeText())));
}

static void pad(Sketch &s, const Array &x) {
  Extents low, high, extents;
  bool crops = s.random.oneIn(3);
  for (const Extent &extent : x.extents) {
    int64_t left = std::max<int64_t>(extent.size - 1, 0);
    for (Extents *side : {&low, &high}) {
      int64_t amount =
          s.random.oneIn(2)
              ? 0
              : s.random.between(crops ? -std::min<int64_t>(left, 3) : 1, 3);
      left += std::min<int64_t>(amount, 0);
      side->push_back(s.random.oneIn(2) ? s.maybeOpaque(amount) : amount);
    }
    // A shift leaves the shape as it was.
    if (low.back().size < 0 && s.random.oneIn(2))
      high.back() = -low.back().size;
    int64_t size = low.back().size + extent.size + high.back().size;
    bool isDynamic =
        extent.isDynamic() || low.back().isDynamic() || high.back().isDynamic();
    extents.push_back(isDynamic ? dynamic(size) : size);
  }
  if (x.rank() == 0 || !s.fits(extents))
    return;
  Array padding = s.p.scalar(x.type, s.drawScalar(x.type));
  // The padding is at times the last index.
  bool counts = x.type.isInteger() && s.random.oneIn(3);
  Array result = tabulate(x.type, extents, [&](jit::Index index) {
    jit::Shape at = index.vec();
    for (auto [position, before, extent] : zip_equal(at, low, x.extents)) {
      position -= before.size;
      if (position < 0 || position >= extent.size)
        return counts ? fromBits(x.type, index.back()) : padding.at({});
    }
    return x.at(at);
  });
  std::string region = "tensor.yield " + operandList(padding);
  if (counts)
    region = formatv("%count = arith.index_cast %p{0} : index to {1}\n    "
                     "tensor.yield %count : {1}",
                     x.rank() - 1, x.type.name());
  auto parameter = [](size_t dim) {
    return formatv("%p{0}: index", dim).str();
  };
  s.add(s.define(
      result,
      formatv("tensor.pad {0} {1}low{2} high{3} {{\n  ^bb0({4}):\n    {5}\n  } "
              ": {6} to {7}",
              x.name, s.random.oneIn(8) ? "nofold " : "", listText(low),
              listText(high), commaList(seq(x.rank()), parameter), region,
              x.typeText(), result.typeText())));
}

static void concatenate(Sketch &s, const Array &x) {
  if (x.rank() == 0)
    return;
  int64_t dim = s.random.between(0, static_cast<int64_t>(x.rank()) - 1);
  std::vector<Extents> shapes(s.random.pick({0, 1, 1, 1, 2, 4}), x.extents);
  Extents extents = x.extents;
  for (Extents &shape : shapes) {
    if (s.random.oneIn(2))
      shape[dim] = s.drawExtent();
    extents[dim].size += shape[dim].size;
    if (shape[dim].isDynamic())
      extents[dim].value = "?";
  }
  if (!s.fits(extents))
    return;
  std::vector<Array> parts = {x};
  for (const Extents &shape : shapes)
    parts.push_back(s.findExactly(x.type, shape));
  parts = s.random.shuffled(parts);
  Array result = tabulate(x.type, extents, [&](jit::Index index) {
    jit::Shape at = index.vec();
    const Array *part = parts.data();
    for (; at[dim] >= part->extents[dim].size; ++part)
      at[dim] -= part->extents[dim].size;
    return part->at(at);
  });
  s.add(s.define(result, formatv("tensor.concat dim({0}) {1} : ({2}) -> {3}",
                                 dim, commaList(parts, &Array::name),
                                 commaList(parts, &Array::typeText),
                                 result.typeText())));
}

ArrayRef<Step> sliceSteps() {
  static constexpr Step kSteps[] = {{5, extractSlice}, {3, insertSlice},
                                    {3, updateSlice},  {2, insertIntoLarger},
                                    {2, moveElement},  {2, gather},
                                    {5, pad},          {4, concatenate}};
  return kSteps;
}

} // namespace deeptile::test
