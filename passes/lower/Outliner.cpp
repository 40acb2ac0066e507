//===- Outliner.cpp - Moves code into internal functions ------------------===//

#include "passes/lower/Outliner.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace deeptile {

/// A function with fewer ops costs about as much code as the call to it, so
/// LLVM may inline it.
constexpr size_t kLargeFunctionOps = 64;

namespace {

/// Gives a block the values from outside that it uses.
class Importer {
public:
  explicit Importer(Block &body)
      : body(body), builder(OpBuilder::atBlockBegin(&body)) {}

  Value import(Value value, int depth) {
    if (Value known = imported.lookupOrNull(value))
      return known;
    Operation *op = value.getDefiningOp();
    if (matchPattern(value, m_Constant()) ||
        (depth > 0 && op && op->getNumRegions() == 0 &&
         isa<IndexType, MemRefType>(value.getType()) &&
         isMemoryEffectFree(op))) {
      for (Value operand : op->getOperands())
        import(operand, depth - 1);
      builder.clone(*op, imported);
    } else {
      imported.map(value, body.addArgument(value.getType(), value.getLoc()));
      arguments.push_back(value);
    }
    return imported.lookup(value);
  }

  /// The value for each argument that the block has got.
  SmallVector<Value> arguments;

private:
  Block &body;
  OpBuilder builder;
  IRMapping imported;
};

} // namespace

/// Adds `function` to the module, or erases it and returns its equal.
func::FuncOp Outliner::intern(func::FuncOp function) {
  size_t ops = 0;
  llvm::hash_code hash = 0;
  function.walk([&](Operation *op) {
    ++ops;
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  SmallVector<func::FuncOp, 1> &similar = functions[hash];
  for (func::FuncOp other : similar)
    if (OperationEquivalence::isRegionEquivalentTo(
            &function.getBody(), &other.getBody(),
            OperationEquivalence::IgnoreLocations)) {
      function.erase();
      return other;
    }
  // Lowering drops func.func's own no_inline, but passes this on to LLVM.
  if (ops >= kLargeFunctionOps)
    function->setAttr("passthrough",
                      Builder(function).getStrArrayAttr({"noinline"}));
  symbols.insert(function);
  return similar.emplace_back(function);
}

void Outliner::replaceWithCall(scf::ExecuteRegionOp op, int depth) {
  Region &body = op.getRegion();
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(body,
                              [&](OpOperand *use) { uses.push_back(use); });
  Importer importer(body.front());
  for (OpOperand *use : uses)
    use->set(importer.import(use->get(), depth));

  IRRewriter rewriter(op.getContext());
  auto function = func::FuncOp::create(
      op.getLoc(), stem,
      rewriter.getFunctionType(body.getArgumentTypes(), op.getResultTypes()));
  function.setPrivate();
  function.getBody().takeBody(body);
  Operation *yield = function.front().getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<func::ReturnOp>(yield, yield->getOperands());
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<func::CallOp>(op, intern(function),
                                            importer.arguments);
}

} // namespace deeptile
