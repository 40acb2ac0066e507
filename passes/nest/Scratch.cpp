//===- Scratch.cpp - Packed copies of operands ----------------------------===//

#include "passes/nest/Scratch.h"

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

Layout::Layout(IndexBuilder &b, const PackedLayout &packed, ArrayRef<Index> box)
    : PackedLayout(packed), dims(order.begin(), order.begin() + rank),
      strides(box.size(), b.index(0)), size(b.index(group)) {
  for (int i = 0; i < rank; ++i) {
    int d = order[i];
    Index count = d == panelDim   ? b.index(paddedWidth)
                  : d == groupDim ? b.ceilDiv(box[d], b.index(group))
                                  : box[d];
    strides[d] = size;
    size = b.mul(size, count);
    if (i + 1 == rowRank)
      size = padRow(b, size, elementBytes);
    if (!isOneInteger(count) || d == groupDim)
      outermostDim = d;
  }
  llvm::sort(dims);
  panelStride = size;
  if (hasPanels())
    size = b.mul(size, b.ceilDiv(box[panelDim], b.index(panelWidth)));
}

Index Scratch::offsetOf(IndexBuilder &b, const Box &box) const {
  Index offset = start;
  for (unsigned d : layout.dims) {
    Index at =
        b.div(b.sub(box.offsets[d], origin.offsets[d]), origin.spacings[d]);
    Index stride = layout.strides[d];
    if (static_cast<int>(d) == layout.panelDim) {
      at = b.div(at, b.index(layout.panelWidth));
      stride = layout.panelStride;
    } else if (static_cast<int>(d) == layout.groupDim) {
      at = b.div(at, b.index(layout.group));
    }
    offset = b.add(offset, b.mul(at, stride));
  }
  return offset;
}

View Scratch::view(IndexBuilder &b, const Box &box) const {
  Index offset = offsetOf(b, box), depth = b.index(layout.group);
  SmallVector<Index> sizes, strides;
  SmallVector<AffineExpr> indices;
  for (unsigned d : layout.dims) {
    sizes.push_back(box.sizes[d]);
    strides.push_back(box.spacings[d] == origin.spacings[d]
                          ? layout.strides[d]
                          : b.mul(layout.strides[d], box.spacings[d]));
    indices.push_back(b.getAffineDimExpr(d));
    if (static_cast<int>(d) == layout.groupDim) {
      sizes.back() = b.ceilDiv(sizes.back(), depth);
      indices.back() = indices.back().floorDiv(layout.group);
    }
  }
  if (layout.group > 1) {
    sizes.push_back(depth);
    strides.push_back(b.index(1));
    indices.push_back(b.getAffineDimExpr(layout.groupDim) % layout.group);
  }
  return {b.make<memref::ReinterpretCastOp>(buffer, offset, sizes, strides),
          AffineMap::get(box.sizes.size(), 0, indices, b.getContext())};
}

Value Scratch::range(IndexBuilder &b, Index offset, Index size) const {
  return b.make<memref::ReinterpretCastOp>(buffer, offset, ArrayRef(size),
                                           ArrayRef(b.index(1)));
}

} // namespace deeptile
