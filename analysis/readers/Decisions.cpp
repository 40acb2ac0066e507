//===- Decisions.cpp - The plans for all contractions in some IR ----------===//

#include "analysis/readers/Decisions.h"

#include "analysis/model/Planner.h"
#include "analysis/readers/PinReader.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace deeptile {

/// Pinned blocks along a dynamic axis are allocated whole, whatever its extent.
static constexpr double kMaxDynamicScratchBytes = 1 << 30;

memref::GlobalOp findConstant(const Contraction &match, Operand factor) {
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
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      get, get.getNameAttr());
  ElementsAttr value = global.getConstantInitValue();
  auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
  bool hasData =
      resource ? static_cast<int64_t>(resource.getData().size()) ==
                     value.getNumElements() * bitsOf(type.getElementType()) / 8
               : isa_and_nonnull<DenseElementsAttr>(value) && !value.isSplat();
  return hasData && global.isPrivate() ? global : nullptr;
}

namespace {

/// Keeps each constant stored once: it is packed only if all its uses are
/// factors that see it alike, and then they all share the first one's layout.
class ConstantUses {
public:
  ConstantUses(Operation *root, ArrayRef<Decision> decisions);

  /// `problem`, which is one of `match`, with what is known of its constants.
  Problem describe(const Contraction &match, Problem problem);
  /// Makes `problem` and `pins` keep to the layouts that are already chosen.
  void constrain(const Contraction &match, Problem &problem, Pins &pins);
  void record(const Contraction &match, const PlannedVariant &variant);

private:
  struct Constant {
    int64_t otherUses = 0;
    std::vector<int64_t> view;
    std::optional<Plan> first;
  };
  /// Null unless `global` may be packed.
  Constant *find(memref::GlobalOp global);

  llvm::StringMap<Constant> constants;
  /// Of all that contractions read.
  double totalBytes = 0;
};

} // namespace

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

ConstantUses::ConstantUses(Operation *root, ArrayRef<Decision> decisions) {
  if (!isa<ModuleOp>(root))
    return;
  root->walk([&](memref::GetGlobalOp get) {
    constants[get.getName()].otherUses += countUses(get);
  });
  for (const Decision &decision : decisions)
    for (Operand factor : kFactors) {
      memref::GlobalOp global =
          decision.match ? findConstant(*decision.match, factor) : nullptr;
      if (!global)
        continue;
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
    memref::GlobalOp global = findConstant(match, factor);
    if (!global)
      continue;
    Factor &source = problem.factor(factor);
    source.constant = find(global) != nullptr;
    // A model reads all its other weights before it comes back to these.
    source.bytesBetweenRuns = std::max(totalBytes - bytesOf(global), 0.0);
  }
  return problem;
}

void ConstantUses::constrain(const Contraction &match, Problem &problem,
                             Pins &pins) {
  for (Operand factor : kFactors) {
    Constant *constant = find(findConstant(match, factor));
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
    if (Constant *constant = find(findConstant(match, factor));
        constant && !constant->first)
      constant->first = variant.plan;
}

static LogicalResult plan(Decision &decision, const Contraction &match,
                          Target target, ConstantUses &constants) {
  FailureOr<Pins> pins = readPins(decision.op, match.problem, target);
  if (failed(pins))
    return failure();
  decision.pins = *pins;
  if (isInsideParallelLoop(decision.op))
    target.threads = 1;
  std::vector<Variant> variants =
      listVariants(constants.describe(match, match.problem));
  if (!match.smallScalars.empty()) {
    variants.insert(
        variants.begin(),
        listVariants(constants.describe(match, match.wideProblem)).back());
    variants[0].largeScalars = true;
  }
  // The general variant goes first, as it chooses the constants' layout.
  for (const Variant &variant : llvm::reverse(variants)) {
    PlannedVariant planned{variant, target, {}};
    planned.target.threads = variant.serial ? 1 : target.threads;
    planned.pinsThreads = llvm::any_of(kAxes, [&](Axis axis) {
      return decision.pins[threadsSetting(axis)].has_value();
    });
    Pins fixed = decision.pins;
    if (variant.largeScalars)
      fixed[Setting::InstructionId].reset();
    constants.constrain(match, planned.problem, fixed);
    planned.plan = choosePlan(planned.problem, planned.target, fixed);
    constants.record(match, planned);
    if (!planned.problem.otherExtents.empty() &&
        estimate(planned.problem, planned.target, planned.plan).blockBytes >
            kMaxDynamicScratchBytes)
      return emitError(decision.op.getLoc())
             << "'MBlock', 'NBlock' and 'KBlock' ask for more than 1 GiB of "
                "scratch memory along dynamic dimensions";
    // A wider class on the same axes may have the same plan.
    if (decision.variants.empty() || variant.largeScalars ||
        decision.variants[0].axes != variant.axes ||
        decision.variants[0].plan != planned.plan)
      decision.variants.insert(decision.variants.begin(), planned);
  }
  return success();
}

FailureOr<std::vector<Decision>> decide(Operation *root,
                                        const TargetOptions &options) {
  std::vector<Decision> decisions;
  root->walk([&](linalg::LinalgOp op) {
    if (isInsideNest(op))
      return;
    Decision decision;
    decision.op = op;
    if (llvm::Expected<Contraction> match = matchContraction(op))
      decision.match = std::move(*match);
    else
      decision.reason = toString(match.takeError());
    if (decision.match ||
        (op.getNumReductionLoops() > 0 && op.getNumDpsInputs() > 1))
      decisions.push_back(std::move(decision));
  });

  ConstantUses constants(root, decisions);
  TargetCache targets(options);
  if (!targets.lookup(decisions.empty() ? root : decisions[0].op))
    return failure();
  for (Decision &decision : decisions) {
    const Target *target = targets.lookup(decision.op);
    if (!target || (decision.match && failed(plan(decision, *decision.match,
                                                  *target, constants))))
      return failure();
  }
  return decisions;
}

} // namespace deeptile
