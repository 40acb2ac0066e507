//===- ProblemReader.cpp - The model's view of a contraction --------------===//

#include "analysis/readers/ProblemReader.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace deeptile {

/// Stands for a dynamic extent in a stride: large, and not a power of two.
static constexpr int64_t kUnknownExtent = 1000;

/// The strides of `operand`, with plausible numbers for the dynamic ones.
static SmallVector<int64_t> estimateStrides(const LoopSpace &space,
                                            const Addressed &operand) {
  auto type = cast<ShapedType>(operand.value.getType());
  SmallVector<int64_t> strides = stridesOf(type);
  double next = 2;
  for (auto [stride, size] :
       llvm::reverse(llvm::zip(strides, type.getShape()))) {
    if (ShapedType::isDynamic(stride))
      stride = static_cast<int64_t>(std::clamp<double>(next, 2, kMaxExtent));
    next = static_cast<double>(stride) *
           static_cast<double>(ShapedType::isDynamic(size) ? kUnknownExtent
                                                           : size);
  }
  return llvm::map_to_vector(
      space.addressing(operand, strides), [](int64_t stride) {
        return std::clamp(stride, -kMaxExtent, kMaxExtent);
      });
}

static int64_t elementBytes(Value operand) {
  return ceilDiv(bitsOf(getElementTypeOrSelf(operand)), 8);
}

static Factor readFactor(const Contraction &match, Operand side,
                         MutableArrayRef<Dim> dims,
                         SmallVectorImpl<Value> *smallScalars) {
  const Expression &expression = match.body.factor(side);
  Factor factor;
  factor.value = narrowestElement(expression.root, smallScalars);
  if (isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(
          stripFloatExtensions(expression.root).getDefiningOp()))
    factor.denormals = Denormals::Absent;
  // The input with the most dimensions is the one whose layout matters.
  int64_t mostDims = -1;
  for (OpOperand *input : expression.inputs) {
    if (!isa<ShapedType>(input->get().getType()))
      continue;
    SmallVector<int64_t> strides =
        estimateStrides(match.space, match.address(input));
    int64_t count = llvm::count_if(ArrayRef(strides).drop_back(),
                                   [](int64_t stride) { return stride != 0; });
    if (count <= mostDims)
      continue;
    mostDims = count;
    factor.storedBytes = elementBytes(input->get());
    // Only the dynamic strides count in this addressing.
    SmallVector<int64_t> unknown = match.space.addressing(
        match.address(input),
        llvm::map_to_vector(stridesOf(cast<ShapedType>(input->get().getType())),
                            [](int64_t stride) -> int64_t {
                              return ShapedType::isDynamic(stride) ? 1 : 0;
                            }));
    for (auto [dim, stride, parts] : llvm::zip(dims, strides, unknown)) {
      dim.strides[side] = stride;
      dim.dynamicStrides[side] = parts != 0;
    }
  }
  for (Operation *op : expression.ops) {
    factor.mayTrap |= !isSpeculatable(op);
    factor.operations += isa<CastOpInterface>(op) ? 0 : countOperations(op);
  }
  if (match.body.subtracts && side == Operand::A) {
    ++factor.operations;
    if (factor.value.isInteger())
      factor.value = {Element::Signed, 2 * factor.value.bits};
    else if (factor.value.kind == Element::BFloat)
      factor.value = {Element::Float, 32};
  }
  return factor;
}

/// The type to sum `result` in. A wider integer sum agrees in the low bits.
static Element sumElement(const Contraction &match, Type result) {
  if (auto complex = dyn_cast<ComplexType>(result))
    result = complex.getElementType();
  // An `or` becomes a count, which must not wrap to 0.
  bool longCount = match.body.kind == Body::Boolean &&
                   llvm::any_of(match.space.dims, [](const auto &dim) {
                     return dim.axis == Axis::K && !dim.dynamicLoops.empty();
                   });
  return {isa<FloatType>(result) ? Element::Float : Element::Signed,
          bitsOf(result) > 32 || longCount ? 64 : 32};
}

Problem readProblem(const Contraction &match,
                    SmallVectorImpl<Value> *smallScalars) {
  Problem problem;
  SmallVector<int64_t> strides = estimateStrides(match.space, match.result);
  for (auto [dim, stride] : llvm::zip(match.space.dims, strides)) {
    bool dynamic = !dim.dynamicLoops.empty();
    problem.dims.push_back({dim.axis,
                            dynamic ? kUnknownExtent : dim.scale,
                            dynamic,
                            {{0, 0, stride}}});
  }
  problem.a = readFactor(match, Operand::A, problem.dims, smallScalars);
  problem.b = readFactor(match, Operand::B, problem.dims, smallScalars);

  Type result = match.body.a.root.getType();
  problem.sum = sumElement(match, result);
  if (match.body.kind == Body::Boolean && problem.extent(Axis::K) > INT32_MAX)
    problem.sum.bits = 64;
  for (Factor *factor : {&problem.a, &problem.b})
    factor->value.bits = std::min(factor->value.bits, problem.sum.bits);
  problem.resultBytes = elementBytes(match.result.value);
  problem.filled = static_cast<bool>(match.fill);
  const Epilogue &epilogue = match.epilogue;
  problem.sumsInPlace = result == typeOf(problem.sum, result.getContext()) &&
                        (!epilogue.consumesProduct || epilogue.spareResult);
  if (epilogue)
    for (Operation &op : *linalg::GenericOp(epilogue.op).getBlock())
      problem.epilogueOperations += std::max<int64_t>(countOperations(&op), 1);

  if (match.body.kind == Body::Complex) {
    // Each real factor is a choice between the parts of a complex element.
    problem.sumsInPlace = true;
    problem.resultBytes /= 2;
    for (Factor *factor : {&problem.a, &problem.b}) {
      factor->storedBytes = ceilDiv(factor->storedBytes, 2);
      factor->operations += 4;
    }
    for (Dim &dim : problem.dims)
      for (int64_t &stride : dim.strides)
        stride *= 2;
    problem.dims.back().strides[Operand::C] = 1;
  }
  return problem;
}

} // namespace deeptile
