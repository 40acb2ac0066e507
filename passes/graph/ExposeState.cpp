//===- ExposeState.cpp - All state is read and written as memrefs ---------===//
//
// A program can keep state in ml_program's globals, and in the tensors that
// stand for its arguments' memory. Both become memrefs that are read with
// to_tensor and written with materialize_in_destination, whose order Storage.h
// keeps. Upstream lets a load of a global see a later store, and drops a store
// to a tensor whose result has no use.
//
// A global that never changes becomes a constant, so that it can be packed at
// compile time.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Storage.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

using namespace mlir;
using bufferization::ToBufferOp;
using bufferization::ToTensorOp;
using StoreOp = bufferization::MaterializeInDestinationOp;

namespace deeptile {

#define GEN_PASS_DEF_EXPOSESTATEPASS
#include "passes/Passes.h.inc"

/// A scalar is kept in a memref of rank 0.
static MemRefType storageOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return MemRefType::get(tensor ? tensor.getShape() : ArrayRef<int64_t>(),
                         getElementTypeOrSelf(type));
}

static FailureOr<memref::GlobalOp> lowerGlobal(ml_program::GlobalOp global) {
  OpBuilder builder(global);
  Type type = global.getType();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!(tensor ? tensor.hasStaticShape() : !isa<ShapedType>(type)) ||
      !getElementTypeOrSelf(type).isIntOrIndexOrFloat())
    return global.emitOpError("must be a number, or a tensor of numbers with "
                              "static sizes");
  auto value = dyn_cast<TypedAttr>(
      global.getValue().value_or(builder.getZeroAttr(type)));
  if (!value || value.getType() != type ||
      !isa<ElementsAttr, IntegerAttr, FloatAttr>(value))
    return global.emitOpError("needs an initial value of its own type");
  if (!tensor)
    value = DenseElementsAttr::get(RankedTensorType::get({}, type), value);
  return memref::GlobalOp::create(
      builder, global.getLoc(), global.getSymName(),
      global.getSymVisibilityAttr(), storageOf(type), value,
      /*constant=*/!global.getIsMutable(), /*alignment=*/nullptr);
}

static Value load(ImplicitLocOpBuilder &builder, memref::GlobalOp global,
                  bool isTensor) {
  auto value = cast<TypedAttr>(global.getInitialValueAttr());
  if (isTensor && global.getConstant())
    return arith::ConstantOp::create(builder, value);
  Value buffer =
      memref::GetGlobalOp::create(builder, global.getType(), global.getName());
  if (!isTensor)
    return memref::LoadOp::create(builder, buffer);
  return ToTensorOp::create(builder, value.getType(), buffer,
                            /*restrict=*/true);
}

static void store(ImplicitLocOpBuilder &builder, memref::GlobalOp global,
                  Value value) {
  Value buffer =
      memref::GetGlobalOp::create(builder, global.getType(), global.getName());
  if (!isa<TensorType>(value.getType()))
    memref::StoreOp::create(builder, value, buffer);
  else
    StoreOp::create(builder, Type(), value, buffer, /*restrict=*/false,
                    /*writable=*/true);
}

static LogicalResult lowerGlobals(ModuleOp module) {
  DenseMap<Attribute, memref::GlobalOp> globals;
  for (auto global :
       llvm::make_early_inc_range(module.getOps<ml_program::GlobalOp>())) {
    std::optional<memref::GlobalOp> lowered = lowerGlobal(global);
    if (!lowered)
      return failure();
    globals[FlatSymbolRefAttr::get(global.getSymNameAttr())] = *lowered;
    global.erase();
  }
  module.walk([&](Operation *op) {
    if (!isa<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp,
             ml_program::GlobalStoreOp>(op))
      return;
    memref::GlobalOp global = globals.lookup(op->getAttr("global"));
    if (!global)
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (op->getNumResults() == 0)
      store(builder, global, op->getOperand(0));
    else
      op->getResult(0).replaceAllUsesWith(
          load(builder, global, isa<TensorType>(op->getResult(0).getType())));
    op->erase();
  });
  return success();
}

/// The tensor that `destination` is a part or a later state of.
static Value findOwner(Value destination) {
  while (Operation *op = destination.getDefiningOp()) {
    if (auto store = dyn_cast<StoreOp>(op))
      destination = store.getDest();
    else if (isa<tensor::ExtractSliceOp, tensor::CastOp>(op) || isReshape(op))
      destination = op->getOperand(0);
    else
      break;
  }
  return destination;
}

/// The memref of `tensor`, whose owner is a to_tensor.
static Value viewMemory(ImplicitLocOpBuilder &builder, Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto store = dyn_cast<StoreOp>(op))
    return viewMemory(builder, store.getDest());
  if (isa<ToTensorOp>(op))
    return op->getOperand(0);
  Value whole = viewMemory(builder, op->getOperand(0));
  auto type = cast<MemRefType>(whole.getType());
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return memref::ExpandShapeOp::create(builder, shape, whole,
                                         expand.getReassociationIndices(),
                                         expand.getMixedOutputShape());
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return memref::CollapseShapeOp::create(builder, whole,
                                           collapse.getReassociationIndices());
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  if (!slice)
    return memref::CastOp::create(
        builder, MemRefType(MemRefType::Builder(type).setShape(shape)), whole);
  return memref::SubViewOp::create(
      builder,
      memref::SubViewOp::inferRankReducedResultType(
          shape, type, slice.getMixedOffsets(), slice.getMixedSizes(),
          slice.getMixedStrides()),
      whole, slice.getMixedOffsets(), slice.getMixedSizes(),
      slice.getMixedStrides());
}

/// Sends all uses of a writable tensor argument through its memref.
static void borrowArgument(BlockArgument argument, func::FuncOp function) {
  std::optional<bufferization::BufferLikeType> type =
      bufferization::getBufferType(argument, bufferizationOptions(), {});
  if (!isWritable(function, argument.getArgNumber()) || !type)
    return;
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(), &function.front());
  auto buffer = ToBufferOp::create(builder, *type, argument);
  // This says nothing, but keeps the ops on its two sides from cancelling.
  Value memory = memref::AssumeAlignmentOp::create(builder, buffer, 1);
  argument.replaceAllUsesExcept(
      ToTensorOp::create(builder, argument.getType(), memory,
                         /*restrict=*/true, /*writable=*/true),
      buffer);
}

/// Makes each store to the tensor of an argument or of a memref write that
/// memory.
static void exposeStores(func::FuncOp function) {
  SmallVector<StoreOp> stores;
  function.walk([&](StoreOp op) {
    if (isa<RankedTensorType>(op.getDest().getType()))
      stores.push_back(op);
  });
  // Last first, while a later store can still find its way through an earlier.
  for (StoreOp op : llvm::reverse(stores)) {
    if (auto argument = dyn_cast<BlockArgument>(findOwner(op.getDest()));
        argument && argument.getOwner() == &function.front())
      borrowArgument(argument, function);
    auto owner = findOwner(op.getDest()).getDefiningOp<ToTensorOp>();
    if (!owner || !owner.getWritable())
      continue;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value memory = viewMemory(builder, op.getDest());
    StoreOp::create(builder, Type(), op.getSource(), memory, /*restrict=*/true,
                    /*writable=*/true);
    op.getResult().replaceAllUsesWith(op.getSource());
    op.erase();
  }
}

/// Bufferization refuses a tensor that may share its memref with another, so
/// each of those gets a copy.
static void restrictTensor(ToTensorOp op) {
  if (op.getRestrict() || !isa<RankedTensorType>(op.getType()))
    return;
  op.setRestrict(true);
  op.setWritable(false);
  copyForUsers(op, /*withContents=*/true);
}

namespace {

struct ExposeStatePass : impl::ExposeStatePassBase<ExposeStatePass> {
  void runOnOperation() override {
    if (failed(lowerGlobals(getOperation())))
      return signalPassFailure();
    llvm::for_each(getOperation().getOps<func::FuncOp>(), exposeStores);
    getOperation().walk(restrictTensor);
  }
};

} // namespace
} // namespace deeptile
