//===- Results.cpp - Results in the caller's memory -----------------------===//

#include "tools/jit/Results.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace deeptile::jit {

/// Stops the program unless the caller's `destination` has the sizes of
/// `result`.
static void assertSameSizes(ImplicitLocOpBuilder &builder, Value result,
                            Value destination) {
  auto type = cast<ShapedType>(result.getType());
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    if (type.isDynamicDim(dim))
      cf::AssertOp::create(
          builder,
          arith::CmpIOp::create(
              builder, arith::CmpIPredicate::eq,
              linalg::createOrFoldDimOp(builder, builder.getLoc(), result, dim),
              memref::DimOp::create(builder, destination, dim)),
          "the size given for an output is not the size of the result");
}

static void storeResult(ImplicitLocOpBuilder &builder, Value result,
                        Value destination) {
  if (!isa<ShapedType>(result.getType())) {
    memref::StoreOp::create(builder, result, destination);
    return;
  }
  assertSameSizes(builder, result, destination);
  if (isa<MemRefType>(result.getType()))
    memref::CopyOp::create(builder, result, destination);
  else
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), result, destination, /*restrict=*/true,
        /*writable=*/true);
}

/// Lets `destination` take the place of `result`, if that is a buffer which the
/// function makes once and always returns.
static bool allocateIn(Value destination, Value result, func::FuncOp function) {
  auto allocation = result.getDefiningOp<memref::AllocOp>();
  if (!allocation || result.getType() != destination.getType() ||
      !function.getBody().hasOneBlock())
    return false;
  ImplicitLocOpBuilder builder(allocation.getLoc(), allocation);
  assertSameSizes(builder, result, destination);
  result.replaceAllUsesWith(destination);
  allocation.erase();
  return true;
}

/// Whether `result` may be a buffer that the program itself allocated. What
/// has to do with tensors is freed by the pipeline.
static bool mayBeOwn(Value result, const BufferViewFlowAnalysis &views) {
  bool own = false;
  for (Value origin : views.resolveReverse(result)) {
    Operation *op = origin.getDefiningOp();
    if (llvm::any_of(origin.getUsers(),
                     llvm::IsaPred<bufferization::ToTensorOp>) ||
        (op &&
         (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
          llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))))
      return false;
    own |= isa_and_present<memref::AllocOp, func::CallOp>(op);
  }
  return own;
}

/// Frees each of `results` that is no argument, global or earlier result.
static void freeResults(ImplicitLocOpBuilder &builder, func::FuncOp function,
                        ValueRange results) {
  SmallVector<Value> others;
  auto note = [&](Value buffer) {
    return others.emplace_back(
        memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer));
  };
  for (Value argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()))
      note(argument);
  llvm::MapVector<StringRef, Type> globals;
  function->getParentOp()->walk(
      [&](memref::GetGlobalOp get) { globals[get.getName()] = get.getType(); });
  for (auto [name, type] : globals)
    note(memref::GetGlobalOp::create(builder, type, name));
  for (Value result : results) {
    Value address = note(result),
          isOwn = arith::ConstantIntOp::create(builder, 1, 1);
    for (Value other : ArrayRef(others).drop_back())
      isOwn = arith::AndIOp::create(
          builder, isOwn,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, address,
                                other));
    OpBuilder inside = scf::IfOp::create(builder, isOwn).getThenBodyBuilder();
    memref::DeallocOp::create(inside, builder.getLoc(), result)
        ->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
                  builder.getUnitAttr());
  }
}

void turnResultsIntoArguments(func::FuncOp function) {
  function.getContext()
      ->loadDialect<bufferization::BufferizationDialect, cf::ControlFlowDialect,
                    scf::SCFDialect>();
  unsigned count = function.getNumResults();
  for (Type type : function.getResultTypes()) {
    auto shaped = dyn_cast<ShapedType>(type);
    (void)function.insertArgument(
        function.getNumArguments(),
        MemRefType::get(shaped ? shaped.getShape() : ArrayRef<int64_t>(),
                        getElementTypeOrSelf(type)),
        {}, function.getLoc());
  }
  function.walk([&](func::ReturnOp terminator) {
    ImplicitLocOpBuilder builder(terminator.getLoc(), terminator);
    for (auto [result, destination] :
         llvm::zip_equal(terminator->getOpOperands(),
                         function.getArguments().take_back(count)))
      if (!allocateIn(destination, result.get(), function))
        storeResult(builder, result.get(), destination);
    const BufferViewFlowAnalysis views(function);
    auto own =
        llvm::filter_to_vector(terminator.getOperands(), [&](Value result) {
          return isa<MemRefType>(result.getType()) && mayBeOwn(result, views);
        });
    if (!own.empty())
      freeResults(builder, function, own);
    terminator.getOperandsMutable().clear();
  });
  (void)function.eraseResults(llvm::BitVector(count, true));
}

} // namespace deeptile::jit
