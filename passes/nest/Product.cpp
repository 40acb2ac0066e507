//===- Product.cpp - A contraction in the form that gets tiled ------------===//

#include "passes/nest/Product.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace deeptile {

SmallVector<unsigned> dimsOf(const Problem &problem, Operand operand) {
  SmallVector<unsigned> dims;
  for (auto [d, dim] : llvm::enumerate(problem.dims))
    if (indexes(dim.axis, operand))
      dims.push_back(d);
  return dims;
}

AffineMap mapOf(const Problem &problem, Operand operand, MLIRContext *context) {
  return AffineMap::getMultiDimMapWithTargets(
      problem.rank(), dimsOf(problem, operand), context);
}

linalg::GenericOp
makeGeneric(IndexBuilder &b, ValueRange inputs, ValueRange outputs,
            ArrayRef<AffineMap> maps, ArrayRef<utils::IteratorType> iterators,
            function_ref<SmallVector<Value>(ValueRange)> body) {
  return b.make<linalg::GenericOp>(
      inputs, outputs, maps, iterators,
      [&](OpBuilder &inner, Location, ValueRange elements) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inner.getInsertionBlock());
        b.make<linalg::YieldOp>(body(elements));
      });
}

void cloneBody(IndexBuilder &b, ArrayRef<Operation *> ops, IRMapping &mapping,
               function_ref<Value(unsigned)> indexOf) {
  for (Operation *op : ops)
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      mapping.map(index.getResult(), indexOf(index.getDim()));
    else
      b.clone(*op, mapping);
}

Value convert(IndexBuilder &b, Value value, Type type, bool isUnsigned) {
  Type from = getElementTypeOrSelf(value);
  if (from == type)
    return value;
  Type to = type;
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    to = vector.clone(type);
  if (from.isIndex() || type.isIndex())
    return b.make<arith::IndexCastOp>(to, value);
  bool widens = bitsOf(type) > bitsOf(from);
  if (isa<FloatType>(type))
    return widens ? Value(b.make<arith::ExtFOp>(to, value))
                  : b.make<arith::TruncFOp>(to, value);
  if (!widens)
    return b.make<arith::TruncIOp>(to, value);
  return isUnsigned ? Value(b.make<arith::ExtUIOp>(to, value))
                    : b.make<arith::ExtSIOp>(to, value);
}

Value beforeWidening(Value factor, Type type) {
  for (Value value = factor; value;) {
    if (value.getType() == type)
      return value;
    Operation *op = value.getDefiningOp();
    value = isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(op)
                ? op->getOperand(0)
                : nullptr;
  }
  return factor;
}

bool isZeroStart(Value start) {
  return matchPattern(start, m_PosZeroFloat()) || matchPattern(start, m_Zero());
}

Value makeSum(IndexBuilder &b, Value x, Value y) {
  return isa<FloatType>(getElementTypeOrSelf(x))
             ? Value(b.make<arith::AddFOp>(x, y))
             : b.make<arith::AddIOp>(x, y);
}

Value makeProduct(IndexBuilder &b, Value x, Value y) {
  return isa<FloatType>(getElementTypeOrSelf(x))
             ? Value(b.make<arith::MulFOp>(x, y))
             : b.make<arith::MulIOp>(x, y);
}

static Value constantLike(IndexBuilder &b, Value model, int64_t number) {
  return createScalarOrSplatConstant(b, b.loc, model.getType(), number);
}

// Doubling the bits drops the sign, and subtracting 1 then wraps a zero around
// to the largest number.
Value denormalKey(IndexBuilder &b, Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  Type bits = b.getI16Type();
  value = b.make<arith::BitcastOp>(vector ? vector.clone(bits) : bits, value);
  value = makeSum(b, value, value);
  return b.make<arith::SubIOp>(value, constantLike(b, value, 1));
}

Value isDenormalKey(IndexBuilder &b, Value key) {
  constexpr int64_t kSmallestNormal = 0x80;
  return b.make<arith::CmpIOp>(arith::CmpIPredicate::ult, key,
                               constantLike(b, key, 2 * kSmallestNormal - 1));
}

// No upstream op changes a memref's element type. Both types lower to the same
// LLVM struct, so reconcile-unrealized-casts removes this one.
Value punElements(IndexBuilder &b, Value base, Type element) {
  Type type = cast<MemRefType>(base.getType()).clone({}, element);
  return b.make<UnrealizedConversionCastOp>(type, base).getResult(0);
}

Product::Product(IndexBuilder &b, const Contraction &match,
                 const IRMapping &buffers)
    : match(match), b(b), buffers(buffers) {
  linalg::LinalgOp op = match.op;
  for (const LoopSpace::Dimension &dim : match.space.dims) {
    extents.push_back(b.index(dim.scale));
    for (unsigned loop : dim.dynamicLoops)
      extents.back() = b.mul(extents.back(), extentOf(loop));
  }
  for (Operand factor : kFactors)
    for (OpOperand *input : match.body.factor(factor).inputs)
      if (!op.isScalar(input))
        views[factor].push_back(view(match.address(input), factor));
  views[Operand::C] = {view(match.result, Operand::C)};

  if (auto constant = dyn_cast_if_present<Attribute>(match.fill.value))
    fill = b.make<arith::ConstantOp>(cast<TypedAttr>(constant));
  else
    fill = dyn_cast_if_present<Value>(match.fill.value);
}

Index Product::extentOf(unsigned loop) const {
  linalg::LinalgOp op = match.op;
  for (OpOperand &operand : op->getOpOperands())
    if (std::optional<unsigned> position =
            op.getMatchingIndexingMap(&operand).getResultPosition(
                b.getAffineDimExpr(loop)))
      return memref::getMixedSize(
          b, b.loc, buffers.lookupOrDefault(operand.get()), *position);
  llvm_unreachable("linalg's verifier finds each loop in some operand");
}

Value Product::view(const Addressed &operand, Operand role) const {
  auto source = b.make<memref::ExtractStridedMetadataOp>(
      buffers.lookupOrDefault(operand.value));
  // The stride of each dimension, then the offset.
  unsigned rank = match.space.rank();
  SmallVector<Index> terms(rank, b.index(0));
  terms.push_back(source.getConstifiedMixedOffset());
  for (auto [expr, stride] :
       llvm::zip(operand.map.getResults(), source.getConstifiedMixedStrides()))
    for (auto [term, factor] :
         llvm::zip(terms, linearTerms(match.space.rebase(expr), rank)))
      term = b.add(term, b.mul(stride, b.index(factor)));

  Value base = source.getBaseBuffer();
  if (role == Operand::C && match.body.kind == Body::Complex) {
    base = punElements(b, base, typeOf(match.problem.sum, b.getContext()));
    for (Index &term : terms)
      term = b.mul(term, b.index(2));
    terms[rank - 1] = b.index(1);
  }
  SmallVector<unsigned> dims = dimsOf(match.problem, role);
  return b.make<memref::ReinterpretCastOp>(
      base, terms.back(), pick(extents, dims), pick(terms, dims));
}

Value Product::evaluate(AffineExpr loop,
                        function_ref<Value(unsigned)> dimension) const {
  SmallVector<int64_t> terms =
      linearTerms(match.space.rebase(loop), match.space.rank());
  Index sum = b.index(terms.pop_back_val());
  for (auto [d, factor] : llvm::enumerate(terms))
    if (factor != 0)
      sum = b.add(sum, b.mul(dimension(d), b.index(factor)));
  return b.value(sum);
}

/// With p for the part of A and c for the part of C, a complex product is the
/// real one of (re a, im a)[p] and ((re b, im b), (-im b, re b))[p][c].
static Value selectPart(IndexBuilder &b, Value number, Operand factor,
                        unsigned rank) {
  auto isFirst = [&](unsigned dim) {
    return b.compare(arith::CmpIPredicate::eq,
                     b.make<linalg::IndexOp>(dim).getResult(), b.index(0));
  };
  Value re = b.make<complex::ReOp>(number), im = b.make<complex::ImOp>(number);
  Value p = isFirst(rank - 2);
  if (factor == Operand::A)
    return b.make<arith::SelectOp>(p, re, im);
  Value negated = b.make<arith::NegFOp>(im);
  Value real = b.make<arith::SelectOp>(p, re, negated);
  Value imaginary = b.make<arith::SelectOp>(p, im, re);
  return b.make<arith::SelectOp>(isFirst(rank - 1), real, imaginary);
}

Value Product::buildFactor(Operand factor, ValueRange elements) const {
  linalg::LinalgOp op = match.op;
  const Expression &expression = match.body.factor(factor);
  IRMapping mapping;
  auto element = elements.begin();
  for (OpOperand *input : expression.inputs)
    mapping.map(op.getMatchingBlockArgument(input),
                op.isScalar(input) ? input->get() : *element++);
  cloneBody(b, expression.ops, mapping, [&](unsigned loop) {
    return evaluate(b.getAffineDimExpr(loop), [&](unsigned dim) -> Value {
      return b.make<linalg::IndexOp>(dim);
    });
  });
  Value value = mapping.lookup(expression.root);
  if (match.body.kind == Body::Complex)
    value = selectPart(b, value, factor, match.space.rank());
  value = convert(b, value, typeOf(match.problem.sum, b.getContext()));
  if (!match.body.subtracts || factor != Operand::A)
    return value;
  return match.problem.sum.isInteger()
             ? Value(b.make<arith::SubIOp>(b.zero(value.getType()), value))
             : b.make<arith::NegFOp>(value);
}

linalg::GenericOp Product::build() const {
  SmallVector<Value> inputs = views[Operand::A];
  inputs.append(views[Operand::B]);
  SmallVector<AffineMap> maps;
  for (Operand operand : kOperands)
    maps.append(views[operand].size(),
                mapOf(match.problem, operand, b.getContext()));
  auto iterators = llvm::map_to_vector(match.problem.dims, [](const Dim &dim) {
    return dim.axis == Axis::K ? utils::IteratorType::reduction
                               : utils::IteratorType::parallel;
  });
  return makeGeneric(
      b, inputs, views[Operand::C], maps, iterators, [&](ValueRange elements) {
        Value x = buildFactor(Operand::A, elements);
        Value y = buildFactor(Operand::B,
                              elements.drop_front(views[Operand::A].size()));
        // Where C can't hold sums, tile ops write to scratch in its place.
        Value out = elements.back();
        out.setType(x.getType());
        return SmallVector<Value>{makeSum(b, out, makeProduct(b, x, y))};
      });
}

} // namespace deeptile
