//===- Deallocation.cpp - Who frees which buffer --------------------------===//

#include "passes/graph/Deallocation.h"

#include "passes/Passes.h"
#include "passes/graph/Graph.h"

#include "mlir/Dialect/Bufferization/IR/BufferDeallocationOpInterface.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"

using namespace mlir;
using bufferization::BufferizationDialect;

namespace deeptile {

/// Copies each of the results at `positions` that may share its memory with an
/// earlier one. Deallocation copies those that the function does not own.
static void separateResults(func::FuncOp function,
                            ArrayRef<unsigned> positions) {
  BufferOriginAnalysis origins(function);
  function.walk([&](func::ReturnOp op) {
    OpBuilder builder(op);
    SmallVector<Value> earlier;
    for (unsigned position : positions) {
      Value result = op.getOperand(position);
      auto type = dyn_cast<MemRefType>(result.getType());
      if (!type || llvm::all_of(earlier, [&](Value other) {
            return origins.isSameAllocation(other, result) == false;
          })) {
        earlier.push_back(result);
        continue;
      }
      Value copy = memref::AllocOp::create(
          builder, op.getLoc(),
          memref::getMixedSizes(builder, op.getLoc(), result),
          type.getElementType());
      memref::CopyOp::create(builder, op.getLoc(), result, copy);
      op.setOperand(position, builder.createOrFold<memref::CastOp>(op.getLoc(),
                                                                   type, copy));
    }
  });
}

static void markManual(Operation *op) {
  op->setAttr(BufferizationDialect::kManualDeallocation,
              UnitAttr::get(op->getContext()));
}

/// Leaves a program's buffers to the program, but for those that it turns into
/// tensors without ever freeing anything.
static void markOwnBuffers(func::FuncOp function) {
  bool frees = false;
  function.walk([&](memref::DeallocOp op) {
    // One that is marked already frees a result, for `deep-tile compile`.
    frees |= !op->hasAttr(BufferizationDialect::kManualDeallocation);
    markManual(op);
  });
  function.walk([&](memref::AllocOp op) {
    if (frees ||
        llvm::none_of(op->getUsers(), llvm::IsaPred<bufferization::ToTensorOp>))
      markManual(op);
  });
}

/// The last op in its block to use `alloc`; null if the buffer leaves the
/// block.
static Operation *findLastUser(memref::AllocOp alloc,
                               const BufferViewFlowAnalysis &views) {
  Operation *last = alloc;
  for (Value alias : views.resolve(alloc))
    for (Operation *user : alias.getUsers()) {
      // Nothing shows how long an address is used.
      if (isa<memref::ExtractAlignedPointerAsIndexOp>(user))
        user = alloc->getBlock()->getTerminator()->getPrevNode();
      user = alloc->getBlock()->findAncestorOpInBlock(*user);
      if (!user || user->hasTrait<OpTrait::IsTerminator>())
        return nullptr;
      if (last->isBeforeInBlock(user))
        last = user;
    }
  // A contraction's operands are read until its epilogue is done.
  for (Operation *next = last->getNextNode(); next;
       next = next->getNextNode()) {
    if (next->hasAttr(kEpilogueAttr))
      return next;
    if (!isMemoryEffectFree(next) && !isa<memref::AllocOp>(next))
      break;
  }
  return last;
}

/// Frees each new buffer that stays in its block, right after its last use.
/// Upstream's deallocation would free them all at the end, and takes quadratic
/// time. Returns whether any other new buffer is left.
static bool freeLocalBuffers(func::FuncOp function) {
  const BufferViewFlowAnalysis views(function);
  SmallVector<std::pair<memref::AllocOp, Operation *>> lastUsers;
  function.walk([&](memref::AllocOp alloc) {
    if (!alloc->hasAttr(BufferizationDialect::kManualDeallocation))
      lastUsers.emplace_back(alloc, findLastUser(alloc, views));
  });
  bool escapes = false;
  for (auto [alloc, last] : lastUsers) {
    escapes |= !last;
    if (!last)
      continue;
    OpBuilder builder(last->getNextNode());
    markManual(alloc);
    markManual(memref::DeallocOp::create(builder, alloc.getLoc(), alloc));
  }
  return escapes;
}

template <typename Op>
static bool reaches(Value buffer, const BufferViewFlowAnalysis &views) {
  return llvm::any_of(views.resolve(buffer), [](Value alias) {
    return llvm::any_of(alias.getUsers(), llvm::IsaPred<Op>);
  });
}

/// Runs upstream's deallocation, and keeps it from the `foreign` call results.
static LogicalResult deallocate(func::FuncOp function, ArrayRef<Value> foreign,
                                SymbolTableCollection &symbols) {
  const BufferViewFlowAnalysis views(function);
  // A buffer that is returned is handed over, not leaked beside its copy.
  function.walk([&](memref::AllocOp alloc) {
    if (reaches<func::ReturnOp>(alloc, views) &&
        !reaches<memref::DeallocOp>(alloc, views))
      alloc->removeAttr(BufferizationDialect::kManualDeallocation);
  });
  // They hide behind casts, which own nothing.
  SmallVector<UnrealizedConversionCastOp> casts;
  for (Value result : foreign) {
    OpBuilder builder(result.getDefiningOp()->getNextNode());
    casts.push_back(UnrealizedConversionCastOp::create(
        builder, result.getLoc(), result.getType(), result));
    result.replaceAllUsesExcept(casts.back().getResult(0), casts.back());
    result.setType(builder.getNoneType());
  }
  LogicalResult outcome = bufferization::deallocateBuffersOwnershipBased(
      function, bufferization::DeallocationOptions(), symbols);
  for (UnrealizedConversionCastOp cast : casts) {
    Value result = cast.getInputs()[0];
    result.setType(cast.getType(0));
    IRRewriter(cast).replaceOp(cast, result);
  }
  return outcome;
}

static SmallVector<unsigned> tensorPositions(TypeRange types) {
  SmallVector<unsigned> positions;
  for (auto [i, type] : llvm::enumerate(types))
    if (isa<TensorType>(type))
      positions.push_back(i);
  return positions;
}

Deallocation::Deallocation(ModuleOp module) : module(module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    StringRef name = function.getName();
    tensorResults[name] = tensorPositions(function.getResultTypes());
    if (function.isExternal())
      continue;
    markOwnBuffers(function);
    if (!tensorResults[name].empty())
      managed.insert(name);
    function.walk([&](CallOpInterface call) {
      if (!tensorPositions(call->getResultTypes()).empty())
        managed.insert(name);
    });
  }
}

/// The memrefs that calls give to `function` which are the program's to free:
/// all but the fresh copies from managed functions that it does not free
/// itself.
SmallVector<Value> Deallocation::listForeign(func::FuncOp function) const {
  const BufferViewFlowAnalysis views(function);
  SmallVector<Value> foreign;
  function.walk([&](func::CallOp call) {
    for (OpResult result : call.getResults())
      if (isa<BaseMemRefType>(result.getType()) &&
          !llvm::is_contained(tensorResults.lookup(call.getCallee()),
                              result.getResultNumber()) &&
          (!managed.contains(call.getCallee()) ||
           reaches<memref::DeallocOp>(result, views)))
        foreign.push_back(result);
  });
  return foreign;
}

LogicalResult Deallocation::run() {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    separateResults(function, tensorResults.lookup(function.getName()));
    if (freeLocalBuffers(function))
      managed.insert(function.getName());
  }
  SymbolTableCollection symbols;
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (managed.contains(function.getName()) &&
        failed(deallocate(function, listForeign(function), symbols)))
      return failure();
  module.walk([](Operation *op) {
    op->removeDiscardableAttr(BufferizationDialect::kManualDeallocation);
  });
  return success();
}

} // namespace deeptile
