//===- Bufferize.cpp - From tensors to buffers ----------------------------===//
//
// Upstream's one-shot bufferization writes into arguments, may return one
// buffer twice and frees nothing; its deallocation refuses programs that free
// their own buffers. This pass sets both up to keep DeepTile's promises.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/Graph.h"

#include "mlir/Dialect/Bufferization/IR/BufferDeallocationOpInterface.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;
using bufferization::BufferizationDialect;

namespace deeptile {

#define GEN_PASS_DEF_BUFFERIZEPASS
#include "passes/Passes.h.inc"

static void protectArguments(func::FuncOp function) {
  StringRef writable = BufferizationDialect::kWritableAttrName;
  if (!function.isPublic())
    return;
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<TensorType>(type) && !function.getArgAttr(i, writable))
      function.setArgAttr(i, writable,
                          BoolAttr::get(function.getContext(), false));
}

/// Reshapes the destination instead of the value, since upstream does not look
/// through a reshape for the op that could write there.
static void peelReshapes(bufferization::MaterializeInDestinationOp op) {
  OpBuilder builder(op);
  while (Operation *reshape = op.getSource().getDefiningOp()) {
    auto type = dyn_cast<MemRefType>(op.getDest().getType());
    if (!type || !type.getLayout().isIdentity() ||
        type.getShape() != op.getSource().getType().getShape())
      return;
    Value destination;
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(reshape))
      destination = memref::CollapseShapeOp::create(
          builder, op.getLoc(), op.getDest(), expand.getReassociationIndices());
    else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(reshape))
      destination = memref::ExpandShapeOp::create(
          builder, op.getLoc(), collapse.getSrcType().getShape(), op.getDest(),
          collapse.getReassociationIndices(),
          tensor::getMixedSizes(builder, op.getLoc(), collapse.getSrc()));
    else
      return;
    op->setOperands({reshape->getOperand(0), destination});
  }
}

/// Whether `op` is the last to need `value`, a linalg op's result in its block.
static bool isLastUse(Operation *op, Value value) {
  auto producer = value.getDefiningOp<linalg::LinalgOp>();
  return producer && producer->getBlock() == op->getBlock() &&
         llvm::all_of(value.getUses(), [&](OpOperand &use) {
           auto user = dyn_cast<linalg::LinalgOp>(use.getOwner());
           return user && user->getBlock() == op->getBlock() &&
                  user.isDpsInput(&use) && !op->isBeforeInBlock(user) &&
                  (user != op ||
                   user.getMatchingIndexingMap(&use).isIdentity());
         });
}

/// Lets an elementwise op overwrite an input that dies there, which halves the
/// cache that it needs. An epilogue may overwrite only its product: the fused
/// nest could still be reading any other input.
static void computeInPlace(linalg::GenericOp op) {
  if (!isPointwise(op))
    return;
  OpOperand *init = op.getDpsInitOperand(op.getNumDpsInits() - 1);
  if (!init->get().getDefiningOp<tensor::EmptyOp>() ||
      !op.getMatchingIndexingMap(init).isIdentity())
    return;
  const OpOperand *product =
      op->hasAttr(kEpilogueAttr) ? findProduct(op) : nullptr;
  for (OpOperand *input : op.getDpsInputOperands())
    if ((!product || input == product) &&
        input->get().getType() == init->get().getType() &&
        isLastUse(op, input->get())) {
      init->set(input->get());
      return;
    }
}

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
    frees = true;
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

static SmallVector<unsigned> tensorPositions(TypeRange types) {
  SmallVector<unsigned> positions;
  for (auto [i, type] : llvm::enumerate(types))
    if (isa<TensorType>(type))
      positions.push_back(i);
  return positions;
}

static LogicalResult bufferize(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk(protectArguments);
  module.walk(peelReshapes);
  module.walk(computeInPlace);
  if (failed(bufferization::eliminateEmptyTensors(rewriter, module)))
    return failure();

  bufferization::OneShotBufferizationOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.setFunctionBoundaryTypeConversion(
      bufferization::LayoutMapOption::IdentityLayoutMap);
  bufferization::BufferizationState state;
  return bufferization::runOneShotModuleBufferize(module, options, state);
}

namespace {

/// What must be remembered of a function once its tensors are gone.
struct TensorUse {
  func::FuncOp function;
  SmallVector<unsigned> tensorResults;
  bool receivesTensors = false;
};

/// Upstream visits functions in the order of a pointer hash, which decides the
/// names and the order of the globals that it makes. This puts those that are
/// not in `symbols` yet in the order of their first use.
void renumberConstants(ModuleOp module, SymbolTable &symbols) {
  DenseMap<StringAttr, memref::GlobalOp> made;
  for (auto global :
       llvm::make_early_inc_range(module.getOps<memref::GlobalOp>()))
    if (!symbols.lookup(global.getSymNameAttr())) {
      made[global.getSymNameAttr()] = global;
      global->remove();
    }
  Block::iterator first = module.getBody()->begin();
  module.walk([&](memref::GetGlobalOp use) {
    memref::GlobalOp global = made.lookup(use.getNameAttr().getAttr());
    if (global && !global->getBlock()) {
      global.setSymName("__constant");
      symbols.insert(global, first);
    }
    if (global)
      use.setName(global.getSymName());
  });
  for (auto [name, global] : made)
    if (!global->getBlock())
      global->erase();
}

struct BufferizePass : impl::BufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    RewritePatternSet reallocs(&getContext());
    memref::populateExpandReallocPatterns(reallocs);
    walkAndApplyPatterns(module, std::move(reallocs));

    SmallVector<TensorUse> uses;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      TensorUse &use = uses.emplace_back(
          TensorUse{function, tensorPositions(function.getResultTypes())});
      markOwnBuffers(function);
      function.walk([&](CallOpInterface call) {
        use.receivesTensors |= !tensorPositions(call->getResultTypes()).empty();
      });
    }
    SymbolTable before(module);
    if (failed(bufferize(module)))
      return signalPassFailure();
    renumberConstants(module, before);

    SymbolTableCollection symbols;
    for (const TensorUse &use : uses) {
      separateResults(use.function, use.tensorResults);
      if ((freeLocalBuffers(use.function) || use.receivesTensors ||
           !use.tensorResults.empty()) &&
          failed(bufferization::deallocateBuffersOwnershipBased(
              use.function, bufferization::DeallocationOptions(), symbols)))
        return signalPassFailure();
    }
    module.walk([](Operation *op) {
      op->removeDiscardableAttr(BufferizationDialect::kManualDeallocation);
    });
  }
};

} // namespace
} // namespace deeptile
