//===- SplitFunctions.cpp - Long functions become calls of short ones -----===//
//
// Lowering to branches, and several of LLVM's passes, take time that grows with
// the square of a function's length. With a bound on that length, compiling
// takes time in proportion to the program's size.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"
#include "passes/lower/Outliner.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_SPLITFUNCTIONSPASS
#include "passes/Passes.h.inc"

/// A *step* is a loop, a branch, a call or a copy. A block with more is split.
constexpr int64_t kMostSteps = 128;
/// A part ends at either limit. The second also bounds its results.
constexpr int64_t kPartSteps = 32;
constexpr size_t kPartOps = 512;
/// A part computes views anew, as far back as the arena that they are cut from.
/// Its caller then need not keep thousands of them alive.
constexpr int kRecomputedOps = 4;

static bool isStep(Operation &op) {
  return op.getNumRegions() > 0 ||
         isa<CallOpInterface, cf::AssertOp, memref::AllocOp, memref::CopyOp,
             memref::DeallocOp>(op);
}

/// Memory on the stack would end with the part.
static bool canMove(Operation *op) {
  return !op->walk<WalkOrder::PreOrder>([](Operation *inner) {
              if (isa<memref::AllocaOp, LLVM::AllocaOp>(inner))
                return WalkResult::interrupt();
              return inner->hasAttr(kMaxTeamAttr) ? WalkResult::skip()
                                                  : WalkResult::advance();
            }).wasInterrupted();
}

/// `part` lists neighbouring ops, from the last to the first.
static void outline(ArrayRef<Operation *> part, Outliner &outliner) {
  OpBuilder builder(part.front()->getNextNode());
  Region body;
  Block &block = body.emplaceBlock();
  for (Operation *op : part)
    op->moveBefore(&block, block.begin());
  auto isOutside = [&](OpOperand &use) {
    return !block.findAncestorOpInBlock(*use.getOwner());
  };
  SmallVector<Value> results;
  for (Operation &op : block)
    for (Value result : op.getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);
  Location loc = part.back()->getLoc();
  auto whole = scf::ExecuteRegionOp::create(builder, loc,
                                            ValueRange(results).getTypes());
  for (auto [inner, outer] : llvm::zip_equal(results, whole.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  whole.getRegion().takeBody(body);
  builder.setInsertionPointToEnd(&block);
  scf::YieldOp::create(builder, loc, results);
  outliner.replaceWithCall(whole, kRecomputedOps);
}

/// Goes backwards, so that an op is dead once all its users have copies of it.
static void split(Block &block, Outliner &outliner) {
  SmallVector<Operation *> part;
  int64_t steps = 0;
  auto finishPart = [&] {
    if (!part.empty())
      outline(part, outliner);
    part.clear();
    steps = 0;
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(
           llvm::reverse(block.without_terminator())))) {
    if (isOpTriviallyDead(op)) {
      op->erase();
    } else if (!canMove(op)) {
      finishPart();
    } else {
      part.push_back(op);
      steps += isStep(*op);
      if (steps == kPartSteps || part.size() == kPartOps)
        finishPart();
    }
  }
  finishPart();
}

/// Lists the long blocks of `op`, inner ones first. A nest is left whole, since
/// its sums must stay in registers.
static void collect(Operation *op, bool descends,
                    SmallVector<Block *> &blocks) {
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      for (Operation &inner : block)
        if (descends && !inner.hasAttr(kNestAttr) &&
            (isa_and_present<scf::SCFDialect>(inner.getDialect()) ||
             inner.hasAttr(kMaxTeamAttr)))
          collect(&inner, descends, blocks);
      if (llvm::count_if(block, isStep) > kMostSteps)
        blocks.push_back(&block);
    }
}

/// An affine op can't be indexed by the result of a call inside a loop.
static bool hasAffineOps(func::FuncOp function) {
  return function
      .walk([](Operation *op) {
        return isa<affine::AffineForOp, affine::AffineIfOp,
                   affine::AffineParallelOp, affine::AffineMapAccessInterface>(
                   op)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {

struct SplitFunctionsPass : impl::SplitFunctionsPassBase<SplitFunctionsPass> {
  void runOnOperation() override {
    SmallVector<Block *> blocks;
    for (auto function : getOperation().getOps<func::FuncOp>())
      collect(function, !hasAffineOps(function), blocks);
    Outliner outliner(getOperation(), "deep_tile_part");
    for (Block *block : blocks)
      split(*block, outliner);
  }
};

} // namespace
} // namespace deeptile
