//===- AliasSets.cpp - Keeps one-shot bufferization linear ----------------===//

#include "passes/graph/AliasSets.h"

#include "passes/graph/Graph.h"

using namespace mlir;
using bufferization::AllocTensorOp;

namespace deeptile {

constexpr size_t kMaxReaders = 64;
constexpr int64_t kMaxChain = 16;

static void split(Value tensor,
                  const bufferization::BufferizationOptions &options) {
  if (!isa<RankedTensorType>(tensor.getType()) ||
      !tensor.hasNUsesOrMore(kMaxReaders))
    return;
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tensor.getUses()));
  ImplicitLocOpBuilder builder(tensor.getLoc(), tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  // A forall's shared output must stay the very value that it inserts into.
  llvm::erase_if(uses, [](OpOperand *use) {
    return isa<tensor::ParallelInsertSliceOp>(use->getOwner());
  });
  std::optional<bufferization::BufferLikeType> type =
      bufferization::getBufferType(tensor, options, {});
  if (!type)
    return;
  Value buffer = bufferization::ToBufferOp::create(builder, *type, tensor,
                                                   /*read_only=*/true);
  for (OpOperand *use : uses) {
    builder.setInsertionPoint(use->getOwner());
    use->set(bufferization::ToTensorOp::create(builder, tensor.getType(),
                                               buffer, /*restrict=*/true));
  }
}

void splitReaders(Operation *root,
                  const bufferization::BufferizationOptions &options) {
  SmallVector<Value> values;
  root->walk([&](Block *block) {
    if (isa<func::FuncOp>(block->getParentOp()))
      llvm::append_range(values, block->getArguments());
    for (Operation &op : *block)
      llvm::append_range(values, op.getResults());
  });
  for (Value value : values)
    split(value, options);
}

/// The operand whose buffer `result` continues as a whole, or null.
static Value findPredecessor(OpResult result) {
  Operation *op = result.getOwner();
  if (auto styled = dyn_cast<DestinationStyleOpInterface>(op))
    return styled.getTiedOpOperand(result)->get();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getTiedLoopInit(result)->get();
  if (isReshape(op) || isa<tensor::CastOp>(op))
    return op->getOperand(0);
  // A part that is updated and then inserted belongs to the whole's chain.
  return nullptr;
}

SmallVector<AllocTensorOp> cutChains(Operation *root) {
  DenseMap<Value, int64_t> lengths;
  SmallVector<Value> ends;
  root->walk([&](Operation *op) {
    for (OpResult result : op->getResults()) {
      Value before = isa<RankedTensorType>(result.getType())
                         ? findPredecessor(result)
                         : nullptr;
      if (!before)
        continue;
      int64_t length = lengths.lookup(before) + 1;
      if (length >= kMaxChain && !result.use_empty()) {
        ends.push_back(result);
        length = 0;
      }
      lengths[result] = length;
    }
  });
  return llvm::map_to_vector(
      ends, [](Value end) { return copyForUsers(end, /*withContents=*/true); });
}

static bool isNeedless(AllocTensorOp cut,
                       const bufferization::OneShotAnalysisState &state) {
  Block *block = cut->getBlock();
  bool needless = true;
  state.applyOnAliases(cut.getCopy(), [&](Value alias) {
    // A value from outside a loop is needed again by its next iteration.
    needless = needless && state.isWritable(alias) &&
               block->getParent()->isAncestor(alias.getParentRegion()) &&
               llvm::all_of(alias.getUsers(), [&](Operation *user) {
                 Operation *beside = block->findAncestorOpInBlock(*user);
                 return user == cut || isa<tensor::DimOp>(user) ||
                        (beside && beside->isBeforeInBlock(cut));
               });
  });
  return needless;
}

void rejoinChains(ArrayRef<AllocTensorOp> cuts,
                  bufferization::OneShotAnalysisState &state) {
  for (AllocTensorOp cut : llvm::filter_to_vector(
           cuts, [&](AllocTensorOp cut) { return isNeedless(cut, state); })) {
    state.unionAliasSets(cut.getCopy(), cut);
    state.unionEquivalenceClasses(cut.getCopy(), cut);
    cut.replaceAllUsesWith(cut.getCopy());
  }
}

} // namespace deeptile
