//===- Contraction.cpp - Recognizes a contraction -------------------------===//

#include "analysis/readers/Contraction.h"

#include "analysis/readers/ProblemReader.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace deeptile {

static llvm::Error checkOperands(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return decline("it mixes tensors and memrefs");
  for (Type type : op->getOperandTypes()) {
    Type element = getElementTypeOrSelf(type);
    auto tensor = dyn_cast<RankedTensorType>(type);
    auto buffer = dyn_cast<MemRefType>(type);
    if (tensor && tensor.getEncoding())
      return decline("an operand has an encoding");
    if (buffer && !buffer.isStrided())
      return decline("an operand's layout is not strided");
    if (isa<VectorType>(type) ||
        (!element.isIntOrIndexOrFloat() && !isa<ComplexType>(element)))
      return decline("an operand's elements are not numbers");
    double elements = 1;
    if (auto shaped = dyn_cast<ShapedType>(type))
      for (int64_t size : shaped.getShape())
        elements *= static_cast<double>(ShapedType::isDynamic(size) ? 1 : size);
    if (elements == 0)
      return decline("an extent is 0, so there is nothing to multiply");
    if (elements > kMaxExtent)
      return decline("an operand has more than 2^48 elements");
  }
  if (op.hasPureBufferSemantics() &&
      llvm::is_contained(op.getDpsInputs(), op.getDpsInits()[0]))
    return decline("it reads the buffer that it writes");
  return llvm::Error::success();
}

/// The part of matching that looks at `op` alone.
static llvm::Expected<Contraction> matchAlone(linalg::LinalgOp op) {
  llvm::Expected<Body> body = readBody(op);
  if (!body)
    return body.takeError();
  if (llvm::Error error = checkOperands(op))
    return error;
  llvm::Expected<LoopSpace> space = LoopSpace::read(op, *body);
  if (!space)
    return space.takeError();
  auto has = [&](Axis axis) {
    return llvm::any_of(space->dims,
                        [&](const auto &dim) { return dim.axis == axis; });
  };
  if (!has(Axis::K) && !(has(Axis::M) && has(Axis::N)))
    return decline("it is elementwise");
  Contraction match;
  match.op = op;
  match.body = std::move(*body);
  match.space = std::move(*space);
  return match;
}

bool isContraction(linalg::LinalgOp op) {
  return !llvm::errorToBool(matchAlone(op).takeError());
}

/// Whether a kernel would have to gather each element and use it once or
/// twice, while whole vectors of products lie side by side.
static bool runsAlongBatch(const Problem &problem) {
  constexpr int64_t kFewSums = 2, kVector = 8;
  return problem.sumsInPlace &&
         problem.extent(Axis::M) <= kFewSums / problem.extent(Axis::N) &&
         llvm::any_of(problem.dims, [](const Dim &dim) {
           return dim.axis == Axis::Batch && dim.extent >= kVector &&
                  llvm::all_of(dim.strides,
                               [](int64_t step) { return step == 1; });
         });
}

llvm::Expected<Contraction> matchContraction(linalg::LinalgOp op) {
  llvm::Expected<Contraction> match = matchAlone(op);
  if (!match)
    return match;
  bool complex = match->body.kind == Body::Complex;
  if (!complex) {
    match->fill = findFill(op);
    match->epilogue = findEpilogue(op, match->fill, match->space);
  }
  Epilogue &epilogue = match->epilogue;
  match->result = match->address(op.getDpsInitOperand(0));
  if (epilogue.consumesProduct)
    match->result = epilogue.address(*(epilogue.spareResult
                                           ? epilogue.spareResult
                                           : epilogue.op.getDpsInitOperand(0)));

  SmallVector<Addressed> operands;
  for (OpOperand &operand : op->getOpOperands())
    operands.push_back(match->address(&operand));
  if (epilogue) {
    for (OpOperand &operand : epilogue.op->getOpOperands())
      operands.push_back(epilogue.address(operand));
    for (auto index : epilogue.op.getBlock()->getOps<linalg::IndexOp>())
      match->space.markIndexed(epilogue.loops.getResult(index.getDim()));
  }
  llvm::erase_if(operands, [](const Addressed &operand) {
    return !isa<ShapedType>(operand.value.getType());
  });
  match->space.simplify(operands);
  if (complex) {
    match->space.addDimension(Axis::K, 2);
    match->space.addDimension(Axis::N, 2);
  }
  if (match->space.rank() > kMaxDims)
    return decline("it has more than " + llvm::Twine(kMaxDims) + " dimensions");
  match->problem = readProblem(*match, &match->smallScalars);
  match->wideProblem = match->smallScalars.empty()
                           ? match->problem
                           : readProblem(*match, nullptr);
  // The assumption is of use only if it narrows both factors.
  if (std::max(match->problem.a.value.bits, match->problem.b.value.bits) ==
      std::max(match->wideProblem.a.value.bits,
               match->wideProblem.b.value.bits)) {
    match->smallScalars.clear();
    match->problem = match->wideProblem;
  }
  if (runsAlongBatch(match->problem))
    return decline(
        "its tiny products are interleaved in memory, so it is "
        "faster with vectors along the batch, like an elementwise op");
  return match;
}

static bool anyAncestor(Operation *op, function_ref<bool(Operation *)> test) {
  while ((op = op->getParentOp()))
    if (test(op))
      return true;
  return false;
}

bool isInsideNest(Operation *op) {
  return anyAncestor(op, [](Operation *at) { return at->hasAttr(kNestAttr); });
}

bool runsInParallel(Operation *op) {
  // A loop that reduces keeps its order by staying serial.
  return isa<scf::ForallOp>(op) ||
         (isa<scf::ParallelOp>(op) && op->getNumResults() == 0) ||
         op->getName().getStringRef() == "omp.parallel";
}

bool isInsideParallelLoop(Operation *op) {
  return anyAncestor(op, runsInParallel);
}

} // namespace deeptile
