//===- Layers.cpp - What models put around a contraction ------------------===//

#include "test/execution/support/Layers.h"

#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace llvm;

namespace deeptile::test {

using In = ArrayRef<Expr>;

Array add(Program &p, const Array &x, const Array &y) {
  return p.map({x, y}, [](In in) { return in[0] + in[1]; });
}

static Array times(Program &p, const Array &x, const Array &y) {
  return p.map({x, y}, [](In in) { return in[0] * in[1]; });
}

static Array scale(Program &p, const Array &x, double factor) {
  return p.map({x}, [&](In in) { return in[0] * factor; });
}

static Array mask(Program &p, const Array &x, size_t row, double masked) {
  return p.map({x}, [&](In in) {
    return select(lessOrEqual(loopIndex(x.rank() - 1), loopIndex(row)), in[0],
                  literal(x.type, masked));
  });
}

static Array tanhGelu(Program &p, const Array &x) {
  Array cube = p.map({x}, [](In in) { return in[0] * in[0] * in[0]; });
  Array inner = scale(p, add(p, x, scale(p, cube, 0.044715)), 0.7978845608);
  Array gate =
      p.map({inner}, [](In in) { return unary("math.tanh", in[0]) + 1; });
  return times(p, scale(p, x, 0.5), gate);
}

static Expr gelu(In in) {
  return in[0] * ((unary("math.erf", in[0] * M_SQRT1_2) + 1) * 0.5);
}

static Expr silu(In in) {
  return in[0] / (unary("math.exp", unary("arith.negf", in[0])) + 1);
}

static Expr relu(In in) {
  Expr zero = literal(in[0]->type, 0);
  return select(lessOrEqual(in[0], zero), zero, in[0]);
}

static Expr requantize(In in) {
  Expr nearest = unary("math.roundeven", in[0] * 0.003) + 5;
  Type type = nearest->type;
  return convert(
      minimum(maximum(nearest, literal(type, -128)), literal(type, 127)), "i8");
}

static Expr narrow(In in) {
  Type type = in[0]->type;
  if (type.bits <= 16)
    return in[0];
  return convert(in[0], type.isInteger() ? "i8" : "bf16");
}

static Array toFloat(Program &p, const Array &x) {
  if (!x.type.isInteger())
    return x;
  return p.map({x}, [&](In in) {
    return convert(x.type.isIndex ? convert(in[0], "i32") : in[0], "f32");
  });
}

Array addEpilogue(Program &p, Epilogue epilogue, const Array &x) {
  switch (epilogue) {
  case Epilogue::Bias:
    return add(p, x, p.argument(x.type, ArrayRef(x.extents).take_back().vec()));
  case Epilogue::Residual:
    return add(p, p.argument(x.type, x.extents), x);
  case Epilogue::Transpose: {
    auto dims = reverse(seq(static_cast<int64_t>(x.rank())));
    return p.transpose(x, {dims.begin(), dims.end()});
  }
  case Epilogue::Relu:
    return p.map({x}, relu);
  case Epilogue::Scale:
    return scale(p, x, x.type.isInteger() ? 3 : 0.3);
  case Epilogue::Mask:
    return mask(p, x, 0, 0);
  case Epilogue::Truncate:
    return p.map({x}, narrow);
  case Epilogue::Gelu:
    return p.map({toFloat(p, x)}, gelu);
  case Epilogue::TanhGelu:
    return tanhGelu(p, toFloat(p, x));
  case Epilogue::Silu:
    return p.map({toFloat(p, x)}, silu);
  case Epilogue::Requantize:
    return p.map({toFloat(p, x)}, requantize);
  }
  llvm_unreachable("every epilogue is handled");
}

Array multiply(Program &p, const std::string &op, StringRef spec,
               const Array &a, const Array &b) {
  Extents extents = a.extents;
  extents.back() = b.extents.back();
  return p.op(spec, {a, b}, p.fill(p.empty("f32", extents), 0),
              [](In in) { return addProduct(in[2], in[0], in[1]); }, {op});
}

static Array batchMatmul(Program &p, const Array &a, const Array &b) {
  return multiply(p, "batch_matmul", "bmk,bkn->bmn", a, b);
}

Array linear(Program &p, const Array &x, int64_t outputs) {
  int64_t inputs = x.extents.back().size;
  Array stored = p.constant(
      "f32", {outputs, inputs}, /*asResource=*/true, [&](const Array &w) {
        for (Number &number : *w.memory)
          number = makeNumber("f32", number.real / std::sqrt(inputs));
      });
  Array weights = p.transpose(stored, {1, 0});
  Array product = x.rank() == 2
                      ? multiply(p, "matmul", "mk,kn->mn", x, weights)
                      : batchMatmul(p, x, p.broadcast(weights, x.extents[0]));
  return add(p, product, p.constant("f32", {outputs}));
}

/// The indices of an array that was reduced along the last of `all`, and keeps
/// that dimension with one element.
static std::string keptIndices(std::string all) {
  all.back() = '0';
  return all;
}

static Array reduceRows(Program &p, const Array &x, Type type, double initial,
                        const BodyBuilder &build) {
  Extents extents = x.extents;
  extents.back() = 1;
  std::string all = letters(x.rank());
  return p.op(all + "->" + keptIndices(all), {x},
              p.fill(p.empty(type, extents), initial), build);
}

/// Combines each element of `x` with the one of its row in `rows`.
static Array mapRows(Program &p, const Array &x, const Array &rows,
                     const BodyBuilder &build) {
  std::string all = letters(x.rank());
  return p.op(all + "," + keptIndices(all) + "->" + all, {x, rows},
              p.empty(x.type, x.extents), build);
}

static Array sumRows(Program &p, const Array &x, Type type) {
  return reduceRows(p, x, type, 0, [&](In in) {
    return addTerm(in[1], convert(in[0], type));
  });
}

Array softmax(Program &p, const Array &x) {
  Array peak = reduceRows(p, x, x.type, -3e38,
                          [](In in) { return maximum(in[0], in[1]); });
  Array powers =
      p.map({mapRows(p, x, peak, [](In in) { return in[0] - in[1]; })},
            [](In in) { return unary("math.exp", in[0]); });
  return mapRows(p, powers, sumRows(p, powers, x.type),
                 [](In in) { return in[0] / in[1]; });
}

Array layerNorm(Program &p, const Array &x) {
  Extent width = x.extents.back();
  double share = 1 / static_cast<double>(width.size);
  Array centred = mapRows(p, x, sumRows(p, x, "f64"), [&](In in) {
    return in[0] - convert(in[1] * share, x.type);
  });
  Array squares = sumRows(p, times(p, centred, centred), x.type);
  Array normal = mapRows(p, centred, squares, [&](In in) {
    return in[0] * unary("math.rsqrt", (in[1] * share) + 1e-5);
  });
  Array scaled = times(p, normal, p.constant(x.type, {width}));
  return add(p, scaled, p.constant(x.type, {width}));
}

Array attention(Program &p, const Array &queries, const Array &keys,
                const Array &values, bool causal) {
  Array product = batchMatmul(p, queries, p.transpose(keys, {0, 2, 1}));
  Array scores = scale(p, product, 1 / std::sqrt(keys.extents.back().size));
  if (causal)
    scores = mask(p, scores, 1, -3e38);
  return batchMatmul(p, softmax(p, scores), values);
}

} // namespace deeptile::test
