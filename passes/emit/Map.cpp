//===- Map.cpp - Vectorizes a linalg op that is not a tile op -------------===//

#include "passes/emit/Map.h"

#include "analysis/model/Cost.h"
#include "analysis/readers/Contraction.h"
#include "passes/emit/Cover.h"
#include "passes/emit/Evaluator.h"
#include "passes/nest/Cursor.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace deeptile {
namespace {

/// Stands for a dynamic extent when the work of an op is weighed.
constexpr int64_t kTypicalExtent = 64;

/// A result that is `combiner(result, term)` over the reduction loops.
struct Reduction {
  OpOperand *result;
  Operation *combiner;
  Value term;
  TypedAttr neutral;
};

std::optional<Reduction> asReduction(linalg::LinalgOp op, OpOperand *result) {
  Value sum = op.getMatchingBlockArgument(result);
  Operation *combiner = op.getMatchingYieldValue(result)->get().getDefiningOp();
  if (!combiner || !sum.hasOneUse() || *sum.user_begin() != combiner ||
      !combiner->hasOneUse() ||
      !isa<arith::AddFOp, arith::MaximumFOp, arith::MinimumFOp,
           arith::MaxNumFOp, arith::MinNumFOp, arith::AddIOp, arith::MulIOp,
           arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::MaxSIOp,
           arith::MaxUIOp, arith::MinSIOp, arith::MinUIOp>(combiner) ||
      sum.getType().isIndex())
    return std::nullopt;
  std::optional<TypedAttr> neutral = arith::getNeutralElement(combiner);
  if (!neutral)
    return std::nullopt;
  return {{result, combiner,
           combiner->getOperand(combiner->getOperand(0) == sum ? 1 : 0),
           *neutral}};
}

class MapEmitter {
public:
  MapEmitter(IndexBuilder &b, const Cursor &cursor, const Target &target)
      : b(b), op(cursor.op), box(cursor.box), accesses(b, op),
        at(op.getNumLoops(), b.index(0)),
        repeatable(op->hasAttr(kRepeatableAttr)) {
    orderLoops();
    chooseLanes(target);
    chooseRows();
  }

  void emit() { emitLoops(order, {}); }

private:
  bool reduces(int64_t loop) {
    return llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &result) {
      return !op.getMatchingIndexingMap(&result).isFunctionOfDim(loop);
    });
  }
  /// For ordering: a dynamic stride is larger than any static one, and the more
  /// so the further out its dimension is.
  int64_t reach(OpOperand *operand, int64_t loop);
  void orderLoops();
  bool findReductions();
  void chooseLanes(const Target &target);
  void chooseRows();
  Value combine(const Reduction &reduction, Value x, Value y);
  Values emitPatch(const Values &partial);
  Values emitRows();
  void emitReductions(ArrayRef<int64_t> loops);
  Values emitLoops(ArrayRef<int64_t> loops, const Values &partial);

  IndexBuilder &b;
  linalg::LinalgOp op;
  Box box;
  Accesses accesses;
  SmallVector<Index> at;
  /// The loops with more than one iteration, outermost first.
  SmallVector<int64_t> order;
  /// A whole patch, and the one that is being emitted.
  Span lanes, rows;
  Patch patch;
  /// The rows that are finished before the loops inside theirs move on.
  int64_t rowsPerPass = 1;
  /// Elements of the widest type in one register.
  int64_t vectorLanes = 1;
  /// Whether a point may be computed twice.
  bool repeatable;
  /// Not empty if the lanes lie along a reduction loop.
  SmallVector<Reduction> reductions;
};

int64_t MapEmitter::reach(OpOperand *operand, int64_t loop) {
  Access *access = accesses[operand];
  if (!access)
    return 0;
  int64_t stride = access->stride(loop);
  if (loop == access->groupedLoop)
    return access->group + 1;
  if (ShapedType::isStatic(stride))
    return std::min(std::abs(stride), kMaxExtent);
  ArrayRef<AffineExpr> results =
      op.getMatchingIndexingMap(operand).getResults();
  return kMaxExtent +
         (results.end() - llvm::find_if(results, [&](AffineExpr e) {
            return e.isFunctionOfDim(loop);
          }));
}

/// Follows the memory order of the operand that is spread the widest, since the
/// others are more likely to stay in cache.
void MapEmitter::orderLoops() {
  for (auto [loop, sizes] : llvm::enumerate(box.possibleSizes))
    if (largestSize(sizes) > 1)
      order.push_back(static_cast<int64_t>(loop));
  auto spread = [&](OpOperand &operand) {
    std::pair<int64_t, int64_t> loopsAndReach = {};
    for (int64_t loop : order) {
      loopsAndReach.first += reach(&operand, loop) != 0 ? 1 : 0;
      loopsAndReach.second =
          std::max(loopsAndReach.second, reach(&operand, loop));
    }
    return loopsAndReach;
  };
  OpOperand *leader = op.getDpsInitOperand(0);
  for (OpOperand *input : op.getDpsInputOperands())
    if (spread(*input) > spread(*leader))
      leader = input;
  SmallVector<int64_t> reducing(llvm::make_filter_range(
      order, [&](int64_t loop) { return reduces(loop); }));
  llvm::sort(order, [&](int64_t x, int64_t y) {
    return std::pair(reach(leader, x), y) > std::pair(reach(leader, y), x);
  });
  // Only a known kind of reduction may take its terms in another order.
  if (!findReductions()) {
    const int64_t *next = reducing.begin();
    for (int64_t &loop : order)
      loop = reduces(loop) ? *next++ : loop;
  }
}

/// Whether each result is a known reduction over all reduction loops, or is
/// written at every point.
bool MapEmitter::findReductions() {
  for (OpOperand &result : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&result);
    auto indexes = [&](int64_t loop) { return map.isFunctionOfDim(loop); };
    if (llvm::all_of(order, indexes))
      continue;
    std::optional<Reduction> reduction = asReduction(op, &result);
    if (!reduction || !accesses[&result]->holdsVectors() ||
        llvm::any_of(order,
                     [&](int64_t l) { return indexes(l) == reduces(l); })) {
      reductions.clear();
      return false;
    }
    reductions.push_back(*reduction);
  }
  return true;
}

void MapEmitter::chooseLanes(const Target &target) {
  OpOperand *result = op.getDpsInitOperand(0);
  if (!reductions.empty() && reduces(order.back())) {
    lanes.loop = order.back();
    SmallVector<int64_t> parallel(llvm::make_filter_range(
        order, [&](int64_t loop) { return !reduces(loop); }));
    llvm::erase_if(order, [&](int64_t loop) { return !reduces(loop); });
    order.insert(order.begin(), parallel.begin(), parallel.end());
  } else {
    reductions.clear();
    for (int64_t loop : order)
      if (!reduces(loop) && loop != accesses[result]->groupedLoop &&
          (lanes.loop < 0 || reach(result, loop) <= reach(result, lanes.loop)))
        lanes.loop = loop;
  }
  int64_t widest = 8;
  for (Operation &inner : *op.getBlock())
    for (Type type : inner.getOperandTypes())
      if (type.isIntOrFloat() || isa<ComplexType>(type))
        widest = std::max<int64_t>(widest, llvm::PowerOf2Ceil(bitsOf(type)));
  // Two registers' worth hides the loop, and four the latency of a reduction or
  // of a math function.
  bool waits =
      !reductions.empty() || llvm::any_of(*op.getBlock(), [](Operation &inner) {
        return countOperations(&inner) > 1;
      });
  vectorLanes = std::max<int64_t>(target.vectorBits / widest, 1);
  if (lanes.loop >= 0)
    lanes.size = std::clamp<int64_t>((waits ? 4 : 2) * vectorLanes, 2, 64);
}

/// Takes several rows at once to interleave them for a result, or to transpose
/// an input that is contiguous across the lanes.
void MapEmitter::chooseRows() {
  Access &result = *accesses[op.getDpsInitOperand(0)];
  if (llvm::is_contained(order, result.groupedLoop))
    rows = {result.groupedLoop, result.group};
  rowsPerPass = rows.size;
  if (lanes.loop < 0 || !reductions.empty())
    return;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (reach(input, lanes.loop) <= 1 || !accesses[input]->holdsVectors())
      continue;
    for (int64_t loop : order)
      if (reach(input, loop) == 1 && !reduces(loop) &&
          (rows.loop < 0 || rows.loop == loop)) {
        rows = {loop,
                roundUp(segmentLanes(accesses[input]->stored), rows.size)};
        rowsPerPass = 2 * rows.size;
        // Each lane is a stream, and streams a page apart all share one L1 set.
        int64_t pitch =
            reach(input, lanes.loop) * bitsOf(accesses[input]->stored) / 8;
        lanes.size =
            std::min<int64_t>(lanes.size, pitch % kPageBytes == 0 ? 8 : 16);
        return;
      }
  }
}

Value MapEmitter::combine(const Reduction &reduction, Value x, Value y) {
  Operation *combiner = reduction.combiner;
  // A sum's flags promise no overflow, which holds only in its own order.
  bool keepsFlags = isa<arith::MaximumFOp, arith::MinimumFOp>(combiner);
  return b
      .create(b.loc, combiner->getName().getIdentifier(), {x, y}, x.getType(),
              keepsFlags ? combiner->getAttrs() : ArrayRef<NamedAttribute>())
      ->getResult(0);
}

Values MapEmitter::emitPatch(const Values &partial) {
  patch.at = at;
  Evaluator evaluator(b, op, accesses, patch);
  Values next;
  for (auto [reduction, sum] : llvm::zip(reductions, partial)) {
    Value terms = evaluator.vectors(reduction.term)[0];
    next.push_back(combine(reduction, sum,
                           pad(b, terms, lanesOf(sum),
                               b.make<arith::ConstantOp>(reduction.neutral))));
  }
  // A result may be an input too, so everything is read before any is written.
  SmallVector<std::pair<Access *, Values>> stores;
  for (OpOperand &result : op.getDpsInitsMutable()) {
    Value value = op.getMatchingYieldValue(&result)->get();
    if (value != op.getMatchingBlockArgument(&result) &&
        llvm::none_of(reductions, [&](auto &r) { return r.result == &result; }))
      stores.emplace_back(accesses[&result],
                          evaluator.storable(value, *accesses[&result]));
  }
  for (auto &[access, values] : stores)
    access->store(patch, values);
  return next;
}

void MapEmitter::emitReductions(ArrayRef<int64_t> loops) {
  int64_t width = std::min<int64_t>(
      lanes.size,
      llvm::PowerOf2Ceil(largestSize(box.possibleSizes[lanes.loop])));
  Values partial = llvm::map_to_vector(reductions, [&](const Reduction &r) {
    return splat(b, b.make<arith::ConstantOp>(r.neutral), width);
  });
  partial = emitLoops(loops, partial);
  for (int64_t loop : loops)
    at[loop] = b.index(0);
  for (auto [i, sums] : llvm::enumerate(partial)) {
    const Reduction &reduction = reductions[i];
    Access &result = *accesses[reduction.result];
    Value total = foldHalves(
        b, sums, 1, [&](Value x, Value y) { return combine(reduction, x, y); });
    Patch point = {at, {}, {}};
    result.store(point,
                 combine(reduction, splat(b, result.load(point)[0], 1), total));
  }
}

/// Emits the rows of one pass, a patch at a time. Two patches use more of each
/// line that a transposition reads; more would write too many streams at once.
Values MapEmitter::emitRows() {
  Index first = at[rows.loop];
  int64_t all = patch.rows.size;
  cover(b, b.index(all), {all}, {{rows.size}}, {},
        [&](const Piece &piece, const Values &) {
          at[rows.loop] = b.add(first, piece.start);
          patch.rows.size = piece.size;
          return emitPatch({});
        });
  at[rows.loop] = first;
  patch.rows.size = all;
  return {};
}

Values MapEmitter::emitLoops(ArrayRef<int64_t> loops, const Values &partial) {
  if (loops.empty())
    return rows.loop < 0 ? emitPatch(partial) : emitRows();
  int64_t loop = loops[0];
  if (!reductions.empty() && partial.empty() && reduces(loop)) {
    emitReductions(loops);
    return {};
  }
  Span *span = loop == lanes.loop  ? &patch.lanes
               : loop == rows.loop ? &patch.rows
                                   : nullptr;
  Steps steps = {{1}};
  if (loop == lanes.loop)
    steps = {{lanes.size}, 0, {4, 1}};
  else if (loop == rows.loop)
    steps = {{loops.size() == 1 ? rows.size : rowsPerPass}, 0, {rows.size, 1}};
  // A vector of narrow integers would take many pieces of four.
  if (loop == lanes.loop && !reductions.empty() &&
      reductions[0].term.getType().isInteger())
    steps.smaller = {32, 16, 8, 4, 2, 1};
  if (repeatable && span &&
      loop != accesses[op.getDpsInitOperand(0)]->groupedLoop)
    steps.overlapUnit =
        loop == rows.loop ? rows.size : std::min(lanes.size, vectorLanes);
  return cover(b, box.sizes[loop], box.possibleSizes[loop], steps, partial,
               [&](const Piece &piece, const Values &carried) {
                 at[loop] = piece.start;
                 if (span)
                   *span = {loop, piece.size};
                 return emitLoops(loops.drop_front(), carried);
               });
}

/// Shares the outermost parallel loop that divides evenly among the threads.
void distribute(IndexBuilder &b, Cursor &cursor, const Target &target) {
  linalg::LinalgOp op = cursor.op;
  auto operations = static_cast<double>(op->getNumOperands());
  for (Operation &inner : *op.getBlock())
    operations += static_cast<double>(countOperations(&inner));
  int64_t best = -1, lanes = target.vectorBytes() / 4;
  double cycles = operations / 2 / static_cast<double>(lanes), share = 1;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges())) {
    int64_t extent = ShapedType::isDynamic(size) ? kTypicalExtent : size;
    cycles *= static_cast<double>(extent);
    double own = static_cast<double>(ceilDiv(extent, target.threads)) /
                 static_cast<double>(extent);
    if (own < 0.9 * share &&
        llvm::all_of(
            op.getDpsInitsMutable(),
            [&, d = loop](OpOperand &result) {
              return op.getMatchingIndexingMap(&result).isFunctionOfDim(d);
            })) {
      best = static_cast<int64_t>(loop);
      share = own;
    }
  }
  if (best < 0 || cycles * (1 - share) < wakeCycles(target.threads) ||
      !llvm::all_of(
          op.getIndexingMapsArray(),
          [](AffineMap map) {
            return map.isProjectedPermutation(/*allowZeroInResults=*/true);
          }))
    return;
  SmallVector<Index> steps(op.getNumLoops(), b.index(0));
  steps[best] = b.max(
      b.ceilDiv(cursor.box.sizes[best], b.index(target.threads)), b.index(1));
  cursor.distribute(steps);
}

} // namespace

bool canEmitMap(linalg::LinalgOp op) {
  return Accesses::supports(op) && op.getNumDpsInits() > 0 &&
         !llvm::is_contained(op.getStaticLoopRanges(), 0) &&
         (isInsideNest(op) ||
          llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &result) {
            return op.getMatchingIndexingMap(&result).isProjectedPermutation(
                /*allowZeroInResults=*/true);
          }));
}

void emitMap(linalg::LinalgOp op, const Target &target) {
  IndexBuilder b(op);
  bool alone = !isInsideNest(op);
  if (alone)
    b.moveOpBefore(op, &beginRegion(b, kNestAttr).getRegion().front().back());
  Cursor cursor(b, op);
  if (alone && !isInsideParallelLoop(op))
    distribute(b, cursor, target);
  MapEmitter(b, cursor, target).emit();
  b.eraseOp(cursor.op);
}

} // namespace deeptile
