//===- Survey.cpp - What the pipeline will decide -------------------------===//

#include "tools/deep-tile/Survey.h"

#include "analysis/readers/Decisions.h"
#include "passes/Passes.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace deeptile::tool {

static constexpr StringLiteral kSourceAttr = "deep_tile.source";
static constexpr StringLiteral kSourceNameAttr = "deep_tile.source_name";

std::string Finding::heading() const {
  return file.empty() ? name : formatv("{0}:{1}: {2}", file, line, name).str();
}

double Survey::peakOperationsPerCycle() const {
  double operations = 0;
  double cycles = 0;
  for (const Finding &finding : findings)
    for (const Choice &choice : finding.choices) {
      Estimate onAllThreads = estimate(choice.problem, target, choice.plan);
      operations += 2 * choice.problem.multiplyAdds();
      cycles += onAllThreads.peakSeconds * target.cyclesPerSecond;
    }
  return cycles > 0 ? operations / cycles : 0;
}

std::vector<Operation *> listSources(const jit::Module &module) {
  std::vector<Operation *> sources;
  module.op().walk([&](linalg::LinalgOp op) {
    if (isContraction(op))
      sources.push_back(op);
  });
  return sources;
}

void numberSources(jit::Module &module) {
  Builder builder(module.op());
  for (auto [index, op] : llvm::enumerate(listSources(module)))
    if (!op->hasAttr(kSourceAttr)) {
      op->setAttr(kSourceAttr, builder.getIndexAttr(index));
      op->setAttr(kSourceNameAttr, op->getName().getIdentifier());
    }
}

template <typename Ops>
static void addFusion(std::vector<std::string> &fused, const Twine &place,
                      Ops &&ops) {
  SmallVector<StringRef> names;
  for (Operation *op : ops)
    if (!op->hasTrait<OpTrait::ConstantLike>())
      names.push_back(op->getName().stripDialect());
  if (!names.empty())
    fused.push_back((place + ": " + llvm::join(names, ", ")).str());
}

static std::vector<std::string> listFusions(const Contraction &match) {
  std::vector<std::string> fused;
  if (match.fill)
    fused.emplace_back("fill");
  for (Operand factor : kFactors)
    addFusion(fused, Twine("into ") + nameOf(factor),
              match.body.factor(factor).ops);
  if (linalg::GenericOp epilogue = match.epilogue.op)
    addFusion(
        fused, "epilogue",
        llvm::make_pointer_range(epilogue.getBody()->without_terminator()));
  return fused;
}

static Finding describe(const Decision &decision) {
  Operation *op = decision.op;
  Finding finding;
  if (auto at = op->getLoc()->findInstanceOf<FileLineColLoc>()) {
    finding.file = at.getFilename().str();
    finding.line = at.getLine();
  }
  auto name = op->getAttrOfType<StringAttr>(kSourceNameAttr);
  finding.name = (name ? name : op->getName().getIdentifier()).str();
  if (auto source = op->getAttrOfType<IntegerAttr>(kSourceAttr))
    finding.source = source.getInt();
  finding.declined = decision.reason;
  if (!decision.match)
    return finding;
  finding.problem = decision.match->problem;
  finding.pins = decision.pins;
  finding.fused = listFusions(*decision.match);
  for (const PlannedVariant &variant : decision.variants)
    finding.choices.push_back(
        {decision.variants.size() > 1 ? variant.describe() : "",
         variant.problem, variant.target, variant.plan,
         estimate(variant.problem, variant.target, variant.plan)});
  return finding;
}

static TargetOptions targetOptionsOf(const jit::Options &options) {
  return {options.threads,     options.cpu,         options.triple,
          options.l1CacheSize, options.l2CacheSize, options.l3CacheSize,
          options.fastMath};
}

static Target targetOf(const jit::Module &module,
                       const TargetOptions &options) {
  std::optional<Target> target;
  orFail(jit::captureErrors(module.op(), [&] {
    target = readTarget(module.op(), options);
    return target.has_value();
  }));
  return *target;
}

Survey survey(const jit::Module &module, const jit::Options &options) {
  Survey found{targetOf(module, targetOptionsOf(options)), {}};
  jit::Module copy = module.clone();
  numberSources(copy);
  auto passes = PassManager::on<ModuleOp>(copy.op().getContext());
  buildBufferPipeline(passes, *PipelineOptions::createFromString(
                                  jit::formatTargetOptions(options)));
  std::optional<std::vector<Decision>> decisions;
  orFail(jit::captureErrors(copy.op(), [&] {
    if (succeeded(passes.run(copy.op())))
      decisions = decide(copy.op(), targetOptionsOf(options));
    return decisions.has_value();
  }));
  for (const Decision &decision : *decisions)
    found.findings.push_back(describe(decision));
  return found;
}

void requireHostCanRun(const jit::Module &module, const jit::Options &options) {
  Target target = targetOf(module, targetOptionsOf(options));
  Target host = targetOf(module, {});
  if (StringRef(target.triple).split('-').first !=
      StringRef(host.triple).split('-').first)
    fail("this machine can't run code for " + target.triple);
  for (const Instruction &row : instructionTable())
    if (target.has(row.feature) && !host.has(row.feature))
      fail("this machine can't run code for " + target.cpu + ": it lacks " +
           row.feature);
}

} // namespace deeptile::tool
