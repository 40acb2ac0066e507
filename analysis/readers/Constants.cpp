//===- Constants.cpp - The factors that are known at compile time ---------===//

#include "analysis/readers/Constants.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/Endian.h"

using namespace mlir;

namespace deeptile {

static memref::GlobalOp findConstant(const Contraction &match, Operand factor,
                                     SymbolTableCollection &symbols) {
  const Expression &expression = match.body.factor(factor);
  Value input = expression.inputs[0]->get();
  auto type = dyn_cast<MemRefType>(input.getType());
  if (expression.inputs.size() != 1 || !type ||
      match.problem.factor(factor).operations != 0 ||
      !type.getElementType().isIntOrFloat() ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type.getElementTypeBitWidth()))
    return nullptr;
  auto [strides, offset] = type.getStridesAndOffset();
  if (ShapedType::isDynamic(offset) || ShapedType::isDynamicShape(strides))
    return nullptr;
  for (const Dim &dim : match.problem.dims)
    if (indexes(dim.axis, factor) &&
        (dim.dynamic || (dim.strides[factor] == 0 && dim.extent > 1)))
      return nullptr;

  // The offset of a memref.view does not show in any type.
  while (auto view = input.getDefiningOp<ViewLikeOpInterface>()) {
    if (isa<memref::ViewOp>(view))
      return nullptr;
    input = view.getViewSource();
  }
  auto get = input.getDefiningOp<memref::GetGlobalOp>();
  if (!get || get.getType().getElementType() != type.getElementType())
    return nullptr;
  auto global =
      symbols.lookupNearestSymbolFrom<memref::GlobalOp>(get, get.getNameAttr());
  ElementsAttr value = global.getConstantInitValue();
  auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
  bool hasData =
      resource ? static_cast<int64_t>(resource.getData().size()) ==
                     value.getNumElements() * bitsOf(type.getElementType()) / 8
               : isa_and_nonnull<DenseElementsAttr>(value) && !value.isSplat();
  return hasData && global.isPrivate() ? global : nullptr;
}

ArrayRef<char> rawData(memref::GlobalOp global) {
  Attribute value = global.getInitialValueAttr();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return resource.getData();
  return cast<DenseElementsAttr>(value).getRawData();
}

/// A bf16 is denormal if its exponent is 0 and its seven other bits are not.
static Denormals searchBf16(ArrayRef<char> data) {
  for (size_t at = 0; at < data.size(); at += 2) {
    uint16_t bits =
        llvm::support::endian::read16(&data[at], llvm::endianness::native);
    if ((bits & 0x7f80) == 0 && (bits & 0x7f) != 0)
      return Denormals::Present;
  }
  return Denormals::Absent;
}

static int64_t countUses(Value buffer) {
  int64_t count = 0;
  for (Operation *user : buffer.getUsers())
    count += isa<ViewLikeOpInterface>(user) ? countUses(user->getResult(0)) : 1;
  return count;
}

static double bytesOf(memref::GlobalOp global) {
  MemRefType type = global.getType();
  return static_cast<double>(type.getNumElements()) *
         type.getElementTypeBitWidth() / 8;
}

ConstantUses::ConstantUses(Operation *root,
                           MutableArrayRef<Decision> decisions) {
  if (!isa<ModuleOp>(root))
    return;
  root->walk([&](memref::GetGlobalOp get) {
    constants[get.getName()].otherUses += countUses(get);
  });
  SymbolTableCollection symbols;
  for (Decision &decision : decisions)
    for (Operand factor : kFactors) {
      memref::GlobalOp global =
          decision.match ? findConstant(*decision.match, factor, symbols)
                         : nullptr;
      if (!global)
        continue;
      decision.match->constants[factor] = global;
      std::vector<int64_t> view = {static_cast<int64_t>(factor)};
      for (const Dim &dim : decision.match->problem.dims)
        if (indexes(dim.axis, factor))
          view.insert(view.end(), {static_cast<int64_t>(dim.axis), dim.extent,
                                   dim.strides[factor]});
      Constant &constant = constants[global.getSymName()];
      if (constant.view.empty()) {
        constant.view = view;
        totalBytes += bytesOf(global);
      }
      constant.otherUses -= constant.view == view ? 1 : 0;
    }
}

ConstantUses::Constant *ConstantUses::find(memref::GlobalOp global) {
  auto entry = global ? constants.find(global.getSymName()) : constants.end();
  return entry != constants.end() && entry->second.otherUses == 0
             ? &entry->second
             : nullptr;
}

Problem ConstantUses::describe(const Contraction &match, Problem problem) {
  for (Operand factor : kFactors) {
    memref::GlobalOp global = match.constants[factor];
    if (!global)
      continue;
    Factor &source = problem.factor(factor);
    source.constant = find(global) != nullptr;
    // A model reads all its other weights before it comes back to these.
    source.bytesBetweenRuns = std::max(totalBytes - bytesOf(global), 0.0);
    Value element = stripFloatExtensions(match.body.factor(factor).root);
    if (!isa<BlockArgument>(element) || !element.getType().isBF16())
      continue;
    auto [entry, isNew] = denormals.try_emplace(global);
    if (isNew)
      entry->second = searchBf16(rawData(global));
    source.denormals = entry->second;
  }
  return problem;
}

void ConstantUses::constrain(const Contraction &match, Problem &problem,
                             Pins &pins) {
  for (Operand factor : kFactors) {
    Constant *constant = find(match.constants[factor]);
    std::optional<Plan> first = constant ? constant->first : std::nullopt;
    if (!first)
      continue;
    if (first->packing(factor) != Packing::Constant)
      problem.factor(factor).constant = false;
    if (!problem.factor(factor).constant || pins[Setting::InstructionId] ||
        pins[Setting::VectorAxis] || !first->instruction().computes(problem))
      continue;
    Axis axis = ownAxis(factor);
    for (Setting setting :
         {packSetting(factor), innermostSetting(axis), tileDimSetting(axis),
          Setting::KTileDim, Setting::VectorAxis, Setting::InstructionId})
      pins[setting] = pins[setting].value_or((*first)[setting]);
  }
}

void ConstantUses::record(const Contraction &match,
                          const PlannedVariant &variant) {
  for (Operand factor : kFactors)
    if (Constant *constant = find(match.constants[factor]);
        constant && !constant->first)
      constant->first = variant.plan;
}

} // namespace deeptile
