//===- Lookahead.cpp - Fetches what the next tiles will read --------------===//

#include "passes/nest/Lookahead.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace deeptile {

static void prefetch(IndexBuilder &b, Value buffer, ArrayRef<Index> indices) {
  b.make<memref::PrefetchOp>(buffer,
                             getValueOrCreateConstantIndexOp(b, b.loc, indices),
                             /*isWrite=*/false,
                             /*localityHint=*/2U, /*isDataCache=*/true);
}

static int64_t elementsPerLine(const Problem &problem, Operand operand) {
  return ceilDiv(kLineBytes, problem.storedBytes(operand));
}

/// Where `operand`'s contiguous dimension is among those of its views.
static size_t findContiguous(const Problem &problem, Operand operand) {
  SmallVector<unsigned> dims = dimsOf(problem, operand);
  return llvm::find_if(dims,
                       [&](unsigned d) {
                         return problem.dims[d].strides[operand] == 1;
                       }) -
         dims.begin();
}

void Lookahead::prepare(Operand operand,
                        function_ref<Value(int64_t)> allocate) {
  // Of a factor's inputs, this is the one that the problem describes.
  SmallVector<unsigned> dims = dimsOf(problem, operand);
  const Value *view = llvm::find_if(product.views[operand], [&](Value input) {
    return llvm::all_of_zip(
        dims,
        input.getDefiningOp<memref::ReinterpretCastOp>().getMixedStrides(),
        [&](unsigned d, Index stride) {
          int64_t planned = problem.dims[d].strides[operand];
          return getConstantIntValue(stride).value_or(
                     std::max<int64_t>(planned, 2)) == planned;
        });
  });
  if (view == product.views[operand].end())
    return;
  SmallVector<Index> viewStrides =
      view->getDefiningOp<memref::ReinterpretCastOp>().getMixedStrides();

  Sizes box = largestBox(problem, s, s.aheadAt[operand]);
  int64_t run = 1, perLine = elementsPerLine(problem, operand);
  bool aligned = true;
  SmallVector<Index> counts, strides;
  for (int d : problem.dimsByStride(operand)) {
    Index stride = viewStrides[llvm::find(dims, d) - dims.begin()];
    if (isConstantIntValue(stride, run)) {
      run *= box[d];
      continue;
    }
    aligned &= getConstantIntValue(stride).value_or(1) % perLine == 0;
    if (box[d] == 1 || isZeroInteger(stride))
      continue;
    counts.insert(counts.begin(), b.index(box[d]));
    strides.insert(strides.begin(), stride);
  }
  // A run that is not aligned may reach into one more line.
  counts.push_back(b.index(ceilDiv(
      run + (aligned && run % perLine == 0 ? 0 : perLine - 1), perLine)));

  Lines &lines = prepared[operand];
  lines.view = *view;
  lines.count = computeProduct(
      getConstantIntValues(counts).value_or(SmallVector<int64_t>()));
  // The lines of one run need no table.
  if (strides.empty())
    return;
  lines.table = allocate(lines.count);
  Index entry = b.index(0), offset = b.index(0);
  OpBuilder::InsertionGuard guard(b);
  for (auto [i, count] : llvm::enumerate(counts)) {
    Value from = b.value(0), to = b.value(count);
    auto loop = b.make<scf::ForOp>(from, to, b.value(1));
    b.setInsertionPointToStart(loop.getBody());
    Value at = loop.getInductionVar();
    entry = b.add(b.mul(entry, count), at);
    offset = b.add(offset,
                   i < strides.size()
                       ? b.mul(at, strides[i])
                       : b.min(b.mul(at, b.index(perLine)), b.index(run - 1)));
  }
  Value stored = b.value(offset);
  b.make<memref::StoreOp>(stored, lines.table, b.value(entry));
}

/// Where the box at `position` starts, in this pass of the loops or the next.
SmallVector<Index> Lookahead::blockOffsets(int position, bool next) {
  SmallVector<Index> offsets = cursor.box.offsets;
  Value carry;
  for (int at = static_cast<int>(loops.size()) - 1;
       at >= 0 && (next || at >= position); --at) {
    const Loop &loop = s.loops[at];
    Index now = loops[at].getInductionVar(), then = b.index(0);
    if (at < position) {
      Index stepped = b.add(now, b.index(loop.step));
      Value wraps = b.compare(arith::CmpIPredicate::uge, stepped,
                              loops[at].getUpperBound());
      then = b.select(wraps, then, stepped);
      if (carry)
        then = b.select(carry, then, now);
      carry = b.both(carry, wraps);
    }
    if (loop.spread)
      now = b.div(now, b.index(loop.step));
    offsets[loop.dim] = b.add(b.sub(offsets[loop.dim], now), then);
  }
  return offsets;
}

/// Shares `lines` among the tile ops in the box at `position`.
void Lookahead::buildShare(int position, int64_t lines,
                           function_ref<void(Value)> prefetch) {
  Index tile = b.index(0);
  int64_t tiles = 1;
  for (int at = position; at < static_cast<int>(loops.size()); ++at) {
    const Loop &loop = s.loops[at];
    Index step = b.index(loop.step);
    tile = b.mul(tile, b.ceilDiv(loops[at].getUpperBound(), step));
    tile = b.add(tile, b.div(loops[at].getInductionVar(), step));
    tiles = std::min(
        tiles * std::min(ceilDiv(s.boxAt(at)[loop.dim], loop.step), lines),
        lines);
  }
  int64_t passes = std::min(countKernelPasses(problem, s), lines);
  int64_t share = std::min(std::clamp(ceilDiv(lines, tiles), passes,
                                      kMostPrefetchesPerPass * passes),
                           lines);
  Index first = b.min(b.mul(tile, b.index(share)), b.index(lines - share));

  Value from = b.value(0), to = b.value(share);
  auto loop = b.make<scf::ForOp>(from, to, b.value(1));
  loop->setAttr(kAheadAttr, b.getUnitAttr());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  prefetch(b.value(b.add(first, loop.getInductionVar())));
}

void Lookahead::prefetchBlocks() {
  for (Operand operand : kOperands) {
    const Lines &lines = prepared[operand];
    int position = s.aheadAt[operand];
    if (!lines.view || position > static_cast<int>(loops.size()))
      continue;
    // Staged sums go to C at the end of their own block.
    SmallVector<Index> start =
        pick(blockOffsets(position, operand != Operand::C || !s.stagesSums()),
             dimsOf(problem, operand));
    buildShare(position, lines.count, [&](Value line) {
      Index &along = start[findContiguous(problem, operand)];
      along = b.add(
          along, lines.table
                     ? b.make<memref::LoadOp>(lines.table, line).getResult()
                     : b.mul(line, b.index(elementsPerLine(problem, operand))));
      prefetch(b, lines.view, start);
    });
  }
}

void Lookahead::prefetchPanel(const Scratch &constant) {
  const Layout &layout = constant.layout;
  int position = s.lastMove(problem, constant.operand, s.depth());
  if (!layout.hasPanels() || position == 0 ||
      position >= static_cast<int>(loops.size()))
    return;
  int64_t perLine = elementsPerLine(problem, constant.operand);
  Box next = cursor.box;
  next.offsets = blockOffsets(position, /*next=*/true);
  Index start = constant.offsetOf(b, next);
  buildShare(
      position,
      ceilDiv(s.boxAt(position)[layout.groupDim] * layout.panelWidth, perLine),
      [&](Value line) {
        prefetch(b, constant.buffer,
                 b.add(start, b.mul(line, b.index(perLine))));
      });
}

} // namespace deeptile
