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

static constexpr std::pair<const char *, bool KernelSpec::*> kFlags[] = {
    {"swapped", &KernelSpec::swapsFactors},
    {"nested", &KernelSpec::nested},
    {"rowsAlongK", &KernelSpec::rowsAlongK},
    {"padded", &KernelSpec::padded},
    {"dynamicPitch", &KernelSpec::dynamicPitch},
    {"searchesA", &KernelSpec::searchesA},
    {"searchesB", &KernelSpec::searchesB},
    {"guarded", &KernelSpec::guarded}};

void setKernelSpec(Operation *op, const KernelSpec &spec) {
  Builder b(op->getContext());
  NamedAttrList fields;
  fields.set("instruction", b.getStringAttr(spec.instruction->name));
  fields.set("vectorAxis", b.getStringAttr(nameOf(spec.vectorAxis)));
  fields.set("outerAxis", b.getStringAttr(nameOf(spec.outerAxis)));
  fields.set("loops", b.getDenseI64ArrayAttr({&spec.loop[Axis::M], 3}));
  fields.set("tile", b.getDenseI64ArrayAttr({&spec.tile[Axis::M], 3}));
  fields.set("depth", b.getI64IntegerAttr(spec.depth));
  fields.set("panels", b.getDenseI64ArrayAttr(spec.panelWidth));
  fields.set("prefetch", b.getDenseI64ArrayAttr(spec.prefetch));
  for (auto [name, flag] : kFlags)
    if (spec.*flag)
      fields.set(name, b.getUnitAttr());
  op->setAttr(kTileAttr, fields.getDictionary(op->getContext()));
}

FailureOr<std::optional<KernelSpec>> getKernelSpec(linalg::LinalgOp op) {
  auto fields = op->getAttrOfType<DictionaryAttr>(kTileAttr);
  if (!fields)
    return std::optional<KernelSpec>();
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
  KernelSpec spec;
  Attribute depth = fields.get("depth");
  spec.depth = depth ? getConstantIntValue(depth).value_or(0) : 0;
  for (const Instruction &row : instructionTable())
    if (names("instruction", row.name))
      spec.instruction = &row;
  const Axis *axis = llvm::find_if(
      kTileAxes, [&](Axis axis) { return names("vectorAxis", nameOf(axis)); });
  if (!spec.instruction || axis == std::end(kTileAxes) ||
      !triple("loops", 0, static_cast<int64_t>(op.getNumLoops()) - 1,
              &spec.loop[Axis::M]) ||
      !triple("tile", 1, kMaxExtent, &spec.tile[Axis::M]) || spec.depth < 1 ||
      !triple("panels", 0, INT32_MAX, spec.panelWidth.data()) ||
      !triple("prefetch", 0, INT32_MAX, spec.prefetch.data()))
    return emitError(op.getLoc()) << "'" << kTileAttr << "' is malformed";
  spec.vectorAxis = *axis;
  spec.outerAxis = names("outerAxis", nameOf(Axis::N)) ? Axis::N : Axis::M;
  for (auto [name, flag] : kFlags)
    spec.*flag = fields.contains(name);
  return std::optional(spec);
}

} // namespace deeptile
