//===- Inspect.cpp - What the pipeline makes of a program -----------------===//

#include "test/execution/support/Inspect.h"

#include "analysis/readers/Contraction.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace llvm;

namespace deeptile::test {

using Visitor = function_ref<void(mlir::Operation *)>;

namespace {
struct Watcher : mlir::PassInstrumentation {
  Watcher(StringRef passName, Visitor visit)
      : passName(passName), visit(visit) {}

  void runAfterPass(mlir::Pass *pass, mlir::Operation *op) override {
    if (pass->getArgument() == passName)
      visit(op);
  }

  StringRef passName;
  Visitor visit;
};
} // namespace

/// Runs the pipeline, and visits what the pass `passName` leaves.
static void visitAfter(StringRef passName, StringRef text,
                       const jit::Options &options, Visitor visit) {
  jit::Module module = cantFail(jit::Module::parse(text));
  mlir::PassManager passes(module.op().getContext());
  passes.addInstrumentation(std::make_unique<Watcher>(passName, visit));
  if (failed(parsePassPipeline("deep-tile-pipeline{" +
                                   formatTargetOptions(options) + "}",
                               passes)) ||
      failed(passes.run(module.op())))
    reportFatalUsageError("the pipeline fails on\n" + text);
}

Nests nestsOf(const Program &program, const jit::Options &options) {
  return nestsOf(moduleText(program), options);
}

Nests nestsOf(StringRef text, const jit::Options &options) {
  Nests nests;
  visitAfter("deep-tile-contraction-op", text, options,
             [&](mlir::Operation *root) {
               root->walk([&](mlir::Operation *op) {
                 (isInsideNest(op) ? nests.inside : nests.outside)
                     .insert(op->getName().getStringRef().str());
               });
             });
  return nests;
}

std::string kernelsOf(const Program &program, const jit::Options &options) {
  std::string text;
  visitAfter("deep-tile-emit-kernels", moduleText(program), options,
             [&](mlir::Operation *root) { raw_string_ostream(text) << *root; });
  return text;
}

} // namespace deeptile::test
