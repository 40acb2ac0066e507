//===- ReshapeSteps.cpp - Random reshapes, casts and packings -------------===//

#include "test/execution/support/Sketch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

/// The dimensions of the expanded tensor that each collapsed one stands for.
using Groups = std::vector<jit::Shape>;

static std::string groupsText(const Groups &groups) {
  return "[" + commaList(groups, [](jit::Index x) { return listText(x); }) +
         "]";
}

/// The elements of `x` in the same order, with other extents.
static Array withExtents(const Array &x, const Extents &extents) {
  Array result(x.type, extents, /*isMemRef=*/false);
  result.memory = x.memory;
  return result;
}

/// `count` extents whose product is `size`.
static Extents drawFactors(Sketch &s, int64_t size, int64_t count) {
  Extents factors;
  for (; count > 1; --count) {
    jit::Shape divisors;
    for (int64_t divisor : seq<int64_t>(1, (size ? size : 3) + 1))
      if (size % divisor == 0)
        divisors.push_back(divisor);
    size /= factors.emplace_back(s.random.pick(divisors)).size;
  }
  factors.emplace_back(size);
  return s.random.shuffled(factors);
}

static Array expandTo(Sketch &s, const Array &x, const Groups &groups,
                      const Extents &extents) {
  Array result = withExtents(x, extents);
  return s.add(s.define(
      result, formatv("tensor.expand_shape {0} {1} output_shape {2} : {3} into "
                      "{4}",
                      x.name, groupsText(groups), listText(extents),
                      x.typeText(), result.typeText())));
}

static void expand(Sketch &s, const Array &x) {
  Groups groups;
  Extents extents;
  for (const Extent &extent : x.extents) {
    Extents parts = drawFactors(s, extent.size, s.random.pick({1, 1, 2, 2, 3}));
    if (parts.size() == 1) {
      parts = {extent};
    } else if (extent.isDynamic()) {
      int64_t surely = s.random.between(1, static_cast<int64_t>(parts.size()));
      for (Extent &part : parts)
        if (--surely == 0 || part.size == 0 || s.random.oneIn(2))
          part = s.opaque(part.size);
    }
    groups.emplace_back();
    for (const Extent &part : parts) {
      groups.back().push_back(static_cast<int64_t>(extents.size()));
      extents.push_back(part);
    }
  }
  if (x.rank() == 0)
    extents.assign(s.random.between(1, 2), 1);
  if (extents.size() > x.rank() && s.fits(extents))
    expandTo(s, x, groups, extents);
}

static void collapse(Sketch &s, const Array &x) {
  Groups groups;
  Extents extents;
  for (auto [dim, extent] : enumerate(x.extents)) {
    if (dim == 0 || s.random.oneIn(2)) {
      groups.emplace_back();
      extents.emplace_back(1);
    }
    groups.back().push_back(static_cast<int64_t>(dim));
    extents.back().size *= extent.size;
    if (extent.isDynamic())
      extents.back().value = "?";
  }
  if (extents.size() == 1 && extents[0].text() == "1" && s.random.oneIn(2)) {
    groups.clear();
    extents.clear();
  }
  if (extents.size() == x.rank())
    return;
  Array flat = withExtents(x, extents);
  flat = s.add(s.define(flat, formatv("tensor.collapse_shape {0} {1} : {2} "
                                      "into {3}",
                                      x.name, groupsText(groups), x.typeText(),
                                      flat.typeText())));
  if (s.random.oneIn(2))
    return;
  // Front ends collapse a tensor for one op, and expand its result again.
  Array inner =
      s.apply(s.random.oneIn(2) ? elementwiseSteps() : reductionSteps(), flat);
  if (inner.layout.sizes == flat.layout.sizes)
    expandTo(s, s.cast(inner, flat.extents), groups, x.extents);
}

static void reshape(Sketch &s, const Array &x) {
  Extents extents = drawFactors(s, x.size(), s.random.between(1, 4));
  std::vector<std::string> values;
  for (Extent &extent : extents) {
    extent = extent.size == 0 ? s.opaque(0) : s.maybeOpaque(extent.size);
    values.push_back(s.valueOf(extent));
  }
  std::string shapeType = formatv("tensor<{0}xindex>", extents.size());
  std::string shape = s.p.define(formatv("tensor.from_elements {0} : {1}",
                                         iterator_range(values), shapeType));
  Array result = withExtents(x, extents);
  s.add(s.define(result,
                 formatv("tensor.reshape {0}({1}) : ({2}, {3}) -> {4}", x.name,
                         shape, x.typeText(), shapeType, result.typeText())));
}

static void castShape(Sketch &s, const Array &x) {
  if (!s.scope.anchor)
    return;
  Extents extents = x.extents;
  for (Extent &extent : extents)
    if (extent.size > 0 && s.random.oneIn(2))
      extent.value = extent.isDynamic() ? "" : "?";
  Array result = s.cast(x, extents);
  if (result.name != x.name)
    s.add(result);
}

static void bitcast(Sketch &s, const Array &x) {
  std::vector<Type> types;
  for (Type type : {"f16", "bf16", "i16", "f32", "i32", "f64", "i64"})
    if (type.bits == x.type.bits && type != x.type)
      types.push_back(type);
  if (types.empty())
    return;
  Type type = s.random.pick(types);
  Array result = tabulate(type, x.extents, [&](jit::Index index) {
    const Number &number = x.at(index);
    return number.slack > 0 || std::isnan(number.real)
               ? kUnknown
               : fromBits(type, toBits(x.type, number));
  });
  s.add(s.define(result, formatv("tensor.bitcast {0} to {1}", operandList(x),
                                 result.typeText())));
}

namespace {
/// How linalg.pack lays out a plain tensor.
struct Packing {
  Packing(Sketch &s, size_t rank, size_t tileCount);

  /// The tile's size along `dim` of the plain tensor, or 1.
  int64_t tileOf(int64_t dim) const {
    auto found = find(tiled, dim);
    return found == tiled.end() ? 1 : tiles[found - tiled.begin()];
  }
  jit::Shape packedIndex(jit::Index plain) const;
  std::string text() const;

  jit::Shape outer, tiled, tiles;
  bool spellsOuter;
};
} // namespace

Packing::Packing(Sketch &s, size_t rank, size_t tileCount)
    : outer(dimensions(rank)), tiled(s.random.shuffled(outer)),
      spellsOuter(s.random.oneIn(2)) {
  tiled.resize(tileCount);
  if (s.random.oneIn(2))
    sort(tiled);
  if (spellsOuter)
    outer = s.random.shuffled(outer);
}

jit::Shape Packing::packedIndex(jit::Index plain) const {
  jit::Shape index;
  for (int64_t dim : outer)
    index.push_back(plain[dim] / tileOf(dim));
  for (int64_t dim : tiled)
    index.push_back(plain[dim] % tileOf(dim));
  return index;
}

std::string Packing::text() const {
  return (spellsOuter ? "outer_dims_perm = " + listText(outer) + " " : "") +
         "inner_dims_pos = " + listText(tiled) +
         " inner_tiles = " + listText(tiles);
}

static void unpackTo(Sketch &s, const Array &x, const Packing &packing,
                     const Extents &extents) {
  Array result = tabulate(x.type, extents, [&](jit::Index index) {
    return x.at(packing.packedIndex(index));
  });
  s.add(s.define(result,
                 formatv("linalg.unpack {0} {1} into {2} : {3} -> {4}", x.name,
                         packing.text(), s.destination(x.type, extents).name,
                         x.typeText(), result.typeText())));
}

static void pack(Sketch &s, const Array &x) {
  if (x.rank() == 0)
    return;
  Packing packing(s, x.rank(), x.rank() > 1 && s.random.oneIn(2) ? 2 : 1);
  for (int64_t dim : packing.tiled)
    packing.tiles.push_back(s.random.pick<int64_t>(
        {1, 2, 2, 3, 4, 8, std::max<int64_t>(x.extents[dim].size, 1)}));
  Extents extents;
  bool pads = s.random.oneIn(4);
  for (int64_t dim : packing.outer) {
    const Extent &extent = x.extents[dim];
    int64_t count = divideCeilSigned(extent.size, packing.tileOf(dim));
    pads |= extent.size % packing.tileOf(dim) != 0;
    extents.push_back(extent.isDynamic() ? s.opaque(count) : count);
  }
  append_range(extents, packing.tiles);
  if (!s.fits(extents))
    return;
  Array padding = s.p.scalar(x.type, s.drawScalar(x.type));
  Array packed =
      tabulate(x.type, extents, [&](jit::Index) { return padding.at({}); });
  jit::forEachIndex(x.layout.sizes, [&](jit::Index index) {
    packed.at(packing.packedIndex(index)) = x.at(index);
  });
  packed = s.add(s.define(
      packed, formatv("linalg.pack {0} {1} {2} into {3} : {4} -> {5}", x.name,
                      pads ? "padding_value(" + operandList(padding) + ")" : "",
                      packing.text(), s.destination(x.type, extents).name,
                      x.typeText(), packed.typeText())));
  if (!s.random.oneIn(3))
    return;
  Array inner =
      s.random.oneIn(3) ? packed : s.apply(elementwiseSteps(), packed);
  if (inner.layout.sizes == packed.layout.sizes)
    unpackTo(s, s.cast(inner, packed.extents), packing, x.extents);
}

static void unpack(Sketch &s, const Array &x) {
  size_t tileCount = x.rank() >= 4 && s.random.oneIn(2) ? 2 : 1;
  if (x.rank() < 2)
    return;
  Packing packing(s, x.rank() - tileCount, tileCount);
  for (const Extent &tile : ArrayRef(x.extents).take_back(tileCount)) {
    if (tile.isDynamic())
      return;
    packing.tiles.push_back(tile.size);
  }
  Extents extents(packing.outer.size(), 0);
  for (auto [dim, count] : zip_first(packing.outer, x.extents)) {
    int64_t tile = packing.tileOf(dim), size = count.size * tile;
    if (size > 0)
      size -=
          s.random.pick<int64_t>({0, tile - 1, s.random.between(0, tile - 1)});
    extents[dim] = count.isDynamic() ? s.opaque(size) : size;
  }
  unpackTo(s, x, packing, extents);
}

ArrayRef<Step> reshapeSteps() {
  static constexpr Step kSteps[] = {{6, expand},    {6, collapse}, {2, reshape},
                                    {4, castShape}, {1, bitcast},  {4, pack},
                                    {4, unpack}};
  return kSteps;
}

} // namespace deeptile::test
