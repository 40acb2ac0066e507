//===- Finisher.cpp - Turns complete sums into results --------------------===//

#include "passes/nest/Finisher.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace deeptile {

static bool isProduct(const Contraction &match, OpOperand &operand) {
  return operand.get() == linalg::LinalgOp(match.op).getDpsInits()[0];
}

Finisher::Finisher(IndexBuilder &b, const Product &product)
    : b(b), product(product), epilogue(product.match.epilogue.op) {
  const Contraction &match = product.match;
  auto view = [&](OpOperand &operand) {
    return product.view(match.epilogue.address(operand), Operand::C);
  };
  if (epilogue) {
    for (OpOperand *input : epilogue.getDpsInputOperands())
      if (!epilogue.isScalar(input) && !isProduct(match, *input))
        inputs.push_back(view(*input));
    for (OpOperand &output : epilogue.getDpsInitsMutable())
      outputs.push_back(view(output));
    OperandRange results = epilogue.getDpsInits();
    resultPosition = llvm::find(results, match.result.value) - results.begin();
  }
  if (resultPosition == outputs.size())
    outputs.push_back(product.views[Operand::C][0]);
}

void Finisher::finishInPlace(const Box &box) const {
  build(box, {}, /*inPlace=*/true);
}

void Finisher::finishFromParts(const Box &box, ValueRange parts) const {
  build(box, parts, /*inPlace=*/false);
}

Value Finisher::combine(Value start, ValueRange parts) const {
  if (parts.empty())
    return start;
  Value sum = parts[0];
  for (Value part : parts.drop_front())
    sum = makeSum(b, sum, part);
  if (product.match.body.kind == Body::Boolean)
    return b.make<arith::OrIOp>(
        start, b.make<arith::CmpIOp>(arith::CmpIPredicate::ne, sum,
                                     b.zero(sum.getType())));
  if (!isZeroStart(start))
    sum = makeSum(b, sum, convert(b, start, sum.getType()));
  return convert(b, sum, start.getType());
}

SmallVector<Value> Finisher::runEpilogue(const Box &box, Value result,
                                         ValueRange elements) const {
  const Contraction &match = product.match;
  linalg::GenericOp op = epilogue;
  IRMapping mapping;
  auto element = elements.begin();
  for (OpOperand &operand : op->getOpOperands()) {
    bool viewed = op.isDpsInit(&operand) ||
                  (!op.isScalar(&operand) && !isProduct(match, operand));
    Value value = viewed ? *element++ : operand.get();
    mapping.map(op.getMatchingBlockArgument(&operand),
                isProduct(match, operand) ? result : value);
  }
  SmallVector<unsigned> dims = dimsOf(match.problem, Operand::C);
  auto ops = llvm::map_to_vector(op.getBlock()->without_terminator(),
                                 [](Operation &inner) { return &inner; });
  cloneBody(b, ops, mapping, [&](unsigned loop) {
    return product.evaluate(
        match.epilogue.loops.getResult(loop), [&](unsigned dim) {
          Value inBox =
              b.make<linalg::IndexOp>(llvm::find(dims, dim) - dims.begin());
          return b.value(
              b.add(b.mul(inBox, box.spacings[dim]), box.offsets[dim]));
        });
  });
  return llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

void Finisher::build(const Box &box, ValueRange parts, bool inPlace) const {
  SmallVector<unsigned> dims = dimsOf(product.match.problem, Operand::C);
  auto slice = [&](Value whole) -> Value {
    return b.make<memref::SubViewOp>(whole, pick(box.offsets, dims),
                                     pick(box.sizes, dims),
                                     pick(box.spacings, dims));
  };
  SmallVector<Value> ins = parts, outs = llvm::map_to_vector(outputs, slice);
  llvm::append_range(ins, llvm::map_range(inputs, slice));
  linalg::GenericOp op = makeGeneric(
      b, ins, outs,
      SmallVector(ins.size() + outs.size(),
                  b.getMultiDimIdentityMap(dims.size())),
      SmallVector(dims.size(), utils::IteratorType::parallel),
      [&](ValueRange elements) {
        Value result = elements[ins.size() + resultPosition];
        if (!inPlace)
          result = combine(product.fill ? product.fill : result,
                           elements.take_front(parts.size()));
        SmallVector<Value> values;
        if (epilogue)
          values = runEpilogue(box, result, elements.drop_front(parts.size()));
        values.resize(outs.size(), result);
        return values;
      });
  setPossibleSizes(op, pick(box.possibleSizes, dims));
}

} // namespace deeptile
