//===- Bufferize.cpp - From tensors to buffers ----------------------------===//
//
// Upstream's one-shot bufferization writes into arguments, and gives each
// elementwise op a buffer of its own. This pass sets it up to do neither.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/AliasSets.h"
#include "passes/graph/Deallocation.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Simplify.h"
#include "passes/graph/Storage.h"

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_BUFFERIZEPASS
#include "passes/Passes.h.inc"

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

/// Bufferization asks an op for the sizes of its result when a user needs a new
/// buffer like it. A copy gives the right answer.
static void hideMisleadingLoops(linalg::LinalgOp op) {
  for (Value result : op->getResults())
    if (hasMisleadingLoops(result) && !result.hasOneUse())
      copyForUsers(result, /*withContents=*/true);
}

static LogicalResult bufferize(ModuleOp module) {
  const bufferization::OneShotBufferizationOptions options =
      bufferizationOptions();
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    protectArguments(function);
    relaxStores(function);
    function.walk(peelReshapes);
    function.walk(computeInPlace);
    function.walk(hideMisleadingLoops);
    if (failed(computeInDestinations(function, options)))
      return failure();
    protectTensors(function, options);
    splitReaders(function, options);
    protectBuffers(function);
  }

  const SmallVector<bufferization::AllocTensorOp> cuts = cutChains(module);
  bufferization::OneShotAnalysisState analysis(module, options);
  if (failed(bufferization::analyzeModuleOp(module, analysis)))
    return failure();
  rejoinChains(cuts, analysis);
  bufferization::BufferizationState state;
  if (failed(bufferization::insertTensorCopies(module, analysis, state)))
    return failure();
  // An allocation without users is dropped as it is bufferized.
  return bufferization::bufferizeModuleOp(module, options, state);
}

namespace {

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

    Deallocation deallocation(module);
    SymbolTable before(module);
    if (failed(bufferize(module)))
      return signalPassFailure();
    module.walk(castToCommonLayout);
    renumberConstants(module, before);

    if (failed(deallocation.run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
