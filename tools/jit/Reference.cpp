//===- Reference.cpp - An untiled lowering to check against ---------------===//
//
// It shares none of DeepTile's passes, so that a fault in one can't hide in
// both results.
//
//===----------------------------------------------------------------------===//

#include "tools/jit/Reference.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace deeptile::jit {

/// Bufferization would otherwise use a caller's tensor as scratch.
static void protectArguments(func::FuncOp function) {
  StringRef writable = bufferization::BufferizationDialect::kWritableAttrName;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<TensorType>(type) && !function.getArgAttr(index, writable))
      function.setArgAttr(index, writable,
                          BoolAttr::get(function.getContext(), false));
}

/// Spells out the ops that have no lowering to loops. One that resists stays,
/// and bufferization reports it.
static void decompose(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto pack = dyn_cast<linalg::PackOp>(op)) {
    (void)linalg::lowerPack(rewriter, pack);
  } else if (auto unpack = dyn_cast<linalg::UnPackOp>(op)) {
    (void)linalg::lowerUnPack(rewriter, unpack);
  } else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    FailureOr<SmallVector<Value>> values = softmax.decomposeOperation(rewriter);
    if (succeeded(values))
      rewriter.replaceOp(op, *values);
  }
}

llvm::Error bufferizeReference(Module &module) {
  IRRewriter rewriter(module.op().getContext());
  bool freesItsOwn = false;
  module.op().walk([&](Operation *op) {
    freesItsOwn |= isa<memref::DeallocOp>(op);
    if (auto function = dyn_cast<func::FuncOp>(op))
      protectArguments(function);
    decompose(rewriter, op);
  });
  // The deallocation pipeline refuses a program that has its own deallocs.
  return module.runPasses(
      std::string("convert-elementwise-to-linalg,linalg-generalize-named-ops,"
                  "one-shot-bufferize{bufferize-function-boundaries "
                  "allow-return-allocs-from-loops "
                  "function-boundary-type-conversion=identity-layout-map},") +
      (freesItsOwn ? "" : "buffer-deallocation-pipeline,") +
      "convert-bufferization-to-memref");
}

/// Moves `op` to a function of its own: LLVM takes minutes over the hundreds of
/// loop nests of a model in one. Only reductions are worth optimizing.
static void outline(RewriterBase &rewriter, linalg::LinalgOp op,
                    SymbolTable &symbols) {
  SetVector<Value> captured(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  ValueRange values = captured.getArrayRef();
  auto function =
      func::FuncOp::create(op.getLoc(), "deep_tile.reference",
                           rewriter.getFunctionType(values.getTypes(), {}));
  function.setPrivate();
  function->setAttr("passthrough",
                    op.getNumReductionLoops() > 0
                        ? rewriter.getStrArrayAttr({"noinline"})
                        : rewriter.getStrArrayAttr({"noinline", "optnone"}));
  symbols.insert(function);
  rewriter.setInsertionPointToStart(function.addEntryBlock());
  IRMapping mapping;
  mapping.map(values, function.getArguments());
  rewriter.clone(*op, mapping);
  func::ReturnOp::create(rewriter, op.getLoc());
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<func::CallOp>(op, function, values);
}

llvm::Error lowerReference(Module &module) {
  if (llvm::Error error = bufferizeReference(module))
    return error;
  // A strided memref.copy would call into MLIR's runner library.
  IRRewriter rewriter(module.op().getContext());
  module.op().walk([&](memref::CopyOp copy) {
    rewriter.setInsertionPoint(copy);
    rewriter.replaceOp(copy, linalg::makeMemRefCopyOp(rewriter, copy.getLoc(),
                                                      copy.getSource(),
                                                      copy.getTarget()));
  });
  SmallVector<linalg::LinalgOp> nests;
  module.op().walk([&](linalg::LinalgOp op) { nests.push_back(op); });
  SymbolTable symbols(module.op());
  for (linalg::LinalgOp op : nests)
    outline(rewriter, op, symbols);
  return module.runPasses(
      "scf-forall-to-for,convert-linalg-to-loops,"
      "convert-vector-to-scf{full-unroll},func.func(memref-expand),"
      "expand-strided-metadata,affine-expand-index-ops,lower-affine,"
      "convert-complex-to-standard,convert-math-to-funcs,"
      "arith-expand,convert-vector-to-llvm,convert-scf-to-cf,"
      "convert-math-to-llvm,convert-math-to-libm,convert-to-llvm,"
      "reconcile-unrealized-casts");
}

} // namespace deeptile::jit
