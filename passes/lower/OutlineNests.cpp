//===- OutlineNests.cpp - One function for each distinct nest -------------===//
//
// A model repeats its layers. Compiling each distinct nest once, apart from its
// callers, saves most of LLVM's time and much of the instruction cache.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_OUTLINENESTSPASS
#include "passes/Passes.h.inc"

/// A nest with fewer ops costs about as much code as the call to it, so LLVM
/// may inline it.
constexpr size_t kLargeNestOps = 64;

/// Moves the body of `nest` into a new function that is in no module yet.
/// Returns the function, and the values to call it with.
static std::pair<func::FuncOp, SmallVector<Value>>
outline(RewriterBase &rewriter, scf::ExecuteRegionOp nest) {
  // Layers that differ only in their weights are then identical.
  nest.walk([&](memref::GetGlobalOp op) { rewriter.moveOpBefore(op, nest); });
  Region &body = nest.getRegion();
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(body,
                              [&](OpOperand *use) { uses.push_back(use); });
  SmallVector<Value> arguments;
  DenseMap<Value, Value> captured;
  rewriter.setInsertionPointToStart(&body.front());
  for (OpOperand *use : uses) {
    Value value = use->get();
    Value &inside = captured[value];
    if (!inside && matchPattern(value, m_Constant())) {
      inside = rewriter.clone(*value.getDefiningOp())->getResult(0);
    } else if (!inside) {
      inside = body.addArgument(value.getType(), value.getLoc());
      arguments.push_back(value);
    }
    use->set(inside);
  }
  auto function = func::FuncOp::create(
      nest.getLoc(), "deep_tile_nest",
      rewriter.getFunctionType(body.getArgumentTypes(), nest.getResultTypes()));
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(rewriter.getContext(), LLVM::Linkage::Internal));
  function.getBody().takeBody(body);
  Operation *yield = function.front().getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<func::ReturnOp>(yield, yield->getOperands());
  return {function, std::move(arguments)};
}

namespace {

/// The distinct nests of a module.
class Library {
public:
  explicit Library(ModuleOp module) : symbols(module) {}

  /// Adds `function` to the module, or erases it and returns its equal.
  func::FuncOp intern(func::FuncOp function) {
    size_t ops = 0;
    function.walk([&](Operation *) { ++ops; });
    SmallVector<func::FuncOp> &similar =
        functions[{function.getFunctionType(), ops}];
    for (func::FuncOp other : similar)
      if (OperationEquivalence::isRegionEquivalentTo(
              &function.getBody(), &other.getBody(),
              OperationEquivalence::IgnoreLocations)) {
        function.erase();
        return other;
      }
    // Lowering drops func.func's own no_inline, but passes this on to LLVM.
    if (ops >= kLargeNestOps)
      function->setAttr("passthrough",
                        Builder(function).getStrArrayAttr({"noinline"}));
    symbols.insert(function);
    return similar.emplace_back(function);
  }

private:
  SymbolTable symbols;
  DenseMap<std::pair<Type, size_t>, SmallVector<func::FuncOp>> functions;
};

struct OutlineNestsPass : impl::OutlineNestsPassBase<OutlineNestsPass> {
  void runOnOperation() override {
    SmallVector<scf::ExecuteRegionOp> nests;
    getOperation().walk([&](scf::ExecuteRegionOp op) {
      if (op->hasAttr(kNestAttr) && op.getRegion().hasOneBlock())
        nests.push_back(op);
    });
    // A lone nest gains nothing from a call, and a tiny one would notice it.
    if (nests.size() < 2)
      return;
    Library library(getOperation());
    IRRewriter rewriter(&getContext());
    for (scf::ExecuteRegionOp nest : nests) {
      auto [function, arguments] = outline(rewriter, nest);
      rewriter.setInsertionPoint(nest);
      rewriter.replaceOpWithNewOp<func::CallOp>(nest, library.intern(function),
                                                arguments);
    }
  }
};

} // namespace
} // namespace deeptile
