//===- KernelCost.cpp - The cycles that a core needs for its instructions -===//

#include "analysis/model/KernelCost.h"

#include <algorithm>
#include <cmath>

namespace deeptile {
namespace {

// What a recent out-of-order core keeps up in one cycle.
constexpr double kLoadsPerCycle = 2;
constexpr double kInstructionsPerCycle = 4.2;
/// Instructions that close one pass of a loop.
constexpr double kLoopInstructions = 2.7;
/// Instructions around a tile's loop, beside those on its sums.
constexpr double kTileInstructions = 2.7;
/// Cycles to set up a tile's or a copy's addresses and enter its loop.
constexpr double kEntryCycles = 0.24;
/// A loop of more passes than this outruns the branch history, so that its exit
/// is mispredicted, at a cost in cycles.
constexpr double kPredictedPasses = 64, kMispredictCycles = 3.3;
/// Cycles for each register of sums that a kernel stores, and adds to C first.
constexpr double kStoreCycles = 0.033, kUpdateCycles = 0.087;
/// A store that needs shuffles first costs this many plain ones, and one of a
/// single element this many of those.
constexpr double kShuffledStoreFactor = 45, kScatterFactor = 1.4;
/// Vectors that are not aligned often straddle two lines, which makes loads and
/// stores this many times as costly.
constexpr double kUnalignedLoadFactor = 1.2, kUnalignedStoreFactor = 4.4;
/// Loading a whole vector, and broadcasting an element, take this many slots.
constexpr double kVectorLoadSlots = 1.2, kBroadcastSlots = 1.2;
/// Cycles of a tile's latency that the next tile's work can fill.
constexpr double kLookaheadCycles = 23;

/// Vector operations to widen a loaded vector, and to widen and then broadcast
/// an element, which the load alone could have done.
constexpr double kWidenOperations = 1.3, kWidenBroadcastOperations = 9.5;
/// A core at one limit slows down by this part of how far it is past
/// kCrowdedFrom of a second one.
constexpr double kCrowding = 1.2, kCrowdedFrom = 0.9;
/// Even far from any limit, each load of a whole vector delays the arithmetic
/// by this many cycles.
constexpr double kLoadFriction = 0.031;
/// Cycles for each vector that a copy stores: as it is, or transposed.
constexpr double kCopyCycles = 1.5, kTransposeCycles = 1.5;
/// The same for sums that go to C transposed, in stores of parts of lines.
constexpr double kTransposeOutCycles = 3.8;
/// Transposing elements narrower than a word costs this many times more.
constexpr double kNarrowTransposeFactor = 2.4;
/// Cycles to enter a copy's loops.
constexpr double kCopyEntryCycles = 4.2;
/// Cycles for each sum that goes to a line of C all by itself.
constexpr double kScatterCycles = 16;

/// A search for denormals takes this many operations for each vector, and a sum
/// this many for each vector of widened elements.
constexpr double kSearchOperations = 3, kSumOperations = 2;
/// Cycles to reduce the last vector to one number.
constexpr double kScanEndCycles = 20;
constexpr int64_t kScanTailPieces = 4;

/// The instructions that bring one operand into a register.
struct Fetch {
  double loads = 1, operations = 0;
};

/// What a stretch of code asks of each part of a core.
struct Work {
  double multiplies = 0, operations = 0, loads = 0, instructions = 0;
  /// Cycles that nothing hides.
  double delay = 0;

  void add(const Work &other, double times) {
    multiplies += times * other.multiplies;
    operations += times * other.operations;
    loads += times * other.loads;
    instructions += times * other.instructions;
    delay += times * other.delay;
  }
};

/// An extent cut into pieces: how many there are of each size.
struct Pieces {
  explicit Pieces(int64_t extent) { add(extent, 1); }

  void add(int64_t size, double count) {
    if (size == 0 || count == 0)
      return;
    for (int i = 0; i < kinds; ++i)
      if (entries[i].first == size) {
        entries[i].second += count;
        return;
      }
    entries[kinds++] = {size, count};
  }
  Pieces cut(int64_t step) const {
    Pieces result(0);
    for (auto [size, count] : *this) {
      int64_t whole = size / step;
      result.add(step, count * static_cast<double>(whole));
      result.add(size % step, count);
    }
    return result;
  }
  const std::pair<int64_t, double> *begin() const { return entries.data(); }
  const std::pair<int64_t, double> *end() const { return begin() + kinds; }

  /// Each cut adds at most one size, and there are three.
  std::array<std::pair<int64_t, double>, 4> entries = {};
  int kinds = 0;
};

class KernelModel {
public:
  KernelModel(const Problem &problem, const Target &target, const Schedule &s)
      : problem(problem), target(target), s(s), grid(s.grid),
        tile(s.kernel.tile), row(fetch(factorOf(grid.rowAxis))),
        column(fetch(factorOf(grid.columnAxis))) {
    for (Operand factor : kFactors)
      (ownAxis(factor) == grid.rowAxis ? row : column).operations +=
          s.kernel.searches(factor)           ? kSearchOperations
          : s.kernel.offsetFactor() == factor ? 1
                                              : 0;
  }

  double total() const;

private:
  int64_t stride(Operand operand, Axis axis) const {
    return s.strideAt(problem, operand, s.tileDim[axis], s.depth());
  }
  /// Whether the rows of `operand` along `axis` start on vector boundaries.
  bool isAligned(Operand operand, Axis axis, int64_t bytes) const {
    return stride(operand, axis) * bytes % target.vectorBytes() == 0;
  }
  Fetch fetch(Operand factor) const;
  Pieces pieces(Axis axis) const;
  Work stepWork(const TileForm &form, const TileCost &own) const;
  double cyclesFor(const Work &work) const;
  double countStores(int64_t rows, int64_t columns) const;

  const Problem &problem;
  const Target &target;
  const Schedule &s;
  const RegisterGrid &grid;
  PerAxis<int64_t> tile;
  Fetch row, column;
};

Fetch KernelModel::fetch(Operand factor) const {
  Packing packing = s.packing[factor];
  if (packing == Packing::Block || packing == Packing::Panel)
    return {};
  const Factor &source = problem.factor(factor);
  Axis axis = ownAxis(factor);
  int64_t across = grid.unit[axis], along = grid.unit[Axis::K];
  Fetch cost{1, static_cast<double>(source.operations)};
  if (source.storedBytes != s.instruction.lhs.bytes() ||
      source.value.isInteger() != s.instruction.lhs.isInteger())
    // A broadcast from memory is free, but one from a register is not.
    cost.operations += axis == s.vectorAxis || s.vectorAxis == Axis::K
                           ? kWidenOperations
                           : kWidenBroadcastOperations;
  if (packing == Packing::Constant)
    return cost;

  bool runsAlong = along == 1 || stride(factor, Axis::K) == 1;
  int64_t runs = across * along;
  if (across == 1 ? runsAlong : runsAlong && stride(factor, axis) == along)
    runs = 1;
  else if (stride(factor, axis) == 1)
    runs = along;
  cost.loads = static_cast<double>(runs);
  if (runs == 1 &&
      across * along * source.storedBytes == target.vectorBytes() &&
      !isAligned(factor, across == 1 ? axis : Axis::K, source.storedBytes))
    cost.loads *= kUnalignedLoadFactor;
  cost.operations += static_cast<double>(runs - 1);
  return cost;
}

Pieces KernelModel::pieces(Axis axis) const {
  int dim = s.tileDim[axis];
  Pieces result(s.threadBox[dim]);
  for (const Loop &loop : s.loops)
    if (loop.dim == dim)
      result = result.cut(loop.step);
  return axis == Axis::K ? result : result.cut(tile[axis]);
}

/// For one instruction on each register of sums.
Work KernelModel::stepWork(const TileForm &form, const TileCost &own) const {
  const Instruction &instruction = s.instruction;
  auto r = static_cast<double>(form.rows),
       v = static_cast<double>(form.vectors);
  auto f = static_cast<double>(form.folds);
  Work work;
  work.multiplies = r * v;
  double rowLoads = r * own.loadsPerRow * row.loads,
         columnLoads = v * column.loads * f;
  work.loads = rowLoads * (s.vectorAxis == Axis::K ? kVectorLoadSlots
                                                   : kBroadcastSlots) +
               columnLoads * kVectorLoadSlots;
  work.operations =
      r * v *
          static_cast<double>(instruction.operandRegisters() +
                              instruction.scratchRegisters()) +
      (r + v) * static_cast<double>(instruction.operandOperations()) +
      r * row.operations + v * column.operations + own.operations;
  // A vector with one use is read by the instruction that uses it.
  double folded = form.rows == 1                                 ? v
                  : form.vectors == 1 && s.vectorAxis == Axis::K ? r
                                                                 : 0;
  work.delay =
      kLoadFriction *
      (columnLoads + (s.vectorAxis == Axis::K ? rowLoads : 0) - folded);
  work.instructions = work.operations + rowLoads + columnLoads - folded +
                      (form.chainsAddresses ? r : 0) +
                      kLoopInstructions *
                          static_cast<double>(grid.unit[Axis::K]) /
                          static_cast<double>(form.pass) * f;
  return work;
}

double KernelModel::cyclesFor(const Work &work) const {
  std::array limits = {std::max(work.multiplies / s.instruction.rate(target),
                                work.operations / target.vectorOpsPerCycle),
                       work.loads / kLoadsPerCycle,
                       work.instructions / kInstructionsPerCycle};
  std::sort(limits.begin(), limits.end());
  return work.delay + limits[2] +
         kCrowding * std::max(0.0, limits[1] - kCrowdedFrom * limits[2]);
}

double KernelModel::countStores(int64_t rows, int64_t columns) const {
  int64_t lanes = s.instruction.lanes(target);
  auto stores = static_cast<double>(rows * ceilDiv(columns, lanes));
  auto elements = static_cast<double>(rows * columns);
  if (s.stagesSums() || stride(Operand::C, grid.columnAxis) == 1)
    return stores * (columns < lanes && columns % 4 != 0 ? 2 : 1) *
           (s.stagesSums() || columns < lanes ||
                    isAligned(Operand::C, grid.rowAxis, problem.resultBytes)
                ? 1
                : kUnalignedStoreFactor);
  if (stride(Operand::C, grid.rowAxis) == 1)
    return kShuffledStoreFactor *
           std::max(2 * stores,
                    static_cast<double>(columns * ceilDiv(rows, 4)) *
                        (rows % 4 == 3 ? 2 : 1));
  return kShuffledStoreFactor * kScatterFactor * elements;
}

double KernelModel::total() const {
  // Passes of the loops over other dimensions, outside the kernel and inside.
  Sizes tileBox = s.boxAt(s.depth());
  double outside = 1, inside = 1, passesOverC = 1;
  for (int d = 0; d < problem.rank(); ++d) {
    Axis axis = problem.dims[d].axis;
    if (axis != Axis::Batch && d == s.tileDim[axis])
      continue;
    double passes =
        static_cast<double>(s.threadBox[d]) / static_cast<double>(tileBox[d]);
    outside *= passes;
    passesOverC *= axis == Axis::K ? passes : 1;
    inside *= static_cast<double>(tileBox[d]);
  }
  double steps = 0, loops = 0, kernels = 0;
  for (auto [depth, count] : pieces(Axis::K)) {
    auto passes = static_cast<double>(ceilDiv(depth, tile[Axis::K]));
    bool ragged = depth % grid.unit[Axis::K] != 0;
    steps += count * inside *
             static_cast<double>(ceilDiv(depth, grid.unit[Axis::K]) +
                                 (ragged ? 1 : 0));
    loops +=
        count * inside * (passes > kPredictedPasses ? kMispredictCycles : 1);
    kernels += count;
  }

  // All but the first of C's passes read it too.
  double updates = kernels - (problem.filled ? 1 / passesOverC : 0);
  double cycles = 0;
  for (auto [height, rowCount] : pieces(grid.rowAxis))
    for (auto [width, columnCount] : pieces(grid.columnAxis)) {
      TileSize size = {height, width,
                       problem.dims[s.tileDim[grid.columnAxis]].dynamic &&
                           s.vectorAxis != Axis::K &&
                           width < tile[grid.columnAxis]};
      TileForm form = s.family.formOf(s.kernel, grid, size);
      TileCost own = s.family.price(form, size);
      auto sums = static_cast<double>(form.rows * form.vectors);
      double count = form.folds > 1 ? steps / static_cast<double>(form.folds) +
                                          kernels * inside
                                    : steps;
      Work work = {0, 0, 0, kernels * (kTileInstructions + 2 * sums)};
      work.add(stepWork(form, own), count);
      work.add({0, 1, 1, 1}, updates * sums);
      double waiting =
          count * s.instruction.latency / static_cast<double>(form.chains);
      // The chains of neighbouring tiles overlap, as far as the core looks
      // ahead.
      waiting -= std::min(waiting, kernels * kLookaheadCycles);
      cycles += rowCount * columnCount *
                (std::max(cyclesFor(work), waiting) + loops +
                 kernels * (kEntryCycles + own.endingCycles) +
                 (kernels * kStoreCycles + updates * kUpdateCycles) *
                     countStores(height, width));
    }
  return outside * cycles;
}

} // namespace

double kernelCycles(const Problem &problem, const Target &target,
                    const Schedule &schedule) {
  return KernelModel(problem, target, schedule).total();
}

double copyCycles(const Problem &problem, const Target &target,
                  const Schedule &s, Operand operand, double elements) {
  bool sums = operand == Operand::C;
  if (s.family.packsFactors && !sums)
    return elements * s.family.packCycles(problem, s, operand);
  const PackedLayout &layout = s.layout[operand];
  Sizes box = s.boxAt(s.packAt[operand]);
  int dim = layout.order[0];
  int64_t run =
      layout.hasPanels() ? std::min(box[dim], layout.panelWidth) : box[dim];
  int64_t bytes = layout.elementBytes;
  int64_t lanes = target.vectorBytes() / bytes;
  // A run of less than a vector takes two stores; a longer one's last overlaps.
  int64_t stores = run < lanes || sums
                       ? run / lanes + std::min<int64_t>(run % lanes, 2)
                       : ceilDiv(run, lanes);
  double vectors = static_cast<double>(stores) / static_cast<double>(run);

  auto isContiguous = [&](int d) {
    return s.strideAt(problem, operand, d, s.packAt[operand]) == 1;
  };
  bool transposable = false;
  double volume = 1;
  for (int d = 0; d < problem.rank(); ++d) {
    if (!indexes(problem.dims[d].axis, operand))
      continue;
    transposable |=
        isContiguous(d) && box[d] >= (sums ? kSegmentBits / 8 / bytes : 2);
    volume *= static_cast<double>(box[d]);
  }
  bool apart =
      std::abs(problem.dims[dim].strides[operand]) * bytes >= kLineBytes;
  double perElement = sums && apart ? kScatterCycles : kGatherCycles;
  if (isContiguous(dim))
    perElement = vectors * kCopyCycles;
  else if (transposable)
    perElement = vectors * (sums ? kTransposeOutCycles : kTransposeCycles) *
                 (bytes < 4 ? kNarrowTransposeFactor : 1);
  if (!sums)
    perElement += static_cast<double>(problem.factor(operand).operations) /
                  static_cast<double>(target.vectorBytes()) * 2;
  return elements * (perElement + kCopyEntryCycles / volume);
}

double scanCycles(const Problem &problem, const Target &target,
                  const Schedule &s, Operand factor, const Sizes &box) {
  const Factor &source = problem.factor(factor);
  int along = s.strideOrder[factor].front();
  double runs = 1;
  for (int d : s.strideOrder[factor])
    runs *= d == along ? 1 : static_cast<double>(box[d]);
  bool sums = s.instruction.form == Instruction::Offset;
  int64_t bytes = sums ? problem.sum.bytes() : source.storedBytes;
  // A dynamic run ends in a few pieces of less than a vector.
  int64_t vectors = ceilDiv(box[along] * bytes, target.vectorBytes()) +
                    (problem.dims[along].dynamic ? kScanTailPieces : 0);
  double operations = (sums ? kSumOperations : kSearchOperations) +
                      2 * static_cast<double>(source.operations);
  double perRun =
      problem.dims[along].strides[factor] == 1
          ? static_cast<double>(vectors) * operations / target.vectorOpsPerCycle
          : static_cast<double>(box[along]) * kGatherCycles;
  // The ends of neighbouring sums overlap.
  return kScanEndCycles + runs * (perRun + (sums ? kScanEndCycles / 4 : 1));
}

double overlap(double x, double y) {
  return std::sqrt(std::sqrt(x * x * x * x + y * y * y * y));
}

} // namespace deeptile
