//===- Storage.cpp - Tensors that live in the program's memrefs -----------===//

#include "passes/graph/Storage.h"

#include "passes/graph/Graph.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"

using namespace mlir;
using bufferization::ToBufferOp;
using bufferization::ToTensorOp;
using StoreOp = bufferization::MaterializeInDestinationOp;

namespace deeptile {

namespace {

/// Which ops of a function may touch the memory of a memref. Distinct arguments
/// are taken not to overlap.
class Accesses {
public:
  explicit Accesses(func::FuncOp function) : views(function) {
    function.walk([&](Operation *op) {
      if (auto get = dyn_cast<memref::GetGlobalOp>(op))
        globals[get.getNameAttr()].push_back(get);
      else if (isa<CallOpInterface>(op))
        calls.push_back(op);
    });
  }

  SetVector<Operation *> list(Value memref, bool onlyWrites) {
    SetVector<Operation *> ops;
    for (Value origin : views.resolveReverse(memref)) {
      Operation *source = origin.getDefiningOp();
      // A function can reach a global, and what a call returned, by itself.
      if (isa_and_present<memref::GetGlobalOp, CallOpInterface>(source))
        ops.insert_range(calls);
      if (auto get = dyn_cast_or_null<memref::GetGlobalOp>(source))
        for (Value same : globals[get.getNameAttr()])
          addUsers(same, onlyWrites, ops);
      else
        addUsers(origin, onlyWrites, ops);
    }
    return ops;
  }

private:
  void addUsers(Value origin, bool onlyWrites, SetVector<Operation *> &ops) {
    for (Value alias : views.resolve(origin))
      for (Operation *user : alias.getUsers())
        if (isa<memref::ExtractAlignedPointerAsIndexOp>(user))
          ops.insert_range(calls);
        else if (!isMemoryEffectFree(user) &&
                 (!onlyWrites || mayChange(user, alias)))
          ops.insert(user);
  }

  static bool mayChange(Operation *op, Value memref) {
    return !isa<MemoryEffectOpInterface>(op) ||
           hasEffect<MemoryEffects::Write, MemoryEffects::Free>(op, memref) ||
           hasEffect<MemoryEffects::Write>(op, Value());
  }

  BufferViewFlowAnalysis views;
  DenseMap<Attribute, SmallVector<Value>> globals;
  SmallVector<Operation *> calls;
};

} // namespace

bufferization::OneShotBufferizationOptions bufferizationOptions() {
  bufferization::OneShotBufferizationOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.setFunctionBoundaryTypeConversion(
      bufferization::LayoutMapOption::IdentityLayoutMap);
  return options;
}

constexpr StringLiteral kWritable =
    bufferization::BufferizationDialect::kWritableAttrName;

bool isWritable(func::FuncOp function, unsigned argument) {
  auto stated = function.getArgAttrOfType<BoolAttr>(argument, kWritable);
  return stated ? stated.getValue() : !function.isPublic();
}

void protectArguments(func::FuncOp function) {
  for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<TensorType>(type) && !isWritable(function, i))
      function.setArgAttr(i, kWritable,
                          BoolAttr::get(function.getContext(), false));
}

void relaxStores(Operation *root) {
  root->walk([](StoreOp op) {
    if (!isa<RankedTensorType>(op.getDest().getType()))
      return;
    IRRewriter rewriter(op);
    rewriter.replaceOp(
        op, tensor::createCanonicalRankReducingInsertSliceOp(
                rewriter, op.getLoc(), op.getSource(), op.getDest()));
  });
}

/// Whether nothing touches the memref of `store` before `store` does, so that
/// it may be written early.
static bool isFirstAccess(StoreOp store, Accesses &accesses) {
  return llvm::all_of(
      accesses.list(store.getDest(), /*onlyWrites=*/false), [&](Operation *op) {
        Operation *beside = store->getBlock()->findAncestorOpInBlock(*op);
        auto other = dyn_cast<StoreOp>(op);
        return op == store || isa<memref::DeallocOp>(op) ||
               (isa<ToTensorOp>(op) && op->use_empty()) ||
               (other && other.getRestrict() &&
                other.getDest() != store.getDest()) ||
               (beside && store->isBeforeInBlock(beside));
      });
}

LogicalResult computeInDestinations(
    func::FuncOp function,
    const bufferization::OneShotBufferizationOptions &options) {
  // Upstream would first analyze the whole module, only to learn that these
  // operands, which are read and never written, need no copy.
  bufferization::OneShotAnalysisState state(function, options);
  DenseSet<Operation *> busy;
  Accesses accesses(function);
  function.walk([&](SubsetInsertionOpInterface op) {
    state.bufferizeInPlace(op.getSourceOperand());
    if (auto store = dyn_cast<StoreOp>(op.getOperation());
        store && (!store.getRestrict() || !isFirstAccess(store, accesses)))
      busy.insert(op);
  });
  IRRewriter rewriter(function.getContext());
  return bufferization::eliminateEmptyTensors(
      rewriter, function, state,
      [&](RewriterBase &, SubsetInsertionOpInterface op, tensor::EmptyOp empty,
          Operation *user) -> Value {
        // A store in a branch or a loop may not happen at all.
        if (busy.contains(op) ||
            (isa<StoreOp>(op) && !op->getBlock()->findAncestorOpInBlock(*user)))
          return nullptr;
        return bufferization::buildSubsetExtraction(rewriter, op, empty, user);
      });
}

/// Whether `op` may take a tensor's elements backwards.
static bool mayReverse(Operation *op) {
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  return slice && llvm::any_of(slice.getStaticStrides(),
                               [](int64_t stride) { return stride < 0; });
}

/// The uses that read, write or reverse `tensor`, or a tensor that may share
/// its buffer. Those of `barrier`, and of what comes from that, are left out.
static SmallVector<OpOperand *>
listUses(Value tensor, const bufferization::AnalysisState &state,
         Value barrier = nullptr) {
  SmallVector<OpOperand *> uses;
  SetVector<Value> sharing;
  sharing.insert(tensor);
  for (size_t i = 0; i < sharing.size(); ++i) {
    if (sharing[i] == barrier)
      continue;
    for (OpOperand &use : sharing[i].getUses()) {
      if (state.bufferizesToMemoryRead(use) ||
          state.bufferizesToMemoryWrite(use) ||
          use.getOwner()->hasTrait<OpTrait::IsTerminator>() ||
          mayReverse(use.getOwner()))
        uses.push_back(&use);
      for (bufferization::AliasingValue alias : state.getAliasingValues(use))
        if (tensor.getParentRegion()->isAncestor(alias.value.getParentRegion()))
          sharing.insert(alias.value);
    }
  }
  return uses;
}

/// Whether `writer` may change the memref of `op` before a use of its tensor.
/// `uses` are those of listUses().
static bool disturbs(Operation *writer, ToTensorOp op,
                     ArrayRef<OpOperand *> uses,
                     const bufferization::AnalysisState &state) {
  Block *block = op->getBlock();
  Operation *write = block->findAncestorOpInBlock(*writer);
  auto isLate = [&](OpOperand *use) {
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    // A tensor that leaves its block may be used at any time. One that leaves
    // the function is copied.
    if (!user || (user == block->getTerminator() && !isa<func::ReturnOp>(user)))
      return true;
    return write && op->isBeforeInBlock(write) && !user->isBeforeInBlock(write);
  };
  if (llvm::none_of(uses, isLate))
    return false;
  auto store = dyn_cast<StoreOp>(writer);
  if (!store || store != write || store.getDest() != op.getBuffer() ||
      llvm::any_of(uses,
                   [](OpOperand *use) { return mayReverse(use->getOwner()); }))
    return true;
  // What is stored over the whole memref is either there already or in a buffer
  // of its own. So it may be read afterwards, but not changed.
  Value stored = store.getSource();
  return llvm::any_of(listUses(op, state, stored), isLate) ||
         llvm::any_of(listUses(stored, state), [&](OpOperand *use) {
           return isLate(use) && llvm::is_contained(uses, use) &&
                  state.bufferizesToMemoryWrite(*use);
         });
}

void protectTensors(func::FuncOp function,
                    const bufferization::OneShotBufferizationOptions &options) {
  const bufferization::OneShotAnalysisState state(function, options);
  Accesses accesses(function);
  SmallVector<ToTensorOp> endangered;
  function.walk([&](ToTensorOp op) {
    const SmallVector<OpOperand *> uses = listUses(op, state);
    if (llvm::any_of(accesses.list(op.getBuffer(), /*onlyWrites=*/true),
                     [&](Operation *writer) {
                       return disturbs(writer, op, uses, state);
                     }))
      endangered.push_back(op);
  });
  for (ToTensorOp op : endangered)
    copyForUsers(op.getResult(), /*withContents=*/state.isValueRead(op));
}

void protectBuffers(Operation *root) {
  root->walk([](ToBufferOp op) {
    if (op.getReadOnly() && !op->use_empty() &&
        !op->getParentOp()->hasAttr(kNestAttr))
      OpBuilder(op->getBlock()->getTerminator()).clone(*op);
  });
}

void castToCommonLayout(scf::YieldOp yield) {
  if (!isa<scf::IfOp, scf::IndexSwitchOp>(yield->getParentOp()))
    return;
  OpBuilder builder(yield);
  for (auto [operand, result] : llvm::zip_equal(
           yield->getOpOperands(), yield->getParentOp()->getResultTypes())) {
    auto type = dyn_cast<MemRefType>(result);
    if (type && type != operand.get().getType() &&
        type ==
            bufferization::getMemRefTypeWithFullyDynamicLayout(
                RankedTensorType::get(type.getShape(), type.getElementType()),
                type.getMemorySpace()))
      operand.set(
          memref::CastOp::create(builder, yield.getLoc(), type, operand.get()));
  }
}

} // namespace deeptile
