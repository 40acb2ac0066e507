//===- Tags.cpp - What the nest builder tells the kernel emitter ----------===//

#include "passes/nest/Tags.h"

using namespace mlir;

namespace deeptile {

static constexpr llvm::StringLiteral kSizesAttr = "deep_tile.sizes";
static constexpr llvm::StringLiteral kTileAttr = "deep_tile.tile";

int64_t largestSize(const PossibleSizes &sizes) {
  return sizes.empty() ? kMaxExtent : *llvm::max_element(sizes);
}

PossibleSizes cutSizes(const PossibleSizes &sizes, int64_t step) {
  if (step == 1)
    return {1};
  PossibleSizes pieces;
  for (int64_t size : sizes)
    for (int64_t piece : {std::min(size, step), size % step})
      if (piece != 0 && !llvm::is_contained(pieces, piece))
        pieces.push_back(piece);
  return pieces;
}

void setPossibleSizes(linalg::LinalgOp op, ArrayRef<PossibleSizes> sizes) {
  Builder b(op.getContext());
  op->setAttr(kSizesAttr,
              b.getArrayAttr(llvm::map_to_vector(
                  sizes, [&](const PossibleSizes &loop) -> Attribute {
                    return b.getI64ArrayAttr(loop);
                  })));
}

/// The positive integers in `attribute`, if it is an array of them.
static PossibleSizes readSizes(Attribute attribute) {
  PossibleSizes sizes;
  if (auto array = dyn_cast<ArrayAttr>(attribute))
    for (Attribute element : array) {
      sizes.push_back(getConstantIntValue(element).value_or(0));
      if (sizes.back() < 1)
        return {};
    }
  return sizes;
}

SmallVector<PossibleSizes> getPossibleSizes(linalg::LinalgOp op) {
  auto recorded = op->getAttrOfType<ArrayAttr>(kSizesAttr);
  SmallVector<PossibleSizes> sizes;
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges()))
    if (ShapedType::isStatic(extent))
      sizes.push_back({extent});
    else if (recorded && recorded.size() == op.getNumLoops())
      sizes.push_back(readSizes(recorded[loop]));
    else
      sizes.emplace_back();
  return sizes;
}

void TileTag::attachTo(Operation *op) const {
  Builder b(op->getContext());
  NamedAttrList fields;
  fields.set("instruction", b.getStringAttr(instruction->name));
  fields.set("vectorAxis", b.getStringAttr(nameOf(vectorAxis)));
  fields.set("outerAxis", b.getStringAttr(nameOf(outerAxis)));
  fields.set("loops", b.getDenseI64ArrayAttr({&loop[Axis::M], 3}));
  fields.set("block", b.getDenseI64ArrayAttr({&innermost[Axis::M], 3}));
  fields.set("prefetch", b.getDenseI64ArrayAttr(prefetch));
  if (swapsFactors)
    fields.set("swapped", b.getUnitAttr());
  if (padded)
    fields.set("padded", b.getUnitAttr());
  if (guarded)
    fields.set("guarded", b.getUnitAttr());
  op->setAttr(kTileAttr, fields.getDictionary(op->getContext()));
}

FailureOr<std::optional<TileTag>> TileTag::read(linalg::LinalgOp op) {
  auto fields = op->getAttrOfType<DictionaryAttr>(kTileAttr);
  if (!fields)
    return std::optional<TileTag>();
  auto names = [&](StringRef field, StringRef text) {
    return fields.get(field) == StringAttr::get(op.getContext(), text);
  };
  auto triple = [&](StringRef field, int64_t low, int64_t high, int64_t *to) {
    auto array = fields.getAs<DenseI64ArrayAttr>(field);
    if (!array || array.size() != 3)
      return false;
    llvm::copy(array.asArrayRef(), to);
    return std::all_of(to, to + 3,
                       [&](int64_t v) { return low <= v && v <= high; });
  };
  TileTag tag;
  for (const Instruction &row : instructionTable())
    if (names("instruction", row.name))
      tag.instruction = &row;
  const Axis *axis = llvm::find_if(
      kTileAxes, [&](Axis axis) { return names("vectorAxis", nameOf(axis)); });
  if (!tag.instruction || axis == std::end(kTileAxes) ||
      !triple("loops", 0, static_cast<int64_t>(op.getNumLoops()) - 1,
              &tag.loop[Axis::M]) ||
      !triple("block", 1, kMaxExtent, &tag.innermost[Axis::M]) ||
      !triple("prefetch", 0, INT32_MAX, tag.prefetch.data()))
    return emitError(op.getLoc()) << "'" << kTileAttr << "' is malformed";
  tag.vectorAxis = *axis;
  tag.outerAxis = names("outerAxis", nameOf(Axis::N)) ? Axis::N : Axis::M;
  tag.swapsFactors = fields.contains("swapped");
  tag.padded = fields.contains("padded");
  tag.guarded = fields.contains("guarded");
  return std::optional(tag);
}

} // namespace deeptile
