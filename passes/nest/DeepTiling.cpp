//===- DeepTiling.cpp - Rewrites contractions into loop nests -------------===//

#include "passes/nest/DeepTiling.h"

#include "passes/nest/NestBuilder.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace deeptile {

static void report(const Decision &decision) {
  auto options = remark::RemarkOpts::name("contraction").category("deep-tile");
  Location loc = decision.op->getLoc();
  if (!decision.match)
    remark::missed(loc, options) << remark::reason("{0}", decision.reason);
  for (const PlannedVariant &variant : decision.variants)
    remark::passed(loc, options) << remark::add(
        "{0}plan {{{1}}",
        decision.variants.size() > 1 ? variant.describe() + ": " : "",
        variant.plan.spell());
}

/// Whether the product of the extents on `axes` is at most `limit`.
static Value isAtMost(IndexBuilder &b, const Product &product,
                      ArrayRef<Axis> axes, int64_t limit) {
  Index extent = b.index(1);
  for (auto [dim, size] :
       llvm::zip(product.match.problem.dims, product.extents))
    if (llvm::is_contained(axes, dim.axis))
      extent = b.mul(extent, size);
  return b.compare(arith::CmpIPredicate::ule, extent, b.index(limit));
}

/// Builds `body` for when `condition` holds, and leaves the builder in the
/// branch for when it does not.
static void branchOff(IndexBuilder &b, Value condition,
                      function_ref<void()> body) {
  auto branch = b.make<scf::IfOp>(condition, /*withElseRegion=*/true);
  b.setInsertionPoint(branch.thenYield());
  body();
  b.setInsertionPoint(branch.elseYield());
}

static Value isAnyLarge(IndexBuilder &b, ValueRange scalars) {
  Value large = b.zero(b.getI1Type());
  for (Value scalar : scalars) {
    Value cut = convert(b, scalar, b.getIntegerType(kSmallScalarBits));
    Value differs = b.make<arith::CmpIOp>(arith::CmpIPredicate::ne, scalar,
                                          convert(b, cut, scalar.getType()));
    large = b.make<arith::OrIOp>(large, differs);
  }
  return large;
}

static void buildVariants(IndexBuilder &b, const Product &product,
                          ArrayRef<PlannedVariant> variants,
                          ConstantPacker &constants, TiledNest &nest) {
  const Contraction &match = product.match;
  Finisher finisher(b, product);
  if (match.problem.isDynamic(Axis::K))
    branchOff(b, isAtMost(b, product, Axis::K, 0), [&] {
      size_t rank = product.extents.size();
      if (match.fill || match.epilogue)
        finisher.finishFromParts(
            {SmallVector(rank, b.index(0)), product.extents,
             SmallVector<PossibleSizes>(rank), SmallVector(rank, b.index(1))},
            {});
    });
  for (const PlannedVariant &variant : variants) {
    auto build = [&] {
      buildNest(b, product, finisher, variant, constants, nest);
    };
    if (variant.largeScalars)
      branchOff(b, isAnyLarge(b, match.smallScalars), build);
    else if (variant.axes.empty())
      build();
    else
      branchOff(b, isAtMost(b, product, variant.axes, variant.limit), build);
  }
}

static MemRefType bufferTypeOf(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return MemRefType::get(type.getShape(), type.getElementType());
}

/// Gives a contraction on tensors a buffer for its result, before the nest, and
/// returns the tensor that the buffer becomes after it.
static Value bufferizeResult(IndexBuilder &b, const Contraction &match,
                             IRMapping &buffers) {
  linalg::LinalgOp op = match.op;
  Value init = op.getDpsInits()[0];
  linalg::FillOp fill = match.fill.op;
  Value destination = fill ? fill.output() : init;
  Value buffer = b.make<memref::AllocOp>(
      tensor::getMixedSizes(b, b.loc, destination), getElementTypeOrSelf(init));
  if (!match.fill)
    b.make<bufferization::MaterializeInDestinationOp>(
        Type(), init, buffer, /*restrict=*/false, /*writable=*/true);
  buffers.map(op->getResult(0), buffer);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfter(op);
  // Not writable: a later nest's read of it may fold into one of the buffer,
  // which bufferization would not see when it lets an op in between overwrite
  // it.
  Value result = b.make<bufferization::ToTensorOp>(
      init.getType(), buffer, /*restrict=*/true, /*writable=*/false);
  // A loop that carries the tensor must get back the buffer that it gave.
  if (isa<BlockArgument>(destination) ||
      !(destination.getDefiningOp<tensor::EmptyOp>() ||
        destination.getDefiningOp()->hasTrait<OpTrait::ConstantLike>()))
    if (!isa<FunctionOpInterface>(op->getParentOp()))
      return b
          .make<bufferization::MaterializeInDestinationOp>(result, destination)
          .getResult();
  return result;
}

/// Erases `op`, then each buffer, view and empty tensor that only it needed.
static void eraseWithOperands(IndexBuilder &b, Operation *op) {
  llvm::SetVector<Operation *> producers;
  auto erase = [&](Operation *dead) {
    for (Value operand : dead->getOperands())
      if (Operation *producer = operand.getDefiningOp())
        producers.insert(producer);
    b.eraseOp(dead);
  };
  erase(op);
  while (!producers.empty()) {
    Operation *producer = producers.pop_back_val();
    if (isa<ViewLikeOpInterface, memref::GetGlobalOp, tensor::EmptyOp>(
            producer) &&
        producer->use_empty())
      erase(producer);
  }
}

/// Erases the buffer of a product that only its epilogue read.
static void eraseProductBuffer(IndexBuilder &b, Value buffer) {
  if (!llvm::all_of(buffer.getUsers(), llvm::IsaPred<memref::DeallocOp>))
    return;
  for (Operation *user : llvm::to_vector(buffer.getUsers()))
    b.eraseOp(user);
  b.eraseOp(buffer.getDefiningOp());
}

static void rewrite(Contraction match, ArrayRef<PlannedVariant> variants,
                    OpBuilder::Listener *listener, ConstantPacker &constants,
                    TiledNest &nest) {
  linalg::LinalgOp op = match.op;
  IndexBuilder b(op, listener);
  IRMapping buffers;
  Value result;
  if (op.hasPureTensorSemantics()) {
    result = bufferizeResult(b, match, buffers);
    match.result.value = op->getResult(0);
  } else if (match.epilogue) {
    b.setInsertionPoint(match.epilogue.op);
  }
  scf::ExecuteRegionOp region = beginRegion(b, kNestAttr);
  // Inside the nest, CSE can't merge these reads with earlier ones and so hide
  // them from bufferization's analysis.
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()) && !buffers.contains(operand))
      buffers.map(operand, llvm::is_contained(op.getDpsInputs(), operand)
                               ? b.make<bufferization::ToBufferOp>(
                                     bufferTypeOf(operand), operand,
                                     /*read_only=*/true)
                               : buffers.lookup(op->getResult(0)));
  buildVariants(b, Product(b, match, buffers), variants, constants, nest);
  eraseDeadOps(b, region.getRegion());

  Value product = op.getDpsInits()[0];
  if (result)
    b.replaceAllOpUsesWith(op, result);
  if (match.epilogue)
    eraseWithOperands(b, match.epilogue.op);
  eraseWithOperands(b, op);
  if (match.fill.op && match.fill.op->use_empty())
    eraseWithOperands(b, match.fill.op);
  if (match.epilogue.consumesProduct)
    eraseProductBuffer(b, product);
}

FailureOr<TiledNest> tileContractions(Operation *root,
                                      const TargetOptions &options,
                                      OpBuilder::Listener *listener) {
  FailureOr<std::vector<Decision>> decisions = decide(root, options);
  if (failed(decisions))
    return failure();
  if (isa<linalg::LinalgOp>(root) &&
      (decisions->empty() || !decisions->back().match))
    return emitError(root->getLoc())
           << "can't tile this op: "
           << (decisions->empty() ? "it is not an untiled contraction"
                                  : decisions->back().reason);
  llvm::for_each(*decisions, report);

  // A later op may hold an earlier one's result, so the later goes first and
  // no match is used after what it refers to has been replaced.
  ConstantPacker constants;
  TiledNest nest;
  for (Decision &decision : llvm::reverse(*decisions))
    if (decision.match)
      rewrite(std::move(*decision.match), decision.variants, listener,
              constants, nest);
  constants.eraseOriginals(root);
  return nest;
}

} // namespace deeptile
