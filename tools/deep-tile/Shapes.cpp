//===- Shapes.cpp - A function at the sizes that it is run on -------------===//

#include "tools/deep-tile/Shapes.h"

#include "analysis/readers/Contraction.h"
#include "tools/deep-tile/Arguments.h"
#include "tools/deep-tile/Failure.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using deeptile::jit::Shape;

namespace deeptile::tool {

/// The sizes of `value`, with kDynamic for those that can't be deduced.
static Shape deduceSizes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  Shape sizes = type && type.hasRank() ? type.getShape().vec() : Shape();
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (ShapedType::isDynamic(size))
      size = ValueBoundsConstraintSet::computeConstantBound(
                 presburger::BoundType::EQ, {value, static_cast<int64_t>(dim)})
                 .value_or(size);
  return sizes;
}

static Value createCast(OpBuilder &builder, Type type, Value value) {
  if (isa<TensorType>(type))
    return tensor::CastOp::create(builder, value.getLoc(), type, value);
  return memref::CastOp::create(builder, value.getLoc(), type, value);
}

/// Sends every use of `value` through a type with `sizes`, at which later
/// deductions stop.
static void recordSizes(Value value, const Shape &sizes) {
  auto type = cast<ShapedType>(value.getType());
  if (type.getShape() == ArrayRef(sizes))
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  Value exact = createCast(builder, type.clone(sizes), value);
  value.replaceAllUsesExcept(createCast(builder, type, exact),
                             exact.getDefiningOp());
}

static void bindArgument(BlockArgument argument, const jit::Buffer &buffer) {
  Type type = argument.getType();
  if (auto shaped = dyn_cast<ShapedType>(type)) {
    recordSizes(argument, buffer.sizes());
    argument.setType(shaped.clone(buffer.sizes()));
  } else if (type.isSignlessIntOrIndex()) {
    auto builder = OpBuilder::atBlockBegin(argument.getOwner());
    argument.replaceAllUsesWith(arith::ConstantOp::create(
        builder, argument.getLoc(),
        builder.getIntegerAttr(type, buffer.getInteger({}))));
  }
}

/// How often `op` runs in one call, if that is certain.
static std::optional<double> countRuns(Operation *op) {
  double runs = 1;
  for (; !isa<func::FuncOp>(op->getParentOp()); op = op->getParentOp()) {
    auto loop = dyn_cast<LoopLikeOpInterface>(op->getParentOp());
    if (!loop)
      return std::nullopt;
    auto lows = loop.getLoopLowerBounds();
    auto highs = loop.getLoopUpperBounds();
    auto steps = loop.getLoopSteps();
    if (!lows || !highs || !steps)
      return std::nullopt;
    for (auto [low, high, step] : llvm::zip_equal(*lows, *highs, *steps)) {
      std::optional<SmallVector<int64_t>> range =
          getConstantIntValues({low, high, step});
      if (!range)
        return std::nullopt;
      runs *= std::max(
          0.0, std::ceil(static_cast<double>((*range)[1] - (*range)[0]) /
                         static_cast<double>((*range)[2])));
    }
  }
  return op->getBlock()->isEntryBlock() ? std::optional(runs) : std::nullopt;
}

/// The extent of each loop of `op`. If the op is sure to run, it is an error
/// for two operands to disagree on one.
static FailureOr<Shape> deduceExtents(linalg::LinalgOp op, bool sureToRun) {
  Shape extents(op.getNumLoops(), ShapedType::kDynamic);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, size] : llvm::enumerate(deduceSizes(operand.get()))) {
      auto loop = dyn_cast<AffineDimExpr>(
          op.getMatchingIndexingMap(&operand).getResult(dim));
      if (!loop || ShapedType::isDynamic(size))
        continue;
      int64_t &extent = extents[loop.getPosition()];
      if (sureToRun && ShapedType::isStatic(extent) && extent != size)
        return op->emitError()
               << "the inputs' shapes disagree: dimension " << dim
               << " of operand " << operand.getOperandNumber() << " is " << size
               << ", where an earlier operand needs " << extent;
      extent = size;
    }
  return extents;
}

static LogicalResult visit(linalg::LinalgOp op,
                           std::optional<double> &operations) {
  std::optional<double> runs = countRuns(op);
  std::optional<Shape> extents = deduceExtents(op, runs > 0.0);
  if (!extents)
    return failure();
  for (Value result : op->getResults())
    recordSizes(result, deduceSizes(result));
  if (!operations || !isContraction(op))
    return success();
  if (!runs || ShapedType::isDynamicShape(*extents)) {
    operations.reset();
    return success();
  }
  // A complex multiply-add is four real ones.
  bool complex = isa<ComplexType>(getElementTypeOrSelf(op.getDpsInits()[0]));
  *operations += llvm::product_of(*extents, *runs * (complex ? 8 : 2));
  return success();
}

static void checkMemory(func::FuncOp function,
                        const jit::Signature &signature) {
  auto terminator = dyn_cast<func::ReturnOp>(function.front().getTerminator());
  if (!terminator)
    return;
  double bytes = 0;
  auto add = [&](ValueRange values, ArrayRef<jit::Parameter> parameters) {
    for (auto [value, parameter] : llvm::zip_equal(values, parameters))
      if (Shape sizes = deduceSizes(value); ShapedType::isStaticShape(sizes))
        bytes += llvm::product_of(sizes,
                                  static_cast<double>(parameter.type.bytes()));
  };
  add(function.getArguments(), signature.arguments);
  add(terminator.getOperands(), signature.results);
  requireMemory(bytes);
}

void keepOnly(jit::Module &module, StringRef entry) {
  for (func::FuncOp function : module.op().getOps<func::FuncOp>())
    if (function.getName() != entry)
      function.setPrivate();
  orFail(module.runPasses("symbol-dce"));
}

Specialized specialize(const jit::Module &module,
                       const jit::Signature &signature,
                       ArrayRef<jit::Buffer> arguments) {
  Specialized result{module.clone(), 0.0};
  keepOnly(result.module, signature.name);
  orFail(result.module.runPasses("inline{default-pipeline=}"));
  auto function = result.module.op().lookupSymbol<func::FuncOp>(signature.name);
  for (auto [argument, buffer] :
       llvm::zip_equal(function.getArguments(), arguments))
    bindArgument(argument, buffer);
  function.setType(function.getFunctionType().clone(
      function.front().getArgumentTypes(), function.getResultTypes()));

  orFail(jit::captureErrors(result.module.op(), [&] {
    return !function
                .walk([&](linalg::LinalgOp op) {
                  return WalkResult(visit(op, result.operations));
                })
                .wasInterrupted();
  }));
  checkMemory(function, signature);
  return result;
}

} // namespace deeptile::tool
