//===- Cursor.cpp - A linalg op on its way down a loop nest ---------------===//

#include "passes/nest/Cursor.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"

using namespace mlir;

namespace deeptile {

Cursor::Cursor(IndexBuilder &b, linalg::LinalgOp op) : op(op), b(b) {
  b.setInsertionPoint(op);
  for (Range range : op.createLoopRanges(b, b.loc)) {
    box.offsets.push_back(range.offset);
    box.sizes.push_back(range.size);
    box.spacings.push_back(b.index(1));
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
    box.offsets[d] = b.add(box.offsets[d], b.mul(*variable++, box.spacings[d]));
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

static PossibleSizes spreadSizes(const PossibleSizes &extents, int64_t step) {
  PossibleSizes sizes;
  for (int64_t extent : extents) {
    int64_t passes = ceilDiv(extent, step);
    for (int64_t size : {ceilDiv(extent, passes), extent / passes})
      if (!llvm::is_contained(sizes, size))
        sizes.push_back(size);
  }
  return sizes;
}

// TilingInterface has no strided tiles.
scf::ForOp Cursor::spread(unsigned loop, int64_t step) {
  b.setInsertionPoint(op);
  Index extent = box.sizes[loop], spacing = b.ceilDiv(extent, b.index(step));
  Value from = b.value(0), to = b.value(extent);
  auto passes = b.make<scf::ForOp>(from, to, b.value(step));
  b.moveOpBefore(op, passes.getBody()->getTerminator());
  b.setInsertionPoint(op);

  Index first = b.div(passes.getInductionVar(), b.index(step));
  const PossibleSizes &sizes = box.possibleSizes[loop] =
      spreadSizes(box.possibleSizes[loop], step);
  box.sizes[loop] = sizes.size() == 1
                        ? b.index(sizes[0])
                        : b.ceilDiv(b.sub(extent, first), spacing);
  box.offsets[loop] = b.add(box.offsets[loop], first);
  box.spacings[loop] = spacing;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    std::optional<unsigned> dim =
        map.getResultPosition(b.getAffineDimExpr(loop));
    if (!dim)
      continue;
    SmallVector<Index> offsets(map.getNumResults(), b.index(0)),
        strides(map.getNumResults(), b.index(1));
    offsets[*dim] = first;
    strides[*dim] = spacing;
    operand.set(b.make<memref::SubViewOp>(
        operand.get(), offsets, applyPermutationMap<Index>(map, box.sizes),
        strides));
  }
  for (auto index : llvm::to_vector(op.getBlock()->getOps<linalg::IndexOp>())) {
    if (index.getDim() != loop)
      continue;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(index);
    Value inPass = b.make<linalg::IndexOp>(loop);
    b.replaceOp(index, b.value(b.add(first, b.mul(inPass, spacing))));
  }
  return passes;
}

void Cursor::splitIfLarger(unsigned loop, int64_t step) {
  if (largestSize(box.possibleSizes[loop]) > step)
    split(loop, step);
}

Cursor Cursor::fork() const {
  Cursor copy = *this;
  b.setInsertionPoint(op);
  copy.op = cast<linalg::LinalgOp>(b.clone(*copy.op));
  b.setInsertionPoint(copy.op);
  return copy;
}

scf::ExecuteRegionOp beginRegion(IndexBuilder &b, StringRef tag) {
  auto nest = b.make<scf::ExecuteRegionOp>(TypeRange(), /*no_inline=*/true);
  nest->setAttr(tag, b.getUnitAttr());
  b.createBlock(&nest.getRegion());
  b.setInsertionPoint(b.make<scf::YieldOp>());
  return nest;
}

Value allocateAround(IndexBuilder &b, Operation *op, Index size, Type element) {
  auto buffer = b.make<memref::AllocOp>(ArrayRef(size), element);
  buffer.setAlignment(kLineBytes);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfter(op);
  // The attribute keeps upstream's deallocation from refusing the function.
  for (Operation *made : {buffer.getOperation(),
                          b.make<memref::DeallocOp>(buffer).getOperation()})
    made->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
                  b.getUnitAttr());
  return buffer;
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
