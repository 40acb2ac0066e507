//===- Scratch.cpp - Packed copies of operands ----------------------------===//

#include "passes/nest/Scratch.h"

#include "passes/nest/Product.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace deeptile {

/// Rows that are a multiple of this many bytes apart get one more cache line
/// between them, so that they spread over the cache's sets. Rows of whole half
/// pages get 17: a load waits for an earlier store to the same place in any
/// page, and stores to rows one line apart would cover many places in a row.
static constexpr int64_t kConflictBytes = 512;

static Index padRow(IndexBuilder &b, Index elements, int64_t elementBytes) {
  std::optional<int64_t> count = getConstantIntValue(elements);
  if (!count || *count * elementBytes < kLineBytes)
    return elements;
  int64_t bytes = roundUp(*count * elementBytes, kLineBytes);
  if (bytes % kConflictBytes == 0)
    bytes += kLineBytes * (bytes % (kPageBytes / 2) == 0 ? 17 : 1);
  return b.index(bytes / elementBytes);
}

Layout::Layout(IndexBuilder &b, const Problem &problem, const Schedule &s,
               Operand operand, ArrayRef<Index> box)
    : strides(problem.rank(), b.index(0)), size(b.index(1)),
      panelDim(s.tileDim[operand == Operand::C ? s.grid.columnAxis
                                               : ownAxis(operand)]),
      depthDim(s.tileDim[Axis::K]) {
  SmallVector<bool> placed(problem.rank());
  auto place = [&](int d, Index count) {
    if (placed[d])
      return;
    placed[d] = true;
    strides[d] = size;
    size = b.mul(size, count);
    if (!isOneInteger(count) || d == depthDim)
      outermostDim = d;
  };
  if (operand == Operand::C) {
    place(panelDim, padRow(b, box[panelDim], problem.sum.bytes()));
    for (int d : problem.dimsByStride(operand))
      place(d, box[d]);
    return;
  }

  bool interleaved = s.layout[operand] == PanelLayout::Interleaved;
  if (interleaved) {
    Axis axis = ownAxis(operand);
    depth = s.instruction.depth;
    panelWidth = s.innermost[axis];
    size = b.index(depth);
    place(panelDim, b.index(roundUp(panelWidth, s.grid.unit[axis])));
  }
  place(depthDim, b.ceilDiv(box[depthDim], b.index(depth)));
  SmallVector<unsigned> dims = dimsOf(problem, operand);
  for (unsigned d : llvm::reverse(dims))
    if (problem.dims[d].axis == Axis::K)
      place(static_cast<int>(d), box[d]);
  if (!interleaved)
    size = padRow(b, size, kernelElementBytes(problem, s, operand));
  place(panelDim, box[panelDim]);
  for (unsigned d : llvm::reverse(dims))
    place(static_cast<int>(d), box[d]);
  panelStride = size;
  if (interleaved)
    size = b.mul(size, b.ceilDiv(box[panelDim], b.index(panelWidth)));
}

Index Scratch::offsetOf(IndexBuilder &b, const Problem &problem,
                        const Box &box) const {
  Index offset = start;
  for (unsigned d : dimsOf(problem, operand)) {
    Index at =
        b.div(b.sub(box.offsets[d], origin.offsets[d]), origin.spacings[d]);
    Index stride = layout.strides[d];
    if (static_cast<int>(d) == layout.panelDim && layout.panelWidth != 0) {
      at = b.div(at, b.index(layout.panelWidth));
      stride = layout.panelStride;
    } else if (static_cast<int>(d) == layout.depthDim) {
      at = b.div(at, b.index(layout.depth));
    }
    offset = b.add(offset, b.mul(at, stride));
  }
  return offset;
}

View Scratch::view(IndexBuilder &b, const Problem &problem,
                   const Box &box) const {
  Index offset = offsetOf(b, problem, box), depth = b.index(layout.depth);
  SmallVector<Index> sizes, strides;
  SmallVector<AffineExpr> indices;
  for (unsigned d : dimsOf(problem, operand)) {
    sizes.push_back(box.sizes[d]);
    strides.push_back(box.spacings[d] == origin.spacings[d]
                          ? layout.strides[d]
                          : b.mul(layout.strides[d], box.spacings[d]));
    indices.push_back(b.getAffineDimExpr(d));
    if (static_cast<int>(d) == layout.depthDim) {
      sizes.back() = b.ceilDiv(sizes.back(), depth);
      indices.back() = indices.back().floorDiv(layout.depth);
    }
  }
  if (layout.depth > 1) {
    sizes.push_back(depth);
    strides.push_back(b.index(1));
    indices.push_back(b.getAffineDimExpr(layout.depthDim) % layout.depth);
  }
  return {b.make<memref::ReinterpretCastOp>(buffer, offset, sizes, strides),
          AffineMap::get(problem.rank(), 0, indices, b.getContext())};
}

Value Scratch::range(IndexBuilder &b, Index offset, Index size) const {
  return b.make<memref::ReinterpretCastOp>(buffer, offset, ArrayRef(size),
                                           ArrayRef(b.index(1)));
}

} // namespace deeptile
