//===- LoopSpace.cpp - A contraction's loops, in their simplest form ------===//

#include "analysis/readers/LoopSpace.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace deeptile {

SmallVector<int64_t> stridesOf(ShapedType type) {
  auto buffer = dyn_cast<MemRefType>(type);
  if (!buffer)
    buffer = MemRefType::get(type.getShape(), type.getElementType());
  return buffer.getStridesAndOffset().first;
}

static bool addTerms(AffineExpr expr, int64_t factor,
                     MutableArrayRef<int64_t> terms) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
    terms[dim.getPosition()] += factor;
    return true;
  }
  if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
    terms.back() += factor * constant.getValue();
    return true;
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add)
    return addTerms(binary.getLHS(), factor, terms) &&
           addTerms(binary.getRHS(), factor, terms);
  auto scale = expr.getKind() == AffineExprKind::Mul
                   ? dyn_cast<AffineConstantExpr>(binary.getRHS())
                   : nullptr;
  return scale && addTerms(binary.getLHS(), factor * scale.getValue(), terms);
}

SmallVector<int64_t> linearTerms(AffineExpr expr, unsigned rank) {
  SmallVector<int64_t> terms(rank + 1);
  if (!addTerms(expr, 1, terms))
    terms.clear();
  return terms;
}

AffineExpr LoopSpace::rebase(AffineExpr expr) const {
  return expr.replace(replacements);
}

bool LoopSpace::isLinear(AffineMap map) const {
  return llvm::none_of(map.getResults(), [&](AffineExpr expr) {
    return linearTerms(rebase(expr), rank()).empty();
  });
}

void LoopSpace::splitDividedLoops(linalg::LinalgOp op) {
  llvm::SmallDenseSet<unsigned> split;
  for (AffineMap map : op.getIndexingMapsArray())
    for (AffineExpr result : map.getResults())
      result.walk([&](AffineExpr expr) {
        if (expr.getKind() != AffineExprKind::FloorDiv &&
            expr.getKind() != AffineExprKind::Mod)
          return;
        auto binary = cast<AffineBinaryOpExpr>(expr);
        auto loop = dyn_cast<AffineDimExpr>(binary.getLHS());
        auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
        if (!loop || !divisor || divisor.getValue() < 1)
          return;
        int64_t size = divisor.getValue();
        unsigned position = loop.getPosition();
        if (dims[position].scale % size != 0 || !split.insert(position).second)
          return;
        AffineExpr low = getAffineDimExpr(rank(), context);
        replacements[loop] = loop * size + low;
        replacements[loop.floorDiv(size)] = loop;
        replacements[loop % size] = low;
        dims[position].scale /= size;
        dims.push_back({Axis::K, size, {}});
      });
}

llvm::Expected<LoopSpace> LoopSpace::read(linalg::LinalgOp op,
                                          const Body &body) {
  LoopSpace space;
  space.context = op.getContext();
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges())) {
    AffineExpr expr = getAffineDimExpr(loop, space.context);
    space.replacements[expr] = expr;
    space.dims.push_back({Axis::K, extent, {}});
    if (ShapedType::isDynamic(extent))
      space.dims.back() = {Axis::K, 1, {static_cast<unsigned>(loop)}};
  }
  space.splitDividedLoops(op);

  // Everything that picks an element of each operand.
  PerOperand<SmallVector<AffineExpr>> indices;
  AffineMap resultMap = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  llvm::append_range(indices[Operand::C], resultMap.getResults());
  for (Operand factor : kFactors) {
    for (OpOperand *input : body.factor(factor).inputs)
      llvm::append_range(indices[factor],
                         op.getMatchingIndexingMap(input).getResults());
    for (Operation *inner : body.factor(factor).ops)
      if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
        indices[factor].push_back(
            getAffineDimExpr(index.getDim(), space.context));
        space.markIndexed(indices[factor].back());
      }
  }
  if (!resultMap.isProjectedPermutation(/*allowZeroInResults=*/true))
    return decline("its result's indexing map is not a projected permutation");
  if (!llvm::all_of(op.getIndexingMapsArray(),
                    [&](AffineMap map) { return space.isLinear(map); }))
    return decline("an indexing map is not linear");

  for (auto [position, dim] : llvm::enumerate(space.dims)) {
    auto uses = [&, d = position](Operand operand) {
      return llvm::any_of(indices[operand], [&](AffineExpr expr) {
        return space.rebase(expr).isFunctionOfDim(d);
      });
    };
    dim.axis = !uses(Operand::C)   ? Axis::K
               : !uses(Operand::B) ? Axis::M
               : !uses(Operand::A) ? Axis::N
                                   : Axis::Batch;
  }
  for (Operand factor : kFactors)
    for (AffineExpr expr : indices[factor]) {
      std::array<bool, 2> used = {};
      for (auto [position, dim] : llvm::enumerate(space.dims))
        used[dim.axis == Axis::K] |=
            space.rebase(expr).isFunctionOfDim(position);
      if (used[0] && used[1])
        return decline("it slides a window over an operand");
    }
  return space;
}

void LoopSpace::markIndexed(AffineExpr loop) {
  for (auto [position, dim] : llvm::enumerate(dims))
    dim.indexed |= rebase(loop).isFunctionOfDim(position);
}

void LoopSpace::addDimension(Axis axis, int64_t extent) {
  dims.push_back({axis, extent, {}, /*indexed=*/true});
}

SmallVector<int64_t> LoopSpace::addressing(const Addressed &operand,
                                           ArrayRef<int64_t> strides) const {
  SmallVector<int64_t> result(rank() + 1);
  for (auto [expr, stride] : llvm::zip(operand.map.getResults(), strides))
    for (auto [total, term] :
         llvm::zip(result, linearTerms(rebase(expr), rank()))) {
      if (term == 0 || ShapedType::isDynamic(total))
        continue;
      total = ShapedType::isDynamic(stride)
                  ? stride
                  : llvm::checkedMulAdd(term, stride, total)
                        .value_or(ShapedType::kDynamic);
    }
  return result;
}

void LoopSpace::erase(unsigned dim) {
  SmallVector<AffineExpr> shifted;
  for (unsigned d = 0; d < rank(); ++d)
    shifted.push_back(d == dim ? getAffineConstantExpr(0, context)
                               : getAffineDimExpr(d - (d > dim), context));
  for (auto &entry : replacements)
    entry.second = entry.second.replaceDims(shifted);
  dims.erase(dims.begin() + dim);
}

bool LoopSpace::mergeOnePair(ArrayRef<Addressed> operands) {
  auto strides = llvm::map_to_vector(operands, [&](const Addressed &operand) {
    return addressing(operand,
                      stridesOf(cast<ShapedType>(operand.value.getType())));
  });
  for (unsigned outer = 0; outer < rank(); ++outer)
    for (unsigned inner = 0; inner < rank(); ++inner) {
      Dimension &from = dims[outer], &into = dims[inner];
      auto continues = [&](ArrayRef<int64_t> s) {
        return ShapedType::isStatic(s[inner]) &&
               (into.dynamicLoops.empty() || s[inner] == 0) &&
               llvm::checkedMul(s[inner], into.scale) == s[outer];
      };
      if (outer == inner || from.axis != into.axis || from.indexed ||
          into.indexed || !llvm::all_of(strides, continues))
        continue;
      into.scale *= from.scale;
      into.dynamicLoops.append(from.dynamicLoops);
      erase(outer);
      return true;
    }
  return false;
}

void LoopSpace::simplify(ArrayRef<Addressed> operands) {
  for (unsigned d = rank(); d-- > 0;)
    if (dims[d].scale == 1 && dims[d].dynamicLoops.empty())
      erase(d);
  while (mergeOnePair(operands)) {
  }
  for (Axis axis : kTileAxes)
    if (llvm::none_of(dims, [&](auto &dim) { return dim.axis == axis; }))
      addDimension(axis, 1);
}

} // namespace deeptile
