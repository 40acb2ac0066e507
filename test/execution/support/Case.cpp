//===- Case.cpp - One contraction and its surroundings, as data -----------===//

#include "test/execution/support/Case.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace llvm;

namespace deeptile::test {

using In = ArrayRef<Expr>;

Case einsum(std::string spec, std::map<char, int64_t> sizes) {
  return Case()
      .with(&Case::spec, std::move(spec))
      .with(&Case::sizes, std::move(sizes));
}

Case matmul(int64_t m, int64_t n, int64_t k) {
  return einsum("mk,kn->mn", {{'m', m}, {'n', n}, {'k', k}});
}

ArrayRef<NamedOp> namedOps() {
  static const std::vector<NamedOp> ops = {
      {"dot", "k,k->"},
      {"matvec", "mk,k->m"},
      {"vecmat", "k,kn->n"},
      {"matmul", "mk,kn->mn"},
      {"batch_matvec", "bmk,bk->bm"},
      {"batch_vecmat", "bk,bkn->bn"},
      {"batch_matmul", "bmk,bkn->bmn"},
      {"batch_reduce_matmul", "bmk,bkn->mn"},
      {"mmt4d", "mkxz,nkyz->mnxy"},
      {"batch_mmt4d", "bmkxz,bnkyz->bmnxy"}};
  return ops;
}

ArrayRef<const char *> allTypes() {
  static const std::vector<const char *> types = {
      "f32 f32 f32",
      "f64 f64 f64",
      "bf16 bf16 bf16",
      "f16 f16 f16",
      "bf16 bf16 f32",
      "f16 f16 f32",
      "f32 bf16 f32",
      "f64 f64 f32",
      "f32 f32 f64",
      "f32 f32 bf16",
      "i8 i8 f32",
      "u8 f32 f32",
      "i8 i8 i32",
      "u8 i8 i32",
      "i8 u8 i32",
      "u8 u8 i32",
      "i8 i16 i32",
      "i16 i16 i32",
      "u16 u16 i32",
      "i32 i32 i16",
      "i32 u32 i64",
      "i8 i8 i8",
      "i16 i16 i16",
      "i32 i32 i32",
      "i64 i64 i64",
      "index index index",
      "i1 i1 i1",
      "u1 u1 i32",
      "i5 i5 i5",
      "i4 i5 i32",
      "complex<f32> complex<f32> complex<f32>",
      "complex<f64> complex<f64> complex<f64>"};
  return types;
}

static StringRef typeWord(const Case &c, size_t operand) {
  return to_vector(split(c.types, ' '))[operand];
}

bool Case::isUnsigned(size_t operand) const {
  return typeWord(*this, operand).front() == 'u';
}

Type Case::type(size_t operand) const {
  StringRef word = typeWord(*this, operand);
  return {isUnsigned(operand) ? "i" + word.drop_front().str() : word.str()};
}

namespace {
class CaseBuilder {
public:
  explicit CaseBuilder(const Case &c)
      : c(c), maps(parseSpec(c.spec)),
        p(title(), c.storage >= Storage::MemRef) {}
  Program build() &&;

private:
  std::string title() const;
  Extents extentsOf(size_t operand) const;
  Array argument(Type type, const Extents &extents);
  Array factor(size_t operand, Producer producer);
  Array dequantized(size_t operand, Producer producer);
  Array contract(std::vector<Array> inputs, const Array &out);

  const Case &c;
  std::vector<Indices> maps;
  Program p;
  /// The SSA value of each dynamic extent, once an argument has it.
  std::map<std::string, std::string> dynamicValues;
};
} // namespace

std::string CaseBuilder::title() const {
  std::string text = c.op + " " + c.spec + " of " + c.types;
  for (auto [loop, size] : c.sizes)
    if (is_contained(c.spec, loop))
      text += formatv(" {0}={1}{2}", loop,
                      is_contained(c.dynamic, loop) ? "?" : "", size);
  return text + (c.pins.empty() ? "" : " with " + c.pins);
}

Extents CaseBuilder::extentsOf(size_t operand) const {
  Extents extents;
  for (const std::string &index : maps[operand]) {
    Extent &extent = extents.emplace_back(1);
    for (char loop : index)
      extent.size *= loop == '0' ? 1 : c.sizes.at(loop);
    if (is_contained(c.dynamic, index[0]))
      extent.value = dynamicValues.count(index) ? dynamicValues.at(index) : "?";
  }
  return extents;
}

Array CaseBuilder::argument(Type type, const Extents &extents) {
  return c.storage == Storage::Strided
             ? p.stridedArgument(type, extents, c.spacing)
             : p.argument(type, extents);
}

Array CaseBuilder::dequantized(size_t operand, Producer producer) {
  const Indices &map = maps[operand];
  size_t dim = map.size() - 1;
  while (dim > 0 && is_contained(maps[2], map[dim]))
    --dim;
  Extents groups = extentsOf(operand);
  int64_t size = std::gcd<int64_t>(groups[dim].size, 48);
  groups[dim].size /= size;
  Extents all = groups;
  all.insert(all.begin() + static_cast<int64_t>(dim) + 1, size);

  Type type = c.type(operand);
  Type stored = producer == Producer::Int4Groups ? "i4" : "i8";
  Array integers(stored, {}, false);
  if (producer == Producer::NibbleGroups && size % 2 == 0) {
    Extents bytes = all, nibbles = all;
    bytes[dim + 1].size /= 2;
    nibbles = bytes;
    nibbles.insert(nibbles.begin() + static_cast<int64_t>(dim) + 2, 2);
    std::string to = letters(nibbles.size()), from = to;
    Array packed = p.argument("i8", bytes);
    integers = p.merge(p.op(from.erase(dim + 2, 1) + "->" + to, {packed},
                            p.empty("i4", nibbles),
                            [&](In in) {
                              Expr bits = convert(loopIndex(dim + 2), "i8") * 4;
                              return convert(shiftRight(in[0], bits), "i4");
                            }),
                       dim + 1);
  } else {
    integers = p.argument(stored, all);
  }
  std::string each = letters(all.size()), group = each;
  group.erase(dim + 1, 1);
  std::vector<Array> inputs = {integers, p.argument(type, groups),
                               p.argument(type, groups)};
  bool isUnsigned = producer == Producer::NibbleGroups;
  return p.merge(p.op(each + "," + group + "," + group + "->" + each, inputs,
                      p.empty(type, all),
                      [&](In in) {
                        return (convert(in[0], type, isUnsigned) - in[1]) *
                               in[2];
                      }),
                 dim);
}

Array CaseBuilder::factor(size_t operand, Producer producer) {
  Type type = c.type(operand);
  Extents extents = extentsOf(operand);
  Extents reversed(extents.rbegin(), extents.rend());
  switch (producer) {
  case Producer::Argument:
    return argument(type, extents);
  case Producer::Transpose:
    return addEpilogue(p, Epilogue::Transpose, argument(type, reversed));
  case Producer::Cast:
    return p.map({argument(type, extents)}, [&](In in) {
      return convert(in[0], c.type(2), c.isUnsigned(operand));
    });
  case Producer::Scale:
    return p.map({argument(type, extents)}, [](In in) { return in[0] * 3; });
  case Producer::Reshape:
    extents.emplace_back(std::gcd<int64_t>(extents.back().size, 6));
    extents[reversed.size() - 1].size /= extents.back().size;
    return p.merge(p.argument(type, extents), reversed.size() - 1);
  case Producer::Broadcast:
    return p.broadcast(argument(type, ArrayRef(extents).drop_front().vec()),
                       extents[0]);
  case Producer::Constant:
    return p.constant(type, extents);
  case Producer::Resource:
    return addEpilogue(p, Epilogue::Transpose,
                       p.constant(type, reversed, /*asResource=*/true));
  case Producer::Int8Groups:
  case Producer::Int4Groups:
  case Producer::NibbleGroups:
    return dequantized(operand, producer);
  }
  llvm_unreachable("every producer is handled");
}

Array CaseBuilder::contract(std::vector<Array> inputs, const Array &out) {
  std::string spec = c.spec;
  bool quantized = StringRef(c.op).starts_with("quantized");
  if (quantized) {
    append_values(inputs, p.scalar("i32", -7), p.scalar("i32", 19));
    spec.insert(spec.find("->"), ",,");
  }
  OpSyntax syntax{c.op, c.order, c.pins};
  if (c.op != "generic" && c.isUnsigned(0))
    syntax.attributes = "cast = #linalg.type_fn<cast_unsigned>" +
                        (c.pins.empty() ? "" : ", " + c.pins);
  auto body = [&](In in) {
    auto side = [&](size_t operand) {
      Expr wide = convert(in[operand], out.type, c.isUnsigned(operand));
      return quantized ? wide - convert(in[operand + 2], out.type) : wide;
    };
    return addProduct(in.back(), side(0), side(1), c.spelling);
  };
  return p.op(spec, inputs, out, body, syntax);
}

Program CaseBuilder::build() && {
  std::vector<Array> factors = {factor(0, c.a), factor(1, c.b)};
  for (auto [map, array] : zip(maps, factors))
    for (auto [index, extent] : zip_equal(map, array.extents))
      dynamicValues.emplace(index, extent.value);
  bool isTemporary = c.storage < Storage::MemRef || !c.epilogues.empty();
  Array out = c.fill && isTemporary ? p.empty(c.type(2), extentsOf(2))
                                    : argument(c.type(2), extentsOf(2));
  Array product = contract(factors, c.fill ? p.fill(out, *c.fill) : out);

  Array result = product;
  for (Epilogue epilogue : c.epilogues)
    result = addEpilogue(p, epilogue, result);
  if (c.storage == Storage::TensorToMemRef)
    p.store(result);
  else
    p.output(result);
  if (c.keepsProduct)
    p.output(product);
  return std::move(p);
}

Case::operator Program() const { return CaseBuilder(*this).build(); }

} // namespace deeptile::test
