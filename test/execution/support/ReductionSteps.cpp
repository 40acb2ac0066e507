//===- ReductionSteps.cpp - Random reductions, windows and products -------===//

#include "test/execution/support/Layers.h"
#include "test/execution/support/Sketch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace deeptile::test {

using In = ArrayRef<Expr>;

/// Bounds the points of one op, and so the reference's time.
static constexpr int64_t kMaxWork = 1500000;

namespace {
enum class Combiner : uint8_t { Sum, Max, Min, Product };
} // namespace

/// Combines the first operand, or the first two, into the one at `out`.
static BodyBuilder combine(Combiner combiner, size_t out) {
  return [=](In in) {
    Expr x = convert(in[0], in[out]->type);
    switch (combiner) {
    case Combiner::Sum:
      return addTerm(in[out], x);
    case Combiner::Max:
      return maximum(in[out], x);
    case Combiner::Min:
      return minimum(in[out], x);
    case Combiner::Product:
      return addProduct(in[out], x, convert(in[1], x->type));
    }
    llvm_unreachable("every combiner is handled");
  };
}

static Combiner drawCombiner(Sketch &s) {
  return s.random.pick(
      {Combiner::Sum, Combiner::Sum, Combiner::Max, Combiner::Min});
}

/// What a reduction of `x` starts from: mostly a fill, and at times wider.
static Array drawStart(Sketch &s, Combiner combiner, Type type,
                       const Extents &extents) {
  if (s.random.oneIn(4))
    return s.findExactly(type, extents);
  double far = type.isInteger() ? 100 : HUGE_VAL;
  double value = s.random.oneIn(6)           ? s.drawScalar(type)
                 : combiner == Combiner::Max ? -far
                 : combiner == Combiner::Min ? far
                                             : 0;
  return s.p.fill(s.destination(type, extents), value);
}

static Type drawSumType(Sketch &s, Type type) {
  if (type.bits >= 32 || s.random.oneIn(2))
    return type;
  return type.isInteger() ? "i32" : "f32";
}

static void maybeAddEpilogue(Sketch &s, const Array &x) {
  if (s.random.oneIn(2))
    s.apply(elementwiseSteps(), x);
}

static void reduce(Sketch &s, const Array &x) {
  std::string all = letters(x.rank()), kept;
  jit::Shape reduced;
  bool isNamed = s.random.oneIn(3), keepsRank = !isNamed && s.random.oneIn(2);
  for (auto [dim, loop] : enumerate(all)) {
    if (!s.random.oneIn(x.rank() > 2 ? 3 : 2)) {
      kept += loop;
      continue;
    }
    reduced.push_back(static_cast<int64_t>(dim));
    kept += keepsRank ? "0" : "";
  }
  if (reduced.empty())
    return;
  if (!isNamed && s.random.oneIn(6))
    kept = s.random.shuffled(kept);
  Extents extents = extentsOf(kept, all, x.extents);
  Combiner combiner = drawCombiner(s);
  Type type = isNamed ? x.type : drawSumType(s, x.type);
  std::vector<Array> outs = {drawStart(s, combiner, type, extents)};
  std::vector<BodyBuilder> bodies = {combine(combiner, 1)};
  std::string spec = all + "->" + kept;
  OpSyntax syntax = {"generic", s.random.oneIn(2) ? all : ""};
  if (isNamed) {
    const char *onIntegers[] = {"addi", "maxsi", "minsi"};
    const char *onFloats[] = {"addf", "maximumf", "minimumf"};
    std::string op =
        (type.isInteger() ? onIntegers : onFloats)[static_cast<int>(combiner)];
    syntax = {"reduce", "", "arith." + op, "dimensions = " + listText(reduced)};
  } else if (s.random.oneIn(8)) {
    combiner = drawCombiner(s);
    outs.push_back(drawStart(s, combiner, type, extents));
    bodies.push_back(combine(combiner, 2));
    spec += "," + kept;
  }
  std::vector<Array> results = s.p.ops(spec, {x}, outs, bodies, syntax);
  for (const Array &result : results)
    s.add(result);
  // A normalization reads the input again.
  if (s.random.oneIn(2))
    s.add(s.p.op(all + "," + kept + "->" + all, {x, results.back()},
                 s.destination(x.type, x.extents),
                 [&](In in) { return in[0] - convert(in[1], x.type); }));
}

static void softmaxOfRow(Type type, ArrayRef<Number *> row) {
  double peak = -HUGE_VAL, slack = 0, sum = 0;
  for (const Number *x : row) {
    peak = std::max(peak, x->real);
    slack = std::max(slack, x->slack + x->fusedSlack);
  }
  for (const Number *x : row)
    sum += std::exp(x->real - peak);
  Type wide = type.widened();
  for (Number *x : row) {
    // The subtraction's rounding error becomes a relative one in the power.
    double roundings =
        std::min(1000.0, peak - x->real) + static_cast<double>(row.size()) + 16;
    double share = std::exp(x->real - peak) / sum;
    double error = std::expm1((2 * slack) + (roundings * wide.epsilon()));
    *x = slack > 1 ? kUnknown
         : std::isnan(share)
             ? Number{0, share}
             : rounded(type, share, (share * error) + wide.smallestNormal());
  }
}

static Array namedSoftmax(Sketch &s, const Array &x, size_t dim) {
  Array result = x.copy();
  jit::Shape rows = x.layout.sizes;
  rows[dim] = 1;
  jit::forEachIndex(rows, [&](jit::Index first) {
    std::vector<Number *> row;
    for (jit::Shape at = first.vec(); at[dim] < x.extents[dim].size; ++at[dim])
      row.push_back(&result.at(at));
    softmaxOfRow(x.type, row);
  });
  return s.define(result,
                  formatv("linalg.softmax dimension({0}) ins({1}) outs({2}) "
                          "-> {3}",
                          dim, operandList(x),
                          operandList(s.destination(x.type, x.extents)),
                          x.typeText()));
}

static void normalize(Sketch &s, const Array &x) {
  if (x.type.isInteger() || x.rank() == 0)
    return;
  if (x.type != jit::kF32 || !s.random.oneIn(3))
    s.add(namedSoftmax(
        s, x, s.random.between(0, static_cast<int64_t>(x.rank()) - 1)));
  else if (x.extents.back().isDynamic() || s.random.oneIn(2))
    s.add(softmax(s.p, x));
  else
    s.add(layerNorm(s.p, x));
}

namespace {
/// The indices of an op's operands. A capital letter is an axis of the result,
/// along which the window moves, and the small one is that of the window.
struct Form {
  std::string name, input, other, result;
};
} // namespace

static Form drawWindowForm(Sketch &s, size_t rank) {
  static const Form kNamed[] = {
      {"conv_1d", "W", "w", "W"},
      {"conv_2d", "HW", "hw", "HW"},
      {"conv_1d_nwc_wcf", "nWc", "wcf", "nWf"},
      {"conv_1d_ncw_fcw", "ncW", "fcw", "nfW"},
      {"depthwise_conv_1d_nwc_wc", "nWc", "wc", "nWc"},
      {"pooling_nwc_sum", "nWc", "w", "nWc"},
      {"pooling_nwc_min", "nWc", "w", "nWc"},
      {"pooling_ncw_max", "ncW", "w", "ncW"},
      {"conv_2d_nhwc_hwcf", "nHWc", "hwcf", "nHWf"},
      {"conv_2d_nhwc_fhwc", "nHWc", "fhwc", "nHWf"},
      {"conv_2d_nchw_fchw", "ncHW", "fchw", "nfHW"},
      {"depthwise_conv_2d_nhwc_hwc", "nHWc", "hwc", "nHWc"},
      {"depthwise_conv_2d_nhwc_hwcm", "nHWc", "hwcf", "nHWcf"},
      {"depthwise_conv_2d_nchw_chw", "ncHW", "chw", "ncHW"},
      {"pooling_nhwc_sum", "nHWc", "hw", "nHWc"},
      {"pooling_nhwc_max", "nHWc", "hw", "nHWc"},
      {"pooling_nhwc_min", "nHWc", "hw", "nHWc"},
      {"pooling_nchw_sum", "ncHW", "hw", "ncHW"},
      {"pooling_nchw_max", "ncHW", "hw", "ncHW"},
      {"conv_2d_ngchw_gfchw", "ngcHW", "gfchw", "ngfHW"},
      {"conv_3d_ndhwc_dhwcf", "nDHWc", "dhwcf", "nDHWf"},
      {"pooling_ndhwc_max", "nDHWc", "dhw", "nDHWc"}};
  std::vector<Form> forms;
  for (const Form &form : kNamed)
    if (form.input.size() == rank)
      forms.push_back(form);
  Form form = s.random.pick(forms);
  if (!s.random.oneIn(rank > 2 ? 4 : 2))
    return form;
  form.name = "generic";
  for (std::string *indices : {&form.input, &form.other, &form.result})
    if (s.random.oneIn(2))
      *indices = s.random.shuffled(*indices);
  return form;
}

static Combiner combinerOf(Sketch &s, const Form &form) {
  StringRef name = form.name;
  if (name == "generic")
    return s.random.oneIn(2) ? Combiner::Product : drawCombiner(s);
  return name.ends_with("_sum")   ? Combiner::Sum
         : name.ends_with("_max") ? Combiner::Max
         : name.ends_with("_min") ? Combiner::Min
                                  : Combiner::Product;
}

/// Adds the op of `form`, whose loops `all` have `extents`, unless it is large.
static std::optional<Array> addForm(Sketch &s, const Array &x, const Form &form,
                                    Combiner combiner, const std::string &all,
                                    const Extents &extents,
                                    const OpSyntax &syntax) {
  Extents otherExtents = extentsOf(form.other, all, extents);
  Extents resultExtents = extentsOf(form.result, all, extents);
  int64_t work = 1;
  for (const Extent &extent : extents)
    work *= extent.size;
  if (work > kMaxWork || !s.fits(otherExtents) || !s.fits(resultExtents))
    return std::nullopt;
  // A pool takes only the window's sizes from its second operand.
  Array other = combiner == Combiner::Product ? s.find(x.type, otherExtents)
                                              : s.p.empty(x.type, otherExtents);
  Array out = drawStart(s, combiner, drawSumType(s, x.type), resultExtents);
  if (syntax.name == "generic" && combiner == Combiner::Product &&
      s.random.oneIn(2))
    return s.add(s.p.op(form.other + "," + form.input + "->" + form.result,
                        {other, x}, out, combine(combiner, 2), syntax));
  return s.add(s.p.op(form.input + "," + form.other + "->" + form.result,
                      {x, other}, out, combine(combiner, 2), syntax));
}

static void window(Sketch &s, const Array &x) {
  if (x.rank() == 0)
    return;
  Form form = drawWindowForm(s, x.rank());
  bool hasSteps = form.name != "conv_1d" && form.name != "conv_2d";
  std::string all = "f", input;
  Extents extents = {is_contained(form.result, 'f') ? s.drawExtent() : 1};
  jit::Shape strides, dilations;
  for (auto [loop, extent] : zip_equal(form.input, x.extents)) {
    all += loop;
    if (isLower(loop)) {
      input += loop;
      extents.push_back(extent);
      continue;
    }
    if (extent.size == 0)
      return;
    int64_t stride = hasSteps ? s.random.pick({1, 1, 2, 3}) : 1;
    int64_t dilation = hasSteps ? s.random.pick({1, 1, 1, 2, 3}) : 1;
    int64_t widest = ((extent.size - 1) / dilation) + 1;
    int64_t taps =
        std::min(widest, s.random.pick<int64_t>({1, 2, 3, 3, 5, widest}));
    int64_t outputs =
        ((extent.size - 1 - ((taps - 1) * dilation)) / stride) + 1;
    // The input may be larger than the outputs need.
    if (s.random.oneIn(4))
      outputs = s.random.magnitude(outputs);
    all += toLower(loop);
    extents.push_back(
        extent.isDynamic() && !s.random.oneIn(4) ? s.opaque(outputs) : outputs);
    extents.push_back(s.random.oneIn(3) ? s.maybeOpaque(taps) : taps);
    input += formatv("[{0}{1}{2}{3}]", loop, stride, toLower(loop), dilation);
    strides.push_back(stride);
    dilations.push_back(dilation);
  }
  OpSyntax syntax = {form.name};
  if (hasSteps && form.name != "generic")
    syntax.attributes =
        formatv("strides = dense<{0}> : tensor<{2}xi64>, "
                "dilations = dense<{1}> : tensor<{2}xi64>",
                listText(strides), listText(dilations), strides.size());
  form.input = input;
  if (auto result =
          addForm(s, x, form, combinerOf(s, form), all, extents, syntax))
    maybeAddEpilogue(s, *result);
}

static Form drawProductForm(Sketch &s, size_t rank) {
  static const Form kNamed[] = {{"dot", "k", "k", ""},
                                {"vecmat", "k", "kn", "n"},
                                {"matvec", "mk", "k", "m"},
                                {"matmul", "mk", "kn", "mn"},
                                {"matmul", "mk", "kn", "mn"},
                                {"matmul", "mk", "kn", "mn"},
                                {"batch_matmul", "bmk", "bkn", "bmn"},
                                {"batch_matmul", "bmk", "bkn", "bmn"},
                                {"batch_reduce_matmul", "bmk", "bkn", "mn"},
                                {"generic", "bmk", "nk", "bmn"},
                                {"generic", "bcmk", "bcnk", "bcmn"}};
  std::vector<Form> forms;
  for (const Form &form : kNamed)
    if (form.input.size() == rank)
      forms.push_back(form);
  if (!forms.empty() && !s.random.oneIn(3))
    return s.random.pick(forms);
  Form form = {"generic", letters(rank), "", ""};
  for (char loop : form.input) {
    int64_t role = s.random.between(0, 4);
    if (role >= 2)
      form.other += loop;
    if (role <= 2)
      form.result += loop;
  }
  if (!s.random.oneIn(5))
    for (std::string *indices : {&form.other, &form.result})
      *indices += 'n';
  for (std::string *indices : {&form.other, &form.result})
    if (s.random.oneIn(3))
      *indices = s.random.shuffled(*indices);
  return form;
}

static std::optional<Array> addProductOf(Sketch &s, const Array &x) {
  Form form = drawProductForm(s, x.rank());
  Extents extents = x.extents;
  // A size of the input lets the product meet the input again.
  extents.push_back(!is_contained(form.result, 'n')     ? 1
                    : x.rank() > 0 && s.random.oneIn(2) ? s.random.pick(extents)
                                                        : s.drawExtent());
  return addForm(s, x, form, Combiner::Product, form.input + "n", extents,
                 {form.name});
}

static void product(Sketch &s, const Array &x) {
  if (std::optional<Array> result = addProductOf(s, x))
    maybeAddEpilogue(s, *result);
}

/// Two products with a softmax or an activation between them.
static void layers(Sketch &s, const Array &x) {
  std::optional<Array> scores = addProductOf(s, x);
  if (!scores || scores->rank() == 0)
    return;
  for (Sketch::Entry &entry : s.scope.pool)
    entry.isUsed |= entry.array.name == scores->name;
  Array between = x.type.isInteger() || s.random.oneIn(3)
                      ? s.apply(elementwiseSteps(), *scores)
                      : namedSoftmax(s, *scores, scores->rank() - 1);
  if (!addProductOf(s, between))
    s.add(between);
}

ArrayRef<Step> reductionSteps() {
  static constexpr Step kSteps[] = {
      {7, reduce}, {4, normalize}, {8, window}, {9, product}, {2, layers}};
  return kSteps;
}

} // namespace deeptile::test
