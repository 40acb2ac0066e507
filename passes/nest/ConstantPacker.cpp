//===- ConstantPacker.cpp - Packs constant factors at compile time --------===//

#include "passes/nest/ConstantPacker.h"

#include "analysis/readers/Constants.h"
#include "passes/nest/Product.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace deeptile {

namespace {
/// For each index along one dimension, its offsets in the source and the copy.
using Offsets = std::vector<std::pair<int64_t, int64_t>>;
using Resources = llvm::DenseSet<DialectResourceBlobManager::BlobEntry *>;
} // namespace

static int64_t known(Index index) {
  return cast<IntegerAttr>(cast<Attribute>(index)).getInt();
}

static Offsets listOffsets(const Dim &dim, int d, int64_t stride,
                           const Layout &layout) {
  Offsets offsets;
  for (int64_t i = 0, step = known(layout.strides[d]); i < dim.extent; ++i) {
    int64_t to = i * step;
    if (d == layout.panelDim)
      to = i / layout.panelWidth * known(layout.panelStride) +
           i % layout.panelWidth * step;
    else if (d == layout.groupDim)
      to = i / layout.group * step + i % layout.group;
    offsets.emplace_back(i * stride, to);
  }
  return offsets;
}

static void copyElements(ArrayRef<Offsets> dims, int64_t bytes,
                         const char *source, char *copy) {
  for (auto [from, to] : dims.back())
    if (dims.size() == 1)
      std::memcpy(copy + to * bytes, source + from * bytes, bytes);
    else
      copyElements(dims.drop_back(), bytes, source + from * bytes,
                   copy + to * bytes);
}

Value ConstantPacker::pack(IndexBuilder &b, const Contraction &match,
                           Operand factor, const Layout &layout) {
  memref::GlobalOp original = match.constants[factor];
  Addressed input = match.address(match.body.factor(factor).inputs[0]);
  auto type = cast<MemRefType>(input.value.getType());
  auto [ownStrides, offset] = type.getStridesAndOffset();
  SmallVector<int64_t> strides = match.space.addressing(input, ownStrides);
  offset += strides.back();

  std::vector<int64_t> key = {offset, layout.panelWidth, layout.group,
                              known(layout.size)};
  for (unsigned d : dimsOf(match.problem, factor))
    key.insert(key.end(), {match.problem.dims[d].extent, strides[d],
                           known(layout.strides[d])});
  memref::GlobalOp &global = packed[{original, key}];
  if (!global) {
    int64_t bytes = type.getElementTypeBitWidth() / 8,
            size = known(layout.size);
    AsmResourceBlob blob =
        HeapAsmResourceBlob::allocate(size * bytes, kLineBytes);
    llvm::fill(blob.getMutableData(), 0);
    std::vector<Offsets> dims;
    for (int d : match.problem.dimsByStride(factor))
      dims.push_back(listOffsets(match.problem.dims[d], d, strides[d], layout));
    copyElements(dims, bytes, rawData(original).data() + offset * bytes,
                 blob.getMutableData().data());

    std::string name = (original.getSymName() + "_packed").str();
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(original);
    global = b.make<memref::GlobalOp>(
        name, b.getStringAttr("private"),
        MemRefType::get(size, type.getElementType()),
        DenseResourceElementsAttr::get(
            RankedTensorType::get(size, type.getElementType()), name,
            std::move(blob)),
        /*constant=*/true, b.getI64IntegerAttr(kLineBytes));
    // The table is made before the name can clash, and then renames the global.
    global->remove();
    symbols.getSymbolTable(original->getParentOp())
        .insert(global, Block::iterator(original));
    originals.insert(original);
  }
  return b.make<memref::GetGlobalOp>(global.getType(), global.getSymName());
}

/// Frees the data of each of `resources` that nothing in `root` refers to.
static void freeUnused(Operation *root, Resources resources) {
  AttrTypeWalker walker;
  walker.addWalk([&](DenseResourceElementsAttr used) {
    resources.erase(used.getRawHandle().getResource());
  });
  root->walk([&](Operation *op) { walker.walk(op->getAttrDictionary()); });
  for (auto *resource : resources)
    resource->setBlob({});
}

void ConstantPacker::eraseOriginals(Operation *root) {
  if (originals.empty())
    return;
  SymbolUserMap users(symbols, root);
  Resources resources;
  for (memref::GlobalOp global : originals.takeVector()) {
    if (!users.useEmpty(global))
      continue;
    if (auto resource =
            dyn_cast<DenseResourceElementsAttr>(global.getInitialValueAttr()))
      resources.insert(resource.getRawHandle().getResource());
    symbols.getSymbolTable(global->getParentOp()).erase(global);
  }
  packed.clear();
  if (root->hasAttr(kOwnsResourcesAttr))
    freeUnused(root, std::move(resources));
}

} // namespace deeptile
