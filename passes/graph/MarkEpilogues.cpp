//===- MarkEpilogues.cpp - Lines up fill, contraction and epilogue --------===//
//
// Front ends share one tensor.empty or one fill among many ops. Bufferization
// would copy it for each, and the contraction pass looks only at its immediate
// neighbours.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Simplify.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_MARKEPILOGUESPASS
#include "passes/Passes.h.inc"

static void markEpilogue(linalg::GenericOp op) {
  OpOperand *product = findProduct(op);
  if (!product)
    return;
  op->setAttr(kEpilogueAttr, UnitAttr::get(op.getContext()));
  product->get().getDefiningOp()->moveBefore(op);
}

/// Gives each result that starts from nothing, or from a splat, a start of its
/// own just before its op.
static void unshareStarts(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics())
    return;
  OpBuilder builder(op);
  for (OpOperand &init : op.getDpsInitsMutable()) {
    Value splat = getSplatValue(builder, init.get());
    if (!splat && !skipReshapes(init.get()).getDefiningOp<tensor::EmptyOp>())
      continue;
    // A fill that writes into something of the program's keeps doing so.
    auto fill = init.get().getDefiningOp<linalg::FillOp>();
    if (fill && fill->hasOneUse() && fill->getBlock() == op->getBlock() &&
        !fill.output().getDefiningOp<tensor::EmptyOp>()) {
      fill->moveBefore(op);
      continue;
    }
    init.set(createEmptyLike(builder, init.get()));
    if (splat)
      init.set(linalg::FillOp::create(builder, op.getLoc(), splat, init.get())
                   .result());
  }
}

namespace {

struct MarkEpiloguesPass : impl::MarkEpiloguesPassBase<MarkEpiloguesPass> {
  void runOnOperation() override {
    getOperation()->walk(markEpilogue);
    getOperation()->walk(unshareStarts);
    simplify(getOperation(), RewritePatternSet(&getContext()));
  }
};

} // namespace
} // namespace deeptile
