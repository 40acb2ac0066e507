//===- TileRows.cpp - Builds one scf.forall for each group of rows --------===//
//
// Upstream's tile-and-fuse would copy a producer once for each of its readers.
// Here each member is tiled once, in program order.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/Graph.h"
#include "passes/graph/RowGroups.h"
#include "passes/graph/Simplify.h"

using namespace mlir;
using linalg::LinalgOp;

namespace deeptile {

#define GEN_PASS_DEF_TILEROWSPASS
#include "passes/Passes.h.inc"

/// Builds one block of `op`, reading the blocks that `tiles` has so far.
static void tileMember(RewriterBase &rewriter, LinalgOp op, const Loops &loops,
                       ArrayRef<Range> block, IRMapping &tiles) {
  SmallVector<Range> ranges = op.createLoopRanges(rewriter, op.getLoc());
  for (auto [loop, range] : llvm::zip_equal(loops, block))
    ranges[loop] = range;
  auto [offsets, sizes, strides] = getOffsetsSizesAndStrides(ranges);
  SmallVector<Value> operands = linalg::makeTiledShapes(
      rewriter, op.getLoc(), op, op->getOperands(), offsets, sizes, {},
      /*omitPartialTileCheck=*/true);
  for (auto [operand, whole] : llvm::zip_equal(operands, op->getOperands()))
    if (Value tile = tiles.lookupOrNull(whole))
      operand = rewriter.createOrFold<tensor::CastOp>(op.getLoc(),
                                                      operand.getType(), tile);
  LinalgOp tiled =
      clone(rewriter, op, linalg::getTensorOutputTypes(op, operands), operands);
  linalg::offsetIndices(rewriter, tiled, offsets);
  tiles.map(op->getResults(), tiled->getResults());
}

static void tile(const RowGroup &group) {
  LinalgOp root = group.root();
  const Loops &axes = group.members.front().second;
  Location loc = root.getLoc();
  IRRewriter rewriter(root);
  SmallVector<Range> ranges = root.createLoopRanges(rewriter, loc);
  const SmallVector<OpFoldResult> ends = llvm::map_to_vector(
      axes, [&](unsigned loop) { return ranges[loop].size; });
  const SmallVector<OpFoldResult> zeros(axes.size(), rewriter.getIndexAttr(0));
  auto forall = scf::ForallOp::create(
      rewriter, loc, zeros, ends,
      getAsIndexOpFoldResult(root.getContext(), group.block),
      createEmptyLike(rewriter, root.getDpsInits()[0]), std::nullopt);

  rewriter.setInsertionPointToStart(forall.getBody());
  SmallVector<Range> block;
  for (auto [loop, start, end, size] :
       llvm::zip_equal(axes, forall.getInductionVars(), ends, group.block)) {
    Range &range = ranges[loop];
    range.offset = start;
    range.size = rewriter.getIndexAttr(size);
    if (getConstantIntValue(end).value_or(1) % size != 0) {
      AffineMap left = AffineMap::get(
          2, 0,
          {rewriter.getAffineConstantExpr(size),
           rewriter.getAffineDimExpr(0) - rewriter.getAffineDimExpr(1)},
          root.getContext());
      range.size = affine::makeComposedFoldedAffineMin(rewriter, loc, left,
                                                       {end, start});
    }
    block.push_back(range);
  }
  IRMapping tiles;
  for (const auto &[op, loops] : llvm::reverse(group.members))
    tileMember(rewriter, cast<LinalgOp>(op), loops, block, tiles);

  rewriter.setInsertionPointToStart(forall.getTerminator().getBody());
  auto [offsets, sizes, strides] =
      getOffsetsSizesAndStrides(llvm::map_to_vector(
          root.getIndexingMapsArray().back().getResults(),
          [&](AffineExpr loop) {
            return ranges[cast<AffineDimExpr>(loop).getPosition()];
          }));
  tensor::ParallelInsertSliceOp::create(
      rewriter, loc, tiles.lookup(root->getResult(0)),
      forall.getRegionIterArgs()[0], offsets, sizes, strides);
  rewriter.replaceAllOpUsesWith(root, forall);
}

namespace {

struct TileRowsPass : impl::TileRowsPassBase<TileRowsPass> {
  using Base::Base;

  void runOnOperation() override {
    TargetCache targets(
        {threads, cpu, triple, l1CacheSize, l2CacheSize, l3CacheSize});
    FailureOr<SmallVector<RowGroup>> groups =
        findRowGroups(getOperation(), targets);
    if (failed(groups))
      return signalPassFailure();
    llvm::for_each(*groups, tile);
    if (!groups->empty())
      simplify(getOperation(), RewritePatternSet(&getContext()));
  }
};

} // namespace
} // namespace deeptile
