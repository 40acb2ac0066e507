//===- Schedule.h - The loop nest that a plan stands for --------*- C++ -*-===//
//
// A plan speaks of axes, and a schedule of dimensions. From the outside in:
//
//   threads       each takes one box of the iteration space
//   batch loops   one product at a time
//   cache loops   over blocks, such as BLIS's NC, KC and MC
//   tile loops    over the outer tile axis, then over the inner one
//   tile op       one innermost block of M and N, and the whole K block
//
// One dimension of each of M, N and K, its tile dimension, lies in the
// registers. The tile loops step through the others one by one.
//
// A position in the nest is the number of loops outside it. A box is an extent
// for each dimension. The nest builder and the cost model share this reading.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_SCHEDULE_H
#define DEEPTILE_ANALYSIS_MODEL_SCHEDULE_H

#include "analysis/model/KernelFamily.h"

#include <vector>

namespace deeptile {

struct Loop {
  int dim;
  int64_t step;
  /// If the loop is spread, its passes, and else 1. Pass i of a spread loop
  /// takes elements i, i + passes and so on, in place of neighbours. The rows
  /// that a kernel reads side by side are then a few long streams, not many
  /// short ones.
  int64_t spacing = 1;
  bool spread = false;
};

struct Schedule {
  Schedule(const Problem &problem, const Target &target, const Plan &wanted);

  /// The box that the body of the first `position` loops works on.
  Sizes boxAt(int position) const;
  /// The stride of `operand` along `dim`, in that box.
  int64_t strideAt(const Problem &problem, Operand operand, int dim,
                   int position) const;
  int depth() const { return static_cast<int>(loops.size()); }
  bool hasScratch(Operand operand) const {
    return packing[operand] == Packing::Block ||
           packing[operand] == Packing::Panel;
  }
  /// The position just inside the last loop before `position` that moves
  /// through `operand`, or 0.
  int lastMove(const Problem &problem, Operand operand, int position) const;
  bool stagesSums() const { return packing[Operand::C] != Packing::None; }

  /// The plan that runs: the wanted one, less what can't apply to the problem.
  Plan plan;
  const Instruction &instruction;
  const KernelFamily &family;
  Axis vectorAxis, outerTileAxis = Axis::M;
  RegisterGrid grid;
  KernelSpec kernel;
  /// Each operand's dimensions, from the smallest stride up.
  PerOperand<std::vector<int>> strideOrder;
  PerAxis<int> tileDim = {};
  PerAxis<int64_t> innermost = {};
  /// For each dimension: into how many parts threads cut it, their size, and
  /// the number that it is a multiple of.
  Sizes threads = {}, threadBox = {}, granule = {};
  std::vector<Loop> loops;
  /// The positions of the first tile loop and the first over the inner axis.
  int tileLoopsAt = 0, innerLoopsAt = 0;
  /// What the plan asks for, or the nearest that the problem allows.
  PerOperand<Packing> packing = {{Packing::None, Packing::None, Packing::None}};
  /// Of an operand in place, only the size of its elements.
  PerOperand<PackedLayout> layout = {};
  /// Where A and B are packed, and where staged sums live.
  PerOperand<int> packAt = {};
  /// If not 0, tile ops prefetch the operand's next box at this position.
  PerOperand<int> aheadAt = {};
  /// Where the nest scans a factor's box before kernels use it, if it does: for
  /// denormals that the instruction would read as zero, or for the sums along K
  /// that correct the other factor's offset.
  PerOperand<std::optional<int>> scanAt = {};
  /// Where those sums lie. Its rank is 0 if there are none.
  PackedLayout scanLayout;
  /// Where sums become results, once their last K block is done.
  int finishAt = 0;
  /// The number of threads that have work.
  int64_t team = 1;
  /// The number of parts of K, whose sums are added after the threads end.
  int64_t partialSums = 1;
};

// The steps of the constructor that are in KernelSpec.cpp, in their order.

/// Begins the kernel's spec with what it does to each factor.
void assignFactors(const Problem &problem, const Target &target,
                   Schedule &schedule);
bool needsScan(const Problem &problem, const Target &target, Operand factor,
               const Schedule &schedule);
PackedLayout layOut(const Problem &problem, const Schedule &schedule,
                    Operand operand);
/// Completes the spec, once the loops and the layouts are known.
void specifyKernel(const Problem &problem, const Target &target,
                   Schedule &schedule);

/// The box at `position`, at any run-time size.
Sizes largestBox(const Problem &problem, const Schedule &schedule,
                 int position);

/// The loops that stay outside the tile op. One whose size varies first finds
/// out which kernel to run. If it takes over the loops that make it vary, it
/// finds out less often, or at compile time.
int countOuterLoops(const Problem &problem, const Schedule &schedule,
                    bool hasEpilogue);

/// The passes that the loops of a tile op's kernel make along K.
int64_t countKernelPasses(const Problem &problem, const Schedule &schedule);

/// About how much scratch `operand` takes in one thread, if it has any.
double scratchBytes(const Problem &problem, const Schedule &schedule,
                    Operand operand);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_SCHEDULE_H
