//===- PassCanary.cpp - Faults that a pass might have ---------------------===//
//
// A *canary* is a planted fault that a job must report, which proves that the
// job can fail. These are built with the plugin's flags and run as it is run:
//
//   --pass-pipeline='builtin.module(canary{fault=NAME})'
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <cassert>
#include <climits>

using namespace mlir;

/// Hides a value from the optimizer and from static checks.
template <typename T>
static T opaque(T value) {
  volatile T copy = value;
  return copy;
}

static ModuleOp addChild(ModuleOp parent, StringRef name) {
  OpBuilder builder = OpBuilder::atBlockEnd(parent.getBody());
  return ModuleOp::create(builder, parent.getLoc(), name);
}

static Operation *erasedOp(ModuleOp module) {
  Operation *op = addChild(module, "erased");
  op->erase();
  return op;
}

/// clang evaluates arguments from left to right, and g++ from right to left.
static void dependOnArgumentOrder(ModuleOp module) {
  auto use = [](ModuleOp, ModuleOp) {};
  use(addChild(module, "left"), addChild(module, "right"));
}

static void plant(StringRef fault, ModuleOp module) {
  if (fault == "use-after-erase") {
    if (erasedOp(module)->getNumRegions() == 2)
      llvm::outs() << "two regions\n";
  } else if (fault == "use-after-erase-in-mlir") {
    opaque(module->isProperAncestor(erasedOp(module)));
  } else if (fault == "uninitialized") {
    std::unique_ptr<int> value(opaque(new int));
    if (*value == 42)
      llvm::outs() << "the answer\n";
  } else if (fault == "leak") {
    for (int i = 0; i < 8; ++i)
      opaque(module.clone().getOperation());
  } else if (fault == "overflow") {
    opaque(opaque(INT_MAX) + 1);
  } else if (fault == "assertion") {
    assert(opaque(false) && "assertions are on");
  } else if (fault == "argument-order") {
    dependOnArgumentOrder(module);
  }
}

namespace {
struct CanaryPass : PassWrapper<CanaryPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CanaryPass)

  CanaryPass() = default;
  CanaryPass(const CanaryPass &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "canary"; }
  void runOnOperation() override { plant(fault, getOperation()); }

  Option<std::string> fault{*this, "fault"};
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Canary", "",
          [] { PassRegistration<CanaryPass>(); }};
}
