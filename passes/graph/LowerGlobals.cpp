//===- LowerGlobals.cpp - From ml_program's globals to memrefs ------------===//
//
// Upstream's bufferization of these ops lets a load see a later store. Here a
// global becomes a memref that is read with to_tensor and written with
// materialize_in_destination, whose order Storage.h keeps. A global that never
// changes becomes a constant, so that it can be packed at compile time.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_LOWERGLOBALSPASS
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
  return bufferization::ToTensorOp::create(builder, value.getType(), buffer,
                                           /*restrict=*/true);
}

static void store(ImplicitLocOpBuilder &builder, memref::GlobalOp global,
                  Value value) {
  Value buffer =
      memref::GetGlobalOp::create(builder, global.getType(), global.getName());
  if (!isa<TensorType>(value.getType()))
    memref::StoreOp::create(builder, value, buffer);
  else
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), value, buffer, /*restrict=*/false, /*writable=*/true);
}

namespace {

struct LowerGlobalsPass : impl::LowerGlobalsPassBase<LowerGlobalsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    DenseMap<Attribute, memref::GlobalOp> globals;
    for (auto global :
         llvm::make_early_inc_range(module.getOps<ml_program::GlobalOp>())) {
      std::optional<memref::GlobalOp> lowered = lowerGlobal(global);
      if (!lowered)
        return signalPassFailure();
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
  }
};

} // namespace
} // namespace deeptile
