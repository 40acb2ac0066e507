//===- Reference.cpp - An untiled lowering to check against ---------------===//
//
// A fault in the pipeline must not hide in both results, so this has no fusion,
// no tiling and no vectors. It defines pad, pack and unpack element by element,
// and copies each memref that becomes a tensor. It shares only the pipeline's
// rewrites of ops that upstream can't lower at all.
//
//===----------------------------------------------------------------------===//

#include "tools/jit/Reference.h"

#include "passes/graph/AliasSets.h"
#include "passes/graph/CompoundOps.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Simplify.h"
#include "passes/graph/Storage.h"
#include "passes/nest/IndexBuilder.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace deeptile::jit {

/// Replaces `op` by a tensor of `sizes`, of which `element` gives each element.
static void generate(IndexBuilder &b, Operation *op,
                     ArrayRef<OpFoldResult> sizes,
                     function_ref<Value(ValueRange)> element) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  auto empty = createEmpty(b, b.loc, type, sizes).getDefiningOp();
  auto made = b.make<tensor::GenerateOp>(
      type, empty->getOperands(),
      [&](OpBuilder &inner, Location, ValueRange position) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inner.getInsertionBlock());
        b.make<tensor::YieldOp>(element(position));
      });
  b.eraseOp(empty);
  b.replaceOp(op, made);
}

/// The element of `source` at `place`, or `filler` if there is none.
static Value extractOr(IndexBuilder &b, Value source,
                       ArrayRef<OpFoldResult> place, Value filler) {
  Value inside = b.make<arith::ConstantIntOp>(1, 1);
  for (auto [at, size] :
       llvm::zip_equal(place, tensor::getMixedSizes(b, b.loc, source)))
    inside = b.both(inside, b.compare(arith::CmpIPredicate::ult, at, size));
  auto indices = getValueOrCreateConstantIndexOp(b, b.loc, place);
  auto branch = b.make<scf::IfOp>(filler.getType(), inside, true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.thenBlock());
  b.make<scf::YieldOp>(b.make<tensor::ExtractOp>(source, indices).getResult());
  b.setInsertionPointToEnd(branch.elseBlock());
  b.make<scf::YieldOp>(filler);
  return branch.getResult(0);
}

static void define(tensor::PadOp op) {
  IndexBuilder b(op);
  const SmallVector<OpFoldResult> lows = op.getMixedLowPad();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.loc, op.getSource());
  for (auto [size, low, high] : llvm::zip(sizes, lows, op.getMixedHighPad()))
    size = b.add(size, b.add(low, high));
  generate(b, op, sizes, [&](ValueRange position) {
    IRMapping mapping;
    mapping.map(op.getBody()->getArguments(), position);
    for (Operation &inner : op.getBody()->without_terminator())
      b.clone(inner, mapping);
    SmallVector<OpFoldResult> place;
    for (auto [at, low] : llvm::zip_equal(position, lows))
      place.push_back(b.sub(at, low));
    return extractOr(
        b, op.getSource(), place,
        mapping.lookupOrDefault(op.getBody()->getTerminator()->getOperand(0)));
  });
}

static void define(linalg::PackOp op) {
  IndexBuilder b(op);
  generate(b, op, tensor::getMixedSizes(b, b.loc, op.getDest()),
           [&](ValueRange position) -> Value {
             size_t rank = op.getSourceRank();
             SmallVector<OpFoldResult> place(position.take_front(rank));
             for (auto [outer, dim] : llvm::enumerate(op.getOuterDimsPerm()))
               place[dim] = position[outer];
             for (auto [dim, tile, inner] :
                  llvm::zip_equal(op.getInnerDimsPos(), op.getMixedTiles(),
                                  position.drop_front(rank)))
               place[dim] = b.add(b.mul(place[dim], tile), inner);
             if (op.getPaddingValue())
               return extractOr(b, op.getSource(), place, op.getPaddingValue());
             return b.make<tensor::ExtractOp>(
                 op.getSource(),
                 getValueOrCreateConstantIndexOp(b, b.loc, place));
           });
}

static void define(linalg::UnPackOp op) {
  IndexBuilder b(op);
  generate(b, op, tensor::getMixedSizes(b, b.loc, op.getDest()),
           [&](ValueRange position) -> Value {
             SmallVector<OpFoldResult> place(position), inner;
             for (auto [dim, tile] :
                  llvm::zip_equal(op.getInnerDimsPos(), op.getMixedTiles())) {
               inner.push_back(b.rem(place[dim], tile));
               place[dim] = b.div(place[dim], tile);
             }
             if (!op.getOuterDimsPerm().empty())
               applyPermutationToVector(place, op.getOuterDimsPerm());
             place.append(inner);
             return b.make<tensor::ExtractOp>(
                 op.getSource(),
                 getValueOrCreateConstantIndexOp(b, b.loc, place));
           });
}

static void define(linalg::SoftmaxOp op) {
  IndexBuilder b(op);
  ShapedType type = op.getInputOperandType();
  bool widens = type.getElementTypeBitWidth() < 32;
  if (widens) {
    Value wide =
        b.make<arith::ExtFOp>(type.clone(b.getF32Type()), op.getInput());
    op->setOperands({wide, wide});
  }
  Value result = op.decomposeOperation(b)->front();
  if (widens) {
    result = b.make<arith::TruncFOp>(type, result);
    result.getDefiningOp()->setAttr(kRoundsSum, b.getUnitAttr());
  }
  b.replaceOp(op, result);
}

template <typename Op>
static void defineAll(ModuleOp module) {
  module.walk([](Op op) {
    if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
      define(op);
  });
}

/// Gives a tensor a copy of its memref, unless nothing else can reach that.
static void detach(bufferization::ToTensorOp op) {
  Value buffer = op.getBuffer();
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()) ||
      llvm::any_of(buffer.getUsers(), [&](Operation *user) {
        return user != op && !isa<memref::DimOp>(user);
      }))
    copyForUsers(op, /*withContents=*/true);
}

/// Whether upstream can translate a resource of this type to LLVM IR.
static bool isTranslatable(ShapedType type) {
  return type.getRank() > 0 && type.getElementType().isIntOrFloat() &&
         llvm::is_contained({8U, 16U, 32U, 64U}, type.getElementTypeBitWidth());
}

llvm::Error bufferizeReference(Module &module) {
  if (llvm::Error error =
          module.runPasses("deep-tile-lift-branches,deep-tile-expose-state"))
    return error;
  ModuleOp root = module.op();
  inlineResources(root, std::not_fn(isTranslatable));
  defineAll<tensor::PadOp>(root);
  defineAll<linalg::PackOp>(root);
  defineAll<linalg::UnPackOp>(root);
  defineAll<linalg::SoftmaxOp>(root);
  expandUnbufferizableOps(root);
  root.walk([](tensor::ExpandShapeOp op) {
    PatternRewriter rewriter(op.getContext());
    rewriter.setInsertionPoint(op);
    (void)matchSizesToType(op, rewriter);
  });
  if (llvm::Error error = module.runPasses(
          "convert-elementwise-to-linalg,linalg-generalize-named-ops"))
    return error;

  root.walk(protectArguments);
  relaxStores(root);
  root.walk(detach);
  splitReaders(root, bufferizationOptions());
  protectBuffers(root);
  cutChains(root);
  bufferization::BufferizationState state;
  if (failed(bufferization::runOneShotModuleBufferize(
          root, bufferizationOptions(), state)))
    return llvm::createStringError("the program can't be bufferized");
  root.walk(castToCommonLayout);
  // The deallocation pipeline refuses a program that has its own deallocs.
  bool freesItsOwn =
      root.walk([](memref::DeallocOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  return module.runPasses(
      std::string(freesItsOwn ? "" : "buffer-deallocation-pipeline,") +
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
  // Some CPUs flush denormals when they round to bf16, so integer ops do that.
  // Upstream marks the roundings as optional, which they are not.
  if (llvm::Error error = module.runPasses(
          "arith-emulate-unsupported-floats{source-types=bf16 target-type=f32},"
          "math-extend-to-supported-types{extra-types=f16 target-type=f32}"))
    return error;
  module.op().walk([](arith::TruncFOp op) { op.removeFastmathAttr(); });
  return module.runPasses(
      "scf-forall-to-for,convert-linalg-to-loops,deep-tile-expand-reshapes,"
      "convert-vector-to-scf{full-unroll},func.func(memref-expand),"
      "expand-strided-metadata,affine-expand-index-ops,lower-affine,"
      "convert-complex-to-standard,convert-math-to-funcs,"
      "arith-expand{include-bf16},convert-vector-to-llvm,convert-scf-to-cf,"
      "convert-math-to-llvm,convert-math-to-libm,convert-to-llvm,"
      "reconcile-unrealized-casts");
}

} // namespace deeptile::jit
