//===- DistributeThreads.cpp - From parallel loops to OpenMP --------------===//
//
// Upstream's conversion nests parallel regions, ends each with two barriers and
// leaves no place for a thread's scratch memory outside its loop. Here a region
// is a plain loop over the thread's share of the iterations.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/Contraction.h"
#include "analysis/readers/TargetReader.h"
#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_DISTRIBUTETHREADSPASS
#include "passes/Passes.h.inc"

namespace {

/// The iterations of a loop of any rank, numbered from 0 in row-major order.
class Iterations {
public:
  Iterations(OpBuilder &builder, LoopLikeOpInterface loop)
      : loc(loop.getLoc()),
        starts(loop.getLoopLowerBounds().value_or(SmallVector<OpFoldResult>())),
        steps(loop.getLoopSteps().value_or(SmallVector<OpFoldResult>())),
        count(builder.getIndexAttr(1)) {
    bindSymbols(builder.getContext(), x, y, z);
    const SmallVector<OpFoldResult> ends =
        loop.getLoopUpperBounds().value_or(SmallVector<OpFoldResult>());
    for (auto [start, end, step] : llvm::zip_equal(starts, ends, steps)) {
      trips.push_back(affine::makeComposedFoldedAffineMax(
          builder, loc,
          AffineMap::get(0, 3, {(y - x).ceilDiv(z), x * 0}, x.getContext()),
          {start, end, step}));
      count = apply(builder, x * y, {count, trips.back(), count});
    }
  }

  OpFoldResult size() const { return count; }

  /// The first iteration of `thread` in a team of `team`.
  Value first(OpBuilder &builder, Value thread, Value team) const {
    Value total = getValueOrCreateConstantIndexOp(builder, loc, count);
    return arith::CeilDivUIOp::create(
        builder, loc, arith::MulIOp::create(builder, loc, total, thread), team);
  }

  /// The loop's induction variables in iteration `number`.
  SmallVector<Value> at(OpBuilder &builder, Value number) const {
    auto digits =
        affine::AffineDelinearizeIndexOp::create(builder, loc, number, trips);
    SmallVector<OpFoldResult> variables;
    for (auto [digit, step, start] :
         llvm::zip_equal(digits.getResults(), steps, starts))
      variables.push_back(apply(builder, x * y + z, {digit, step, start}));
    return getValueOrCreateConstantIndexOp(builder, loc, variables);
  }

private:
  OpFoldResult apply(OpBuilder &builder, AffineExpr expr,
                     ArrayRef<OpFoldResult> operands) const {
    return affine::makeComposedFoldedAffineApply(
        builder, loc, AffineMap::get(0, 3, expr), operands);
  }

  Location loc;
  AffineExpr x, y, z;
  SmallVector<OpFoldResult> starts, steps, trips;
  OpFoldResult count;
};

} // namespace

static void distribute(LoopLikeOpInterface loop, int64_t threads) {
  IRRewriter rewriter(loop);
  Location loc = loop.getLoc();
  const Iterations iterations(rewriter, loop);
  int64_t maxTeam = std::min(
      threads, getConstantIntValue(iterations.size()).value_or(threads));
  if (maxTeam <= 1)
    return;

  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  Value wanted = queryOpenMP(rewriter, loc, "omp_get_max_threads");
  for (OpFoldResult limit :
       {iterations.size(), OpFoldResult(rewriter.getIndexAttr(maxTeam))})
    wanted = arith::MinSIOp::create(
        rewriter, loc, wanted,
        getValueOrCreateConstantIndexOp(rewriter, loc, limit));
  omp::ParallelOperands clauses;
  clauses.numThreads = arith::IndexCastOp::create(
      rewriter, loc, rewriter.getI32Type(),
      arith::MaxSIOp::create(rewriter, loc, wanted, one));
  auto region = omp::ParallelOp::create(rewriter, loc, clauses);
  region->setAttr(kMaxTeamAttr, rewriter.getI64IntegerAttr(maxTeam));

  // The runtime may grant fewer threads than were asked for.
  rewriter.createBlock(&region.getRegion());
  Value team = queryOpenMP(rewriter, loc, "omp_get_num_threads");
  Value thread = queryOpenMP(rewriter, loc, "omp_get_thread_num");
  Value begin = iterations.first(rewriter, thread, team);
  Value end = iterations.first(
      rewriter, arith::AddIOp::create(rewriter, loc, thread, one), team);
  auto share = scf::ForOp::create(rewriter, loc, begin, end, one);
  omp::TerminatorOp::create(rewriter, loc);

  rewriter.setInsertionPointToStart(share.getBody());
  Block *body = &loop->getRegion(0).front();
  rewriter.eraseOp(body->getTerminator());
  rewriter.inlineBlockBefore(body, share.getBody()->getTerminator(),
                             iterations.at(rewriter, share.getInductionVar()));
  rewriter.eraseOp(loop);
}

namespace {

struct DistributeThreadsPass
    : impl::DistributeThreadsPassBase<DistributeThreadsPass> {
  using Base::Base;

  void runOnOperation() override {
    TargetCache targets(
        {threads, cpu, triple, l1CacheSize, l2CacheSize, l3CacheSize});
    SmallVector<LoopLikeOpInterface> loops;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!runsInParallel(op))
        return WalkResult::advance();
      if (!isa<omp::ParallelOp>(op) && op->getNumResults() == 0)
        loops.push_back(cast<LoopLikeOpInterface>(op));
      return WalkResult::skip();
    });
    for (LoopLikeOpInterface loop : loops) {
      const Target *target = targets.lookup(loop);
      if (!target)
        return signalPassFailure();
      distribute(loop, target->threads);
    }
  }
};

} // namespace
} // namespace deeptile
