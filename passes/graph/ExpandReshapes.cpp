//===- ExpandReshapes.cpp - Reshapes that upstream can't lower ------------===//
//
// Upstream works a dynamic size of a memref.expand_shape out by dividing, and
// crashes if one dimension is split into two of them. The op states its sizes,
// so they need not be worked out.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/nest/IndexBuilder.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_EXPANDRESHAPESPASS
#include "passes/Passes.h.inc"

static void expand(memref::ExpandShapeOp op) {
  MemRefType type = op.getType();
  if (type.hasStaticShape())
    return;
  IndexBuilder b(op);
  auto source = b.make<memref::ExtractStridedMetadataOp>(op.getSrc());
  SmallVector<Index> sizes = op.getMixedOutputShape(), strides(sizes.size());
  for (auto [group, innermost] : llvm::zip_equal(
           op.getReassociationIndices(), source.getConstifiedMixedStrides())) {
    Index stride = innermost;
    for (int64_t dim : llvm::reverse(group)) {
      strides[dim] = stride;
      stride = b.mul(stride, sizes[dim]);
    }
  }
  // The new op must have as constants just what the type has.
  auto asInType = [&](int64_t stated, Index value) {
    return ShapedType::isStatic(stated) ? b.index(stated) : b.value(value);
  };
  auto [statedStrides, statedOffset] = type.getStridesAndOffset();
  for (int64_t dim : llvm::seq(type.getRank())) {
    sizes[dim] = asInType(type.getDimSize(dim), sizes[dim]);
    strides[dim] = asInType(statedStrides[dim], strides[dim]);
  }
  b.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, type, source.getBaseBuffer(),
      asInType(statedOffset, source.getOffset()), sizes, strides);
}

namespace {

struct ExpandReshapesPass : impl::ExpandReshapesPassBase<ExpandReshapesPass> {
  void runOnOperation() override { getOperation()->walk(expand); }
};

} // namespace
} // namespace deeptile
