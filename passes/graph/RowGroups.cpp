//===- RowGroups.cpp - Finds groups and chooses their blocks --------------===//

#include "passes/graph/RowGroups.h"

#include "passes/graph/Graph.h"

#include <queue>

using namespace mlir;
using linalg::LinalgOp;

namespace deeptile {

/// With fewer rows, a block waits for weights that are not in L2.
constexpr int64_t kMinLayerRows = 48;
/// With more, the weights' cost is already under a few percent.
constexpr int64_t kMaxRows = 256;
/// Reading or packing the weights takes about as long as this many rows.
constexpr double kWeightRows = 8;
/// The slowdown of a block that spills from L2, or whose size is not static.
constexpr double kSlowdown = 1.1;
/// Multiply-adds that take about as long as waking a thread, and how many of
/// them one element of a pass over memory is worth.
constexpr double kMinWork = 1 << 17;
constexpr double kElementWork = 4;
/// Longer chains save nothing more, and the search would take quadratic time.
constexpr size_t kMaxMembers = 64;
/// What a dynamic extent is taken to be.
constexpr int64_t kTypicalExtent = 256;
/// Without weights a small block costs little, and shares out few rows evenly.
constexpr int64_t kDynamicRows = 16;

namespace {

/// What the choice of a block depends on.
struct Footprint {
  int layers = 0;
  bool reduces = false, constantWeights = true;
  double work = 0;
  /// The largest layer's weights, and one row of the widest value.
  double weightBytes = 0, rowBytes = 0;
  /// The axes that index some weights.
  llvm::SmallBitVector isBatch;
};

} // namespace

static int64_t typical(int64_t extent) {
  return ShapedType::isDynamic(extent) ? kTypicalExtent : extent;
}

/// Whether `op` is a contraction that sums over an input which several of its
/// results share. A row's sum of squares is none.
static bool isLayer(LinalgOp op) {
  if (!isContraction(op))
    return false;
  AffineMap result = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    AffineMap map = op.getMatchingIndexingMap(input);
    return llvm::any_of(map.getResults(),
                        [&](AffineExpr loop) {
                          return !result.getResultPosition(loop);
                        }) &&
           !llvm::all_of(result.getResults(), [&](AffineExpr loop) {
             return map.getResultPosition(loop).has_value();
           });
  });
}

/// The loops of the producer of `use` that match `loops` of its reader; none
/// unless each of them is a dimension of the value.
static Loops traceLoops(OpOperand &use, const Loops &loops) {
  auto result = cast<OpResult>(use.get());
  AffineMap reads = cast<LinalgOp>(use.getOwner()).getMatchingIndexingMap(&use);
  AffineMap writes =
      cast<LinalgOp>(result.getOwner()).getIndexingMapMatchingResult(result);
  Loops traced;
  for (unsigned loop : loops) {
    auto dim =
        reads.getResultPosition(getAffineDimExpr(loop, reads.getContext()));
    if (!dim)
      return {};
    traced.push_back(writes.getDimPosition(*dim));
  }
  return traced;
}

static bool canTile(Operation *any) {
  auto op = dyn_cast_or_null<LinalgOp>(any);
  return op && op.hasPureTensorSemantics() && isMemoryEffectFree(op) &&
         op.hasOnlyProjectedPermutations() &&
         !llvm::is_contained(op.getStaticLoopRanges(), 0);
}

/// Whether `op`, if a layer, has an input that every axis cuts. If not, the
/// axes cut its columns as well as its rows, as heads do those of a projection.
static bool readsRows(LinalgOp op, const Loops &loops) {
  return !isLayer(op) ||
         llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
           return llvm::all_of(loops, [&](unsigned loop) {
             return op.getMatchingIndexingMap(input).isFunctionOfDim(loop);
           });
         });
}

/// The largest group that ends in `root` and has none of `barred`. An op joins
/// if all its readers have, and they agree on its loops.
static RowGroup grow(LinalgOp root, const Loops &axes,
                     function_ref<bool(Operation *)> barred) {
  auto earlier = [](Operation *a, Operation *b) {
    return a->isBeforeInBlock(b);
  };
  std::priority_queue<Operation *, std::vector<Operation *>, decltype(earlier)>
      producers(earlier);
  RowGroup group;
  auto join = [&](Operation *op, const Loops &loops) {
    group.members[op] = loops;
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          canTile(producer) && producer->getBlock() == root->getBlock())
        producers.push(producer);
  };
  for (join(root, axes); !producers.empty();) {
    Operation *op = producers.top();
    producers.pop();
    if (group.members.contains(op) ||
        (group.members.size() >= kMaxMembers && !isa<linalg::FillOp>(op)) ||
        barred(op))
      continue;
    SmallVector<Loops> traced;
    for (OpOperand &use : op->getUses()) {
      auto *reader = group.members.find(use.getOwner());
      traced.push_back(reader == group.members.end()
                           ? Loops()
                           : traceLoops(use, reader->second));
    }
    if (llvm::all_equal(traced) && !traced.front().empty() &&
        readsRows(cast<LinalgOp>(op), traced.front()))
      join(op, traced.front());
  }
  return group;
}

static LinalgOp contractionOf(Operation *epilogue) {
  OpOperand *product = epilogue->hasAttr(kEpilogueAttr)
                           ? findProduct(cast<linalg::GenericOp>(epilogue))
                           : nullptr;
  return product ? product->get().getDefiningOp<LinalgOp>() : nullptr;
}

/// Like `grow`, but never parts an epilogue from its contraction.
static std::optional<RowGroup> growWhole(LinalgOp root, const Loops &axes,
                                         bool withLayers) {
  DenseSet<Operation *> parted;
  auto barred = [&](Operation *op) {
    return parted.contains(op) || (!withLayers && isLayer(cast<LinalgOp>(op)));
  };
  while (!barred(root)) {
    RowGroup group = grow(root, axes, barred);
    size_t before = parted.size();
    for (Operation *op : group.members.keys())
      if (LinalgOp contraction = contractionOf(op))
        if (!group.members.contains(contraction))
          parted.insert(op);
    if (parted.size() == before)
      return group;
  }
  return std::nullopt;
}

static Footprint measure(const RowGroup &group) {
  Footprint footprint;
  footprint.isBatch.resize(group.members.front().second.size());
  for (const auto &[member, loops] : group.members) {
    auto op = cast<LinalgOp>(member);
    const SmallVector<int64_t> extents = op.getStaticLoopRanges();
    bool layer = isLayer(op);
    double work = layer ? 1 : kElementWork;
    for (int64_t extent : extents)
      work *= static_cast<double>(typical(extent));
    footprint.work += work;
    footprint.layers += layer;
    footprint.reduces |= !layer && op.getNumReductionLoops() > 0;
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      auto bytes = static_cast<double>(DataLayout::closest(op).getTypeSize(
          getElementTypeOrSelf(operand.get())));
      llvm::SmallBitVector axes(loops.size());
      for (unsigned dim : llvm::seq(map.getNumResults())) {
        const auto *axis = llvm::find(loops, map.getDimPosition(dim));
        if (axis != loops.end())
          axes.set(axis - loops.begin());
        else
          bytes *=
              static_cast<double>(typical(extents[map.getDimPosition(dim)]));
      }
      if (axes.all()) {
        footprint.rowBytes = std::max(footprint.rowBytes, bytes);
      } else if (layer) {
        footprint.weightBytes = std::max(footprint.weightBytes, bytes);
        footprint.isBatch |= axes;
        footprint.constantWeights &=
            matchPattern(skipReshapes(operand.get()), m_Constant());
      }
    }
  }
  return footprint;
}

/// The size along one axis that lets the slowest thread finish first. A block
/// has `inner` rows for each step along it, and there are `outer` such axes.
static int64_t chooseSize(int64_t extent, int64_t inner, int64_t outer,
                          const Footprint &footprint, const Target &target) {
  const auto cache = static_cast<double>(target.cacheShare(1, target.threads));
  auto cost = [&](int64_t size) {
    const auto rows = static_cast<double>(size * inner);
    int64_t blocks = outer * llvm::divideCeilSigned(extent, size);
    double perBlock = footprint.weightBytes > 0 ? kWeightRows : 1;
    return static_cast<double>(llvm::divideCeilSigned(blocks, target.threads)) *
           (rows + perBlock) * (extent % size == 0 ? 1 : kSlowdown) *
           (rows * footprint.rowBytes <= cache ? 1 : kSlowdown);
  };
  int64_t best = 1;
  for (int64_t size = 2; size <= std::min(kMaxRows / inner, extent); ++size)
    if (cost(size) < cost(best))
      best = size;
  return best;
}

/// Sets the group's block, and returns whether tiling it pays.
static bool chooseBlock(RowGroup &group, const Target &target) {
  const Footprint footprint = measure(group);
  if (footprint.layers == 1 || (footprint.layers == 0 && !footprint.reduces) ||
      footprint.work < kMinWork)
    return false;
  const SmallVector<int64_t> all = group.root().getStaticLoopRanges();
  const SmallVector<int64_t> extents = llvm::map_to_vector(
      group.members.front().second, [&](unsigned loop) { return all[loop]; });
  double count = 1;
  for (int64_t extent : extents)
    count *= static_cast<double>(typical(extent));
  if (count == 0 || count > kMaxExtent)
    return false;

  // Inner axes of rows stay whole while the block is small; one axis is cut.
  group.block.assign(extents.size(), 1);
  auto blocks = static_cast<int64_t>(count);
  int64_t rows = 1;
  bool whole = true;
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    if (footprint.isBatch[axis] || !whole)
      continue;
    int64_t extent = typical(extents[axis]);
    int64_t size =
        ShapedType::isDynamic(extents[axis]) && footprint.layers == 0
            ? kDynamicRows
            : chooseSize(extent, rows, blocks / extent, footprint, target);
    group.block[axis] = size;
    blocks = blocks / extent * llvm::divideCeilSigned(extent, size);
    rows *= size;
    whole = size == extents[axis];
  }
  bool isStatic = ShapedType::isStaticShape(extents);
  if (isStatic && blocks < std::max<int64_t>(target.threads, 2) &&
      (blocks == 1 || footprint.constantWeights))
    return false;
  // Attention must never hold all its scores; a chain is only tiled for speed.
  if (footprint.layers == 0 ||
      (!footprint.constantWeights && (footprint.reduces || whole)))
    return true;
  auto fits = [&](int level) {
    return 2 * footprint.weightBytes <=
           static_cast<double>(target.cacheShare(level, 1));
  };
  return footprint.constantWeights && isStatic &&
         (rows >= kMinLayerRows ? fits(2) : fits(1) && rows >= kWeightRows);
}

/// The choices of axes for `root`: those of each input that a linalg op makes,
/// whether `root` reads it or the contraction before it does.
static SmallVector<Loops> listAxes(LinalgOp root) {
  SmallVector<Loops> choices;
  Loops parallel;
  for (AffineExpr loop : root.getIndexingMapsArray().back().getResults())
    parallel.push_back(cast<AffineDimExpr>(loop).getPosition());
  auto addInputs = [&](LinalgOp op, const Loops &loops) {
    for (OpOperand *input : op.getDpsInputOperands()) {
      if (!canTile(input->get().getDefiningOp()))
        continue;
      AffineMap map = op.getMatchingIndexingMap(input);
      Loops axes;
      for (unsigned dim : llvm::seq(map.getNumResults()))
        if (const auto *at = llvm::find(loops, map.getDimPosition(dim));
            at != loops.end())
          axes.push_back(parallel[at - loops.begin()]);
      if (!axes.empty() && !llvm::is_contained(choices, axes))
        choices.push_back(axes);
    }
  };
  addInputs(root, parallel);
  if (LinalgOp contraction = contractionOf(root); canTile(contraction))
    addInputs(
        contraction,
        traceLoops(*findProduct(cast<linalg::GenericOp>(root)), parallel));
  return choices;
}

static std::optional<RowGroup> findGroup(LinalgOp root, const Target &target) {
  std::optional<RowGroup> best;
  for (const Loops &axes : listAxes(root))
    for (bool withLayers : {true, false})
      if (std::optional<RowGroup> group = growWhole(root, axes, withLayers))
        if ((!best || group->members.size() > best->members.size()) &&
            chooseBlock(*group, target))
          best = std::move(group);
  return best;
}

FailureOr<SmallVector<RowGroup>> findRowGroups(Operation *scope,
                                               TargetCache &targets) {
  SmallVector<linalg::GenericOp> roots;
  scope->walk([&](linalg::GenericOp op) {
    if (canTile(op) && op->getNumResults() == 1 && !isInsideParallelLoop(op))
      roots.push_back(op);
  });
  SmallVector<RowGroup> groups;
  DenseSet<Operation *> taken;
  for (linalg::GenericOp root : llvm::reverse(roots)) {
    if (taken.contains(root))
      continue;
    const Target *target = targets.lookup(root);
    if (!target)
      return failure();
    // A contraction stays with its epilogue, in a group or out of one.
    taken.insert(contractionOf(root));
    if (std::optional<RowGroup> group = findGroup(root, *target)) {
      taken.insert_range(group->members.keys());
      groups.push_back(std::move(*group));
    }
  }
  return groups;
}

} // namespace deeptile
