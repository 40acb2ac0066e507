//===- Cursor.cpp - A linalg op on its way down a loop nest ---------------===//

#include "passes/nest/Cursor.h"

#include "analysis/readers/Contraction.h"

#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"

using namespace mlir;

namespace deeptile {

Cursor::Cursor(IndexBuilder &b, linalg::LinalgOp op) : op(op), b(b) {
  b.setInsertionPoint(op);
  for (Range range : op.createLoopRanges(b, b.loc)) {
    box.offsets.push_back(range.offset);
    box.sizes.push_back(range.size);
  }
  box.possibleSizes = getPossibleSizes(op);
}

LoopLikeOpInterface Cursor::tile(ArrayRef<Index> steps, bool parallel) {
  using LoopType = scf::SCFTilingOptions::LoopType;
  scf::SCFTilingOptions options;
  options.setTileSizes(steps).setLoopType(parallel ? LoopType::ForallOp
                                                   : LoopType::ForOp);
  b.setInsertionPoint(op);
  std::optional<scf::SCFTilingResult> tiled =
      scf::tileUsingSCF(b, cast<TilingInterface>(op.getOperation()), options);
  if (!tiled)
    llvm::report_fatal_error("linalg's TilingInterface is not registered");
  b.eraseOp(op);
  op = cast<linalg::LinalgOp>(tiled->tiledOps.back());
  b.setInsertionPoint(op);

  LoopLikeOpInterface loop = tiled->loops.front();
  SmallVector<Value> variables =
      loop.getLoopInductionVars().value_or(SmallVector<Value>());
  SmallVector<Range> ranges = op.createLoopRanges(b, b.loc);
  const Value *variable = variables.begin();
  for (auto [d, step] : llvm::enumerate(steps)) {
    if (isZeroInteger(step))
      continue;
    box.offsets[d] = b.add(box.offsets[d], *variable++);
    box.sizes[d] = ranges[d].size;
    std::optional<int64_t> size = getConstantIntValue(step);
    box.possibleSizes[d] =
        size ? cutSizes(box.possibleSizes[d], *size) : PossibleSizes();
  }
  return loop;
}

scf::ForallOp Cursor::distribute(ArrayRef<Index> steps) {
  return cast<scf::ForallOp>(tile(steps, /*parallel=*/true));
}

scf::ForOp Cursor::split(unsigned loop, int64_t step) {
  SmallVector<Index> steps(op.getNumLoops(), b.index(0));
  steps[loop] = b.index(step);
  return cast<scf::ForOp>(tile(steps, /*parallel=*/false));
}

void Cursor::splitIfLarger(unsigned loop, int64_t step) {
  const PossibleSizes &sizes = box.possibleSizes[loop];
  if (sizes.empty() || *llvm::max_element(sizes) > step)
    split(loop, step);
}

Cursor Cursor::fork() const {
  Cursor copy = *this;
  b.setInsertionPoint(op);
  copy.op = cast<linalg::LinalgOp>(b.clone(*copy.op));
  b.setInsertionPoint(copy.op);
  return copy;
}

scf::ExecuteRegionOp beginNest(IndexBuilder &b) {
  auto nest = b.make<scf::ExecuteRegionOp>(TypeRange(), /*no_inline=*/true);
  nest->setAttr(kNestAttr, b.getUnitAttr());
  b.createBlock(&nest.getRegion());
  b.setInsertionPoint(b.make<scf::YieldOp>());
  return nest;
}

scf::IfOp when(IndexBuilder &b, Value condition, function_ref<void()> body) {
  if (!condition) {
    body();
    return nullptr;
  }
  auto branch = b.make<scf::IfOp>(condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(branch.thenYield());
  body();
  return branch;
}

void eraseDeadOps(RewriterBase &rewriter, Region &region) {
  SmallVector<Operation *> ops;
  region.walk([&](Operation *op) {
    if (op->getNumRegions() == 0)
      ops.push_back(op);
  });
  for (Operation *op : llvm::reverse(ops))
    if (isOpTriviallyDead(op))
      rewriter.eraseOp(op);
}

} // namespace deeptile
