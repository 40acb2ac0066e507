//===- PlanSpace.cpp - The plans worth considering ------------------------===//

#include "analysis/model/PlanSpace.h"

#include "analysis/model/Schedule.h"

#include <algorithm>

namespace deeptile {

/// The next block after this one is the whole axis, which needs no loop.
static constexpr int64_t kLargestBlock = 1 << 14;
/// General-purpose registers that a kernel can spend on the addresses of rows.
static constexpr int64_t kMaxRows = 12;

/// Steps along K that make a kernel about as long as the code around it.
static constexpr int64_t kShortDepth = 64;

/// Whether a factor is used so few times that reading it takes a good part of
/// the time. Only then is it worth spreading a loop.
bool PlanSpace::isSkinny() const {
  constexpr int64_t fewUses = 48;
  return std::min(problem.extent(Axis::M), problem.extent(Axis::N)) <= fewUses;
}

/// A product that does next to nothing with each byte runs at the speed of
/// memory, as long as each thread reads long runs. If parts of C give it those,
/// a split K has nothing to offer for its copies of C.
bool PlanSpace::maySplitK() const {
  constexpr int64_t bytesPerUse = 4, longRun = 2 * kPageBytes;
  Axis wide =
      problem.extent(Axis::M) > problem.extent(Axis::N) ? Axis::M : Axis::N;
  int64_t bytes = problem.storedBytes(factorOf(wide));
  return problem.extent(across(wide)) * bytesPerUse > bytes ||
         problem.extent(wide) / target.threads * bytes < longRun;
}

/// Whether the operands come from beyond L2, and each element is used so few
/// times that waiting for it shows. Only then is it worth prefetching blocks.
bool PlanSpace::waitsForOperands() const {
  constexpr double fewUses = 200;
  double elements = 0,
         bytes = problem.a.bytesBetweenRuns + problem.b.bytesBetweenRuns;
  for (Operand operand : kOperands) {
    double count = 1;
    for (Axis axis : kAxes)
      count *= indexes(axis, operand)
                   ? static_cast<double>(problem.extent(axis))
                   : 1;
    elements += count;
    bytes += count * static_cast<double>(problem.storedBytes(operand));
  }
  return bytes > static_cast<double>(target.caches[1].bytes) &&
         problem.multiplyAdds() <= fewUses * elements;
}

PlanSpace::PlanSpace(const Problem &problem, const Target &target,
                     const Pins &pins)
    : problem(problem), target(target), pins(pins),
      instructions(usableInstructions(problem, target)) {
  auto isUnsuited = [&](const Instruction *row) {
    return !familyOf(*row).honours(pins) ||
           (row->flushesDenormals() && !target.fastMath &&
            problem.hasDenormals());
  };
  instructions.erase(
      std::remove_if(instructions.begin(), instructions.end(), isUnsuited),
      instructions.end());
}

int64_t PlanSpace::tileExtent(const Plan &plan, Axis axis) const {
  const Dim &dim =
      problem.dims[problem.findDim(axis, plan[tileDimSetting(axis)])];
  return dim.extent;
}

int64_t PlanSpace::threadExtent(const Plan &plan, Axis axis) const {
  return ceilDiv(problem.extent(axis), plan.threads(axis));
}

/// How far to unroll the kernel's loop.
int64_t PlanSpace::countSteps(const Plan &plan,
                              const RegisterGrid &grid) const {
  auto count = [&](Axis axis) {
    return ceilDiv(plan.innermost(axis), grid.unit[axis]);
  };
  int64_t sums = count(Axis::M) * count(Axis::N);
  // LLVM reorders the sums of products that wait in scratch registers, and the
  // halves of broadcast words, which is slower and may spill. Only a small tile
  // gains more than that from unrolling.
  const Instruction &row = plan.instruction();
  bool waits =
      row.scratchRegisters() > 0 || (row.form == Instruction::Halves &&
                                     plan.axis(Setting::VectorAxis) != Axis::K);
  if (waits && 2 * sums > kFewestSums)
    return 1;
  // A short K needs no loop. Each load then stays with one row from tile to
  // tile, which is the pattern that stride prefetchers learn.
  int64_t all = std::min(tileExtent(plan, Axis::K), plan.block(Axis::K));
  if (all <= kMaxUnrolledSteps * grid.unit[Axis::K] &&
      (all == plan.block(Axis::K) || !problem.isDynamic(Axis::K)))
    return ceilDiv(all, grid.unit[Axis::K]);
  // For a short K of unknown length, a second loop costs more than it saves.
  if (problem.isDynamic(Axis::K) && all <= kShortDepth)
    return 1;
  return familyOf(plan).countSteps(sums);
}

Plan PlanSpace::normalize(Plan plan) const {
  auto applyPins = [&] {
    for (const SettingInfo &info : allSettings())
      plan[info.setting] = pins[info.setting].value_or(plan[info.setting]);
  };
  applyPins();
  if (!plan.instruction().sumsAlongK() &&
      plan.axis(Setting::VectorAxis) == Axis::K) {
    if (pins[Setting::InstructionId])
      plan[Setting::VectorAxis] = code(Axis::N);
    else
      plan[Setting::InstructionId] =
          (*std::find_if(instructions.begin(), instructions.end(),
                         [](const auto *row) { return row->sumsAlongK(); }))
              ->id;
  }
  const Instruction &instruction = plan.instruction();
  RegisterGrid grid(instruction, target, plan.axis(Setting::VectorAxis));
  for (Axis axis : {Axis::M, Axis::N})
    if (!pins[innermostSetting(axis)] && !problem.isDynamic(axis))
      plan[innermostSetting(axis)] =
          std::min(plan.innermost(axis),
                   roundUp(tileExtent(plan, axis), grid.unit[axis]));

  const KernelFamily &family = familyOf(plan);
  family.restrict(plan, grid);
  family.tune(plan, grid, target);
  applyPins();
  for (Axis axis : kTileAxes) {
    if (pins[blockSetting(axis)])
      continue;
    int64_t &block = plan[blockSetting(axis)];
    int64_t unit = axis == Axis::K ? 4 * grid.unit[axis] : plan.innermost(axis);
    if (problem.countDims(axis) == 1 && !problem.isDynamic(axis))
      block = evenPart(threadExtent(plan, axis), block, unit);
    else
      block = block > kLargestBlock ? kMaxExtent : roundUp(block, unit);
  }
  if (!pins[Setting::InnermostKBlock])
    plan[Setting::InnermostKBlock] =
        grid.unit[Axis::K] * std::min(countSteps(plan, grid), family.mostSteps);
  return plan;
}

/// The heights worth trying for a tile that is `vectors` wide: the most that
/// the registers and the problem allow, and some that cut the problem better.
std::vector<int64_t> PlanSpace::tileHeights(const Plan &plan,
                                            const RegisterGrid &grid,
                                            int64_t vectors,
                                            bool thorough) const {
  int64_t unit = grid.unit[grid.rowAxis],
          height = tileExtent(plan, grid.rowAxis), rows = 1;
  // LLVM spills if sums take more than three quarters of the registers.
  while (grid.fits(rows + 1, vectors) &&
         4 * (rows + 1) * vectors <= 3 * target.vectorRegisters &&
         rows * unit < height && rows < kMaxRows)
    ++rows;
  int64_t even = evenPart(height, rows * unit, unit) / unit,
          fewest = ceilDiv(kFewestSums, vectors);
  // A dynamic tail of one vector needs a few rows, to hide some of the latency.
  int64_t least =
      problem.isDynamic(grid.columnAxis) ? std::min(even, kFewestSums / 2) : 1;
  std::vector<int64_t> heights;
  for (int64_t count : {rows, even, rows > 4 ? rows / 4 * 4 : rows, rows - 1,
                        fewest, ceilDiv(rows, 2)})
    if (count >= least && (thorough || count == even || count == fewest))
      heights.push_back(std::min(count, rows) * unit);
  return heights;
}

void PlanSpace::addTiles(const Plan &from, std::vector<Plan> &plans,
                         bool thorough) const {
  RegisterGrid grid(from.instruction(), target, from.axis(Setting::VectorAxis));
  int64_t unit = grid.unit[grid.columnAxis];
  // Each count of vectors needs kernels of its own for a dynamic tail.
  int64_t widest = problem.isDynamic(grid.columnAxis)
                       ? target.vectorRegisters / 8 + 1
                       : ceilDiv(tileExtent(from, grid.columnAxis), unit);
  int64_t most =
      thorough ? widest : std::min(widest, target.vectorRegisters / 4);
  for (int64_t vectors = 1; vectors <= most && grid.fits(1, vectors);
       ++vectors) {
    // A wide tile gains nothing from ending inside a cache line.
    if (vectors > 4 && vectors < widest &&
        from.axis(Setting::VectorAxis) != Axis::K &&
        vectors * target.vectorBytes() % kLineBytes != 0)
      continue;
    for (int64_t height : tileHeights(from, grid, vectors, thorough)) {
      Plan &plan = plans.emplace_back(from);
      plan[innermostSetting(grid.columnAxis)] = vectors * unit;
      plan[innermostSetting(grid.rowAxis)] = height;
      // A block of several dimensions keeps its extent along the other ones.
      for (Axis axis : {Axis::M, Axis::N})
        if (problem.countDims(axis) > 1 && from.block(axis) <= kLargestBlock)
          plan[blockSetting(axis)] =
              ceilDiv(from.block(axis), from.innermost(axis)) *
              plan.innermost(axis);
    }
  }
}

void PlanSpace::addTileDims(const Plan &plan, std::vector<Plan> &plans) const {
  for (Axis axis : kTileAxes)
    for (int64_t ordinal = 1; ordinal <= problem.countDims(axis); ++ordinal) {
      Plan other = plan;
      other[tileDimSetting(axis)] = ordinal;
      if (other == plan)
        continue;
      // No tile's shape depends on K. Along M and N, the squarest few will do.
      if (axis == Axis::K)
        plans.push_back(other);
      else
        addTiles(other, plans, /*thorough=*/false);
    }
}

void PlanSpace::addPackings(const Plan &plan, std::vector<Plan> &plans) const {
  for (Operand operand : kOperands)
    for (Packing packing :
         {Packing::None, Packing::Block, Packing::Panel, Packing::Constant}) {
      if (packing > Packing::Block && operand == Operand::C)
        break;
      if ((packing == Packing::Panel &&
           ownAxis(operand) != plan.axis(Setting::OuterTileAxis)) ||
          (packing == Packing::Constant && !problem.factor(operand).constant))
        continue;
      plans.push_back(plan);
      plans.back()[packSetting(operand)] = code(packing);
    }
}

void PlanSpace::addBlocks(Plan plan, Axis axis,
                          std::vector<Plan> &plans) const {
  int64_t extent =
      problem.isDynamic(axis) ? kMaxExtent : threadExtent(plan, axis);
  int64_t smallest = plan.innermost(axis);
  if (axis == Axis::K)
    smallest = 4 * plan.instruction().depth;
  for (int64_t size = smallest; size < std::min(extent, kLargestBlock);
       size *= 2)
    for (int64_t block : {size, size * 3 / 2}) {
      plan[blockSetting(axis)] = block;
      plans.push_back(plan);
    }
  plan[blockSetting(axis)] = extent;
  plans.push_back(plan);
}

/// Every way to spend `budget` threads on `axis` and the axes after it.
void PlanSpace::addThreads(Plan plan, Axis axis, int64_t budget,
                           std::vector<Plan> &plans) const {
  std::optional<int64_t> pinned = pins[threadsSetting(axis)];
  for (int64_t count = pinned.value_or(1); count <= pinned.value_or(budget);
       ++count) {
    if (!pinned && (budget % count != 0 || count > problem.extent(axis) ||
                    (axis == Axis::K && count > 1 && !maySplitK())))
      continue;
    plan[threadsSetting(axis)] = count;
    if (axis == Axis::K)
      plans.push_back(plan);
    else
      addThreads(plan, static_cast<Axis>(code(axis) + 1),
                 pinned ? budget : budget / count, plans);
  }
}

std::vector<Plan> PlanSpace::alternatives(const Plan &plan,
                                          Choice choice) const {
  std::vector<Plan> plans;
  switch (choice) {
  case Choice::Tile:
    addTiles(plan, plans);
    break;
  case Choice::TileDims:
    addTileDims(plan, plans);
    break;
  case Choice::Packing:
    addPackings(plan, plans);
    break;
  case Choice::KBlock:
    addBlocks(plan, Axis::K, plans);
    break;
  case Choice::MBlock:
    addBlocks(plan, Axis::M, plans);
    break;
  case Choice::NBlock:
    addBlocks(plan, Axis::N, plans);
    break;
  case Choice::BlockShape:
    for (Axis axis : {Axis::M, Axis::N})
      for (auto [grown, shrunk] : {std::pair(axis, Axis::K), {Axis::K, axis}}) {
        Plan other = plan;
        for (int times = 0; times < 2; ++times) {
          other[blockSetting(grown)] =
              std::min(2 * other.block(grown), kMaxExtent);
          other[blockSetting(shrunk)] = ceilDiv(other.block(shrunk), 2);
          plans.push_back(other);
        }
      }
    break;
  case Choice::Threads: {
    int64_t budget = target.threads;
    for (Axis axis : kAxes)
      budget /= pins[threadsSetting(axis)].value_or(1);
    addThreads(plan, Axis::Batch, std::max<int64_t>(budget, 1), plans);
    break;
  }
  case Choice::BlockOrder:
    plans.push_back(plan);
    plans.back()[Setting::OuterBlockAxis] =
        code(across(plan.axis(Setting::OuterBlockAxis)));
    break;
  case Choice::Spread:
    for (int64_t value = 1; value <= (isSkinny() ? code(Axis::K) + 1 : 1);
         ++value) {
      // Among several dimensions, a spread one's rows are seldom long streams.
      if (value > 1 && problem.countDims(static_cast<Axis>(value - 1)) > 1)
        continue;
      plans.push_back(plan);
      plans.back()[Setting::SpreadLoop] = value;
    }
    break;
  case Choice::Prefetch:
    for (int subset = 0; subset < (waitsForOperands() ? 8 : 1); ++subset) {
      plans.push_back(plan);
      for (Operand operand : kOperands)
        plans.back()[prefetchSetting(operand)] =
            1 + (subset >> code(operand) & 1);
    }
    break;
  case Choice::Instruction:
    for (const Instruction *row : instructions) {
      Plan other = plan;
      other[Setting::InstructionId] = row->id;
      // The portable rows are a last resort.
      if (other != plan && *row->feature != '\0')
        addTiles(normalize(other), plans);
    }
    break;
  }
  std::vector<Plan> distinct;
  for (const Plan &candidate : plans)
    if (Plan normal = normalize(candidate);
        normal != plan && (distinct.empty() || normal != distinct.back()))
      distinct.push_back(normal);
  return distinct;
}

} // namespace deeptile
