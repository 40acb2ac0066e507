//===- Fuse.cpp - Elementwise fusion around contractions ------------------===//
//
// Upstream does the rewriting; this file decides where. Elementwise ops first
// fuse with each other, across reshapes. Only then does a producer join a
// contraction, when it is known whether it is cheap as a whole and whether it
// is the epilogue of the layer before.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/graph/Graph.h"
#include "passes/graph/Simplify.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using linalg::GenericOp;

namespace deeptile {

#define GEN_PASS_DEF_FUSEPASS
#include "passes/Passes.h.inc"

/// Each operand takes a register for its address, and a prefetch stream.
constexpr unsigned kMaxFusedOperands = 16;
/// A longer body saves nothing more, and each fusion copies all of it.
constexpr size_t kMaxFusedOps = 96;
/// Redoing this many cheap ops costs no more than a store and a load.
constexpr unsigned kMaxRecomputedOps = 2;

static bool readsProduct(GenericOp op) {
  return llvm::any_of(op.getDpsInputs(), [](Value input) {
    return isProduct(skipReshapes(input));
  });
}

/// Whether `op` may be computed again wherever it is read: it is no epilogue,
/// and each op of its body is about one instruction.
static bool isCheap(GenericOp op) {
  return !readsProduct(op) &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
           return isa<linalg::IndexOp>(inner) ||
                  (isa_and_present<arith::ArithDialect>(inner.getDialect()) &&
                   countOperations(&inner) <= 1);
         });
}

/// How many inputs of `op` have as many elements as its result.
static size_t countFullInputs(GenericOp op) {
  return llvm::count_if(op.getDpsInputOperands(), [&](OpOperand *input) {
    return op.getMatchingIndexingMap(input).getNumResults() == op.getNumLoops();
  });
}

/// The producer of `input` if it can be fused with the reader, or null.
static GenericOp findProducer(OpOperand &input) {
  auto producer = input.get().getDefiningOp<GenericOp>();
  Operation *consumer = input.getOwner();
  if (!isPointwise(producer) || !isMemoryEffectFree(producer) ||
      !linalg::areElementwiseOpsFusable(&input))
    return nullptr;
  bool fits = producer->getBlock() == consumer->getBlock() &&
              producer->getNumOperands() + consumer->getNumOperands() <=
                  kMaxFusedOperands &&
              producer.getBody()->getOperations().size() +
                      consumer->getRegion(0).front().getOperations().size() <=
                  kMaxFusedOps;
  return fits || isDataMovement(producer) ? producer : nullptr;
}

static bool fusesIntoLoop(GenericOp consumer, OpOperand &input) {
  GenericOp producer = findProducer(input);
  if (!producer || isDataMovement(producer))
    return producer;
  // A reader that broadcasts the value would compute it many times.
  AffineMap map = consumer.getMatchingIndexingMap(&input);
  if (!map.isPermutation())
    return false;
  // So would one that reads it in two ways, as in x + transpose(x).
  return llvm::all_of(producer->getUses(),
                      [&](OpOperand &use) {
                        return use.getOwner() == consumer &&
                               consumer.getMatchingIndexingMap(&use) == map;
                      }) ||
         (isCheap(producer) && countFullInputs(producer) <= 1 &&
          producer.getBody()->getOperations().size() <= kMaxRecomputedOps + 1);
}

/// Packing may run a producer several times, so only conversions and ops of one
/// input are worth it.
static bool fusesIntoContraction(OpOperand &input) {
  GenericOp producer = findProducer(input);
  if (!producer || isDataMovement(producer))
    return producer;
  return isCheap(producer) &&
         llvm::all_of(producer->getUsers(),
                      [](Operation *user) {
                        return user->getNumResults() == 1 &&
                               isProduct(user->getResult(0));
                      }) &&
         (producer.getNumDpsInputs() == 1 ||
          !producer.getBody()->getOps<CastOpInterface>().empty());
}

/// Whether an epilogue that has other readers too can grow by `consumer`, and
/// keep its results for them.
static bool extendsEpilogue(GenericOp consumer, OpOperand &input) {
  GenericOp producer = findProducer(input);
  return producer && findProduct(producer) && isPointwise(consumer) &&
         isMemoryEffectFree(consumer) && !readsProduct(consumer) &&
         consumer.getMatchingIndexingMap(&input).isPermutation() &&
         producer->getBlock() == consumer->getBlock() &&
         llvm::all_of(producer->getUses(), [&](OpOperand &use) {
           return &use == &input || comesAfter(use, consumer);
         });
}

static LogicalResult fuse(RewriterBase &rewriter, OpOperand &input,
                          bool replaceProducer) {
  auto consumer = cast<GenericOp>(input.getOwner());
  Operation *producer = input.get().getDefiningOp();
  std::optional<linalg::ElementwiseOpFusionResult> result =
      linalg::fuseElementwiseOps(rewriter, &input);
  if (!result)
    return failure();
  auto fused = cast<GenericOp>(result->fusedOp);
  rewriter.replaceOp(consumer,
                     fused->getResults().take_back(consumer->getNumResults()));
  if (replaceProducer)
    for (Value value : producer->getResults())
      if (Value replacement = result->replacements.lookup(value))
        rewriter.replaceAllUsesWith(value, replacement);
  rewriter.setInsertionPoint(fused);
  (void)linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, fused,
                                                        /*removeOutputs=*/true);
  return success();
}

/// Whether every loop of a contraction still indexes an input once `input` is
/// fused. A broadcast operand could otherwise leave a loop that multiplies
/// nothing new, and so no contraction.
static bool keepsLoops(GenericOp op, OpOperand &input) {
  auto producer = input.get().getDefiningOp<GenericOp>();
  AffineMap toProducer =
      inversePermutation(
          producer.getIndexingMapMatchingResult(cast<OpResult>(input.get())))
          .compose(op.getMatchingIndexingMap(&input));
  SmallVector<AffineMap> maps;
  for (OpOperand *other : producer.getDpsInputOperands())
    maps.push_back(producer.getMatchingIndexingMap(other).compose(toProducer));
  if (maps.empty() || getUnusedDimsBitVector(maps).all())
    return false;
  for (OpOperand *other : op.getDpsInputOperands())
    if (other != &input)
      maps.push_back(op.getMatchingIndexingMap(other));
  return getUnusedDimsBitVector(maps).none();
}

static LogicalResult fuseLoops(GenericOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics() || isContraction(op))
    return failure();
  for (OpOperand *input : op.getDpsInputOperands())
    if (fusesIntoLoop(op, *input) && succeeded(fuse(rewriter, *input, false)))
      return success();
  return failure();
}

static LogicalResult fuseAroundProducts(GenericOp op,
                                        PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  bool contracts = isContraction(op);
  for (OpOperand *input : op.getDpsInputOperands())
    if ((contracts ? fusesIntoContraction(*input) && keepsLoops(op, *input)
                   : extendsEpilogue(op, *input)) &&
        succeeded(fuse(rewriter, *input, /*replaceProducer=*/!contracts)))
      return success();
  return failure();
}

/// Takes out of a loop's body what is the same in every iteration, and out of
/// its operands the tensors that it does not need.
static LogicalResult trim(GenericOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics() || isContraction(op))
    return failure();
  bool changed = false;
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.payloadUsesValueFromOperand(input))
      if (Value splat = getSplatValue(rewriter, input->get())) {
        rewriter.replaceAllUsesWith(op.getMatchingBlockArgument(input), splat);
        changed = true;
      }
  for (Operation &inner :
       llvm::make_early_inc_range(op.getBody()->without_terminator()))
    if (isPure(&inner) && inner.getNumOperands() > 0 &&
        inner.getNumRegions() == 0 &&
        areValuesDefinedAbove(inner.getOperands(), op.getRegion())) {
      rewriter.moveOpBefore(&inner, op);
      changed = true;
    }
  if (isPointwise(op))
    for (OpOperand &init : op.getDpsInitsMutable())
      if (init.get().getDefiningOp<linalg::LinalgOp>()) {
        Value empty = createEmptyLike(rewriter, init.get());
        rewriter.modifyOpInPlace(op, [&] { init.set(empty); });
        changed = true;
      }
  return success(changed);
}

/// Whether to remove the reshape at `use` by giving more loops to the op beside
/// it. That is worth it where the ops on its two sides can then fuse.
static bool shouldExpand(OpOperand *use) {
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(use->getOwner())) {
    auto producer = use->get().getDefiningOp<GenericOp>();
    return producer && use->get().hasOneUse() &&
           llvm::any_of(expand->getUsers(), [&](Operation *user) {
             return isa<GenericOp>(user) &&
                    ((isPointwise(user) && !isDataMovement(user)) ||
                     (isPointwise(producer) && !readsProduct(producer)));
           });
  }
  auto consumer = dyn_cast<GenericOp>(use->getOwner());
  auto producer =
      use->get().getDefiningOp()->getOperand(0).getDefiningOp<GenericOp>();
  return consumer && producer &&
         (!isContraction(consumer) ||
          (isPointwise(producer) && !readsProduct(producer)));
}

/// Reshapes a constant that has no other use, without copying its data.
template <typename Reshape>
static LogicalResult reshapeResource(Reshape op, PatternRewriter &rewriter) {
  DenseResourceElementsAttr data;
  if (!op.getSrc().hasOneUse() || !op.getType().hasStaticShape() ||
      !matchPattern(op.getSrc(), m_Constant(&data)))
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(
      op, DenseResourceElementsAttr::get(op.getType(), data.getRawHandle()));
  return success();
}

/// Stores the result of `op` with its dimensions in `order`. Every reader must
/// be a linalg.generic, and `op` must start from nothing or from a splat.
static void permuteResult(GenericOp op, ArrayRef<int64_t> order) {
  OpBuilder builder(op);
  auto permuteMap = [&](OpOperand &operand) {
    auto owner = cast<GenericOp>(operand.getOwner());
    SmallVector<AffineMap> maps = owner.getIndexingMapsArray();
    AffineMap &map = maps[operand.getOperandNumber()];
    map = AffineMap::getPermutationMap(order, op.getContext()).compose(map);
    owner.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  };
  OpOperand &init = *op.getDpsInitOperand(0);
  Value start = createEmptyLike(builder, init.get(), order);
  if (Value splat = getSplatValue(builder, init.get()))
    start = linalg::FillOp::create(builder, op.getLoc(), splat, start).result();
  init.set(start);
  permuteMap(init);
  op->getResult(0).setType(start.getType());
  llvm::for_each(op->getUses(), permuteMap);
}

/// Makes an epilogue that transposes its product stop doing so, so that it can
/// work in place. Contractions read any layout; for other readers, the product
/// is itself stored transposed.
static void alignEpilogue(GenericOp op) {
  OpOperand *product = findProduct(op);
  if (!product || op->getNumResults() != 1)
    return;
  AffineMap reads = op.getMatchingIndexingMap(product);
  AffineMap writes = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  auto order = [](AffineMap from, AffineMap to) {
    return llvm::map_to_vector(to.getResults(), [&](AffineExpr loop) {
      return static_cast<int64_t>(from.getResultPosition(loop).value_or(0));
    });
  };
  auto contraction = product->get().getDefiningOp<GenericOp>();
  OpBuilder builder(contraction);
  if (reads == writes)
    return;
  if (llvm::all_of(op->getUses(), [](OpOperand &use) {
        auto user = dyn_cast<GenericOp>(use.getOwner());
        return user && user.isDpsInput(&use) && isContraction(user);
      }))
    permuteResult(op, order(writes, reads));
  else if (product->get().hasOneUse() &&
           getSplatValue(builder, contraction.getDpsInits()[0]))
    permuteResult(contraction, order(reads, writes));
}

/// Orders an elementwise op's loops as its last result's dimensions.
static LogicalResult orderLoops(GenericOp op, PatternRewriter &rewriter) {
  if (!isPointwise(op))
    return failure();
  AffineMap map = op.getIndexingMapsArray().back();
  if (map.isIdentity())
    return failure();
  SmallVector<unsigned> order;
  for (unsigned dim : llvm::seq(map.getNumResults()))
    order.push_back(map.getDimPosition(dim));
  return linalg::interchangeGenericOp(rewriter, op, order);
}

/// Upstream's rewrites drop an op's discardable attributes, but copy those of
/// its body. So during this pass a contraction's pins are on its addition.
constexpr StringLiteral kPinsAttr = "deep_tile.pins";

static Operation *additionOf(linalg::LinalgOp contraction) {
  return contraction.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
}

static void generalize(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || isa<linalg::FillOp>(op))
    return;
  NamedAttrList pins(op->getDiscardableAttrDictionary());
  pins.erase(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
  if (!pins.empty() && isContraction(op))
    additionOf(op)->setAttr(kPinsAttr, pins.getDictionary(op.getContext()));
  IRRewriter rewriter(op);
  (void)linalg::generalizeNamedOp(rewriter, op);
}

static void restorePins(Operation *addition) {
  auto pins = cast_or_null<DictionaryAttr>(addition->removeAttr(kPinsAttr));
  auto op = dyn_cast_or_null<GenericOp>(addition->getParentOp());
  if (pins && op && isContraction(op))
    op->setDiscardableAttrs(pins);
}

/// Where dropping unit loops would leave a window's index as a single loop,
/// cuts the operand down to that loop's extent. A window need not reach the end
/// of its operand, but a loop takes its extent from any operand that it
/// indexes.
static LogicalResult trimWindows(GenericOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics() ||
      cast<linalg::LinalgOp>(*op).hasOnlyProjectedPermutations())
    return failure();
  SmallVector<AffineExpr> loops;
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges()))
    loops.push_back(extent == 1 ? rewriter.getAffineConstantExpr(0)
                                : rewriter.getAffineDimExpr(loop));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [operand, map] : llvm::zip_equal(op->getOpOperands(), maps))
    for (auto [dim, index] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(
          simplifyAffineExpr(index.replaceDims(loops), loops.size(), 0));
      if (!loop || loop == index || op.isDpsInit(&operand))
        continue;
      Location loc = op.getLoc();
      SmallVector<OpFoldResult> sizes =
          tensor::getMixedSizes(rewriter, loc, operand.get());
      sizes[dim] = cast<linalg::LinalgOp>(*op)
                       .createLoopRanges(rewriter, loc)[loop.getPosition()]
                       .size;
      const SmallVector<OpFoldResult> zeros(sizes.size(),
                                            rewriter.getIndexAttr(0)),
          ones(sizes.size(), rewriter.getIndexAttr(1));
      Value window = tensor::ExtractSliceOp::create(
          rewriter, loc, operand.get(), zeros, sizes, ones);
      map = map.dropResult(static_cast<int64_t>(dim)).insertResult(loop, dim);
      rewriter.modifyOpInPlace(op, [&, &operand = operand] {
        operand.set(window);
        op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
      });
      return success();
    }
  return failure();
}

/// Front ends wrap each op in its own choice of unit dimensions, and reshapes
/// between. A contraction with no neighbours is left as it was written.
static void dropUnitDims(Operation *root) {
  auto isNeighbour = [](Operation *op) {
    return isReshape(op) || isa_and_present<GenericOp>(op);
  };
  linalg::ControlDropUnitDims control;
  control.controlFn = [&](Operation *any) -> SmallVector<unsigned> {
    auto op = dyn_cast<GenericOp>(any);
    if (!op || !op.hasPureTensorSemantics() ||
        (llvm::none_of(op->getUsers(), isNeighbour) &&
         llvm::none_of(op->getOperands(), [&](Value operand) {
           return isNeighbour(operand.getDefiningOp());
         })))
      return {};
    return llvm::to_vector(llvm::seq(op.getNumLoops()));
  };
  RewritePatternSet patterns(root->getContext());
  patterns.add(trimWindows, /*benefit=*/2);
  linalg::populateFoldUnitExtentDimsPatterns(patterns, control);
  linalg::populateFoldUnitExtentDimsCanonicalizationPatterns(patterns, control);
  simplify(root, std::move(patterns));
}

static void mergeDuplicates(Operation *root) {
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
}

static void fuseElementwise(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  patterns.add(fuseLoops).add(trim);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  linalg::populateFoldReshapeOpsByExpansionPatterns(patterns, shouldExpand);
  mergeDuplicates(root);
  simplify(root, std::move(patterns));
  mergeDuplicates(root);
}

namespace {

struct FusePass : impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    Operation *root = getOperation();
    root->walk(generalize);
    dropUnitDims(root);
    fuseElementwise(root);
    if (deferSoftmaxDivisions(root))
      fuseElementwise(root);
    root->walk(alignEpilogue);

    RewritePatternSet patterns(&getContext());
    patterns.add(fuseAroundProducts).add(orderLoops);
    patterns.add(reshapeResource<tensor::ExpandShapeOp>);
    patterns.add(reshapeResource<tensor::CollapseShapeOp>);
    simplify(root, std::move(patterns));
    root->walk(restorePins);
  }
};

} // namespace
} // namespace deeptile
