//===- PlanMemory.cpp - Where temporaries live ----------------------------===//
//
// A *temporary* is a memref.alloc that its own block frees. A *scope* is a
// function or an OpenMP region. An *arena* is one block of bytes, cut into
// *slots*; temporaries that are never alive together share a slot.
//
// One heap block per call matters beyond the calls that it saves: malloc keeps
// a block that is freed and asked for again, but gives a run of several back to
// the system, and their pages then fault anew on every call.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/Target.h"
#include "passes/Passes.h"
#include "passes/lower/Hoister.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

#include <map>

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "passes/Passes.h.inc"

/// Bytes of one scope's stack arena. A thread is in at most two scopes that
/// have one, which leaves half of the promised 256 KiB for spills and OpenMP.
constexpr int64_t kStackBytes = int64_t{64} * 1024;
/// Unused bytes after each thread's arena. A prefetcher runs this far past the
/// end of a buffer, and would take the lines that the next thread writes.
constexpr int64_t kThreadGapBytes = 4 * kPageBytes;
/// More bytes than any address space has, and far from overflowing.
constexpr double kTooManyBytes = 0x1p52;
/// How many values a search for a size's bound may look at.
constexpr int kBoundSearchValues = 32;

namespace {

struct Temporary {
  memref::AllocOp alloc;
  memref::DeallocOp dealloc;
  /// The places of the two ops in program order.
  size_t birth = 0, death = 0;
  /// A constant bound on the size, if there is one.
  std::optional<int64_t> maxBytes;
};

struct Slot {
  SmallVector<Temporary> tenants;
  /// Each tenant's birth, by its death.
  std::map<size_t, size_t> lives;
  int64_t maxBytes = 0;
};

} // namespace

static int64_t elementBytes(memref::AllocOp alloc) {
  // An index is lowered to 64 bits, whatever the module's data layout says.
  if (alloc.getType().getElementType().isIndex())
    return sizeof(int64_t);
  const DataLayout layout = DataLayout::closest(alloc);
  return static_cast<int64_t>(llvm::PowerOf2Ceil(
      layout.getTypeSize(alloc.getType().getElementType()).getFixedValue()));
}

static bool hasPlainElements(MemRefType type) {
  return isa<IntegerType, IndexType, FloatType, ComplexType>(
      type.getElementType());
}

static std::optional<int64_t> boundBytes(memref::AllocOp alloc) {
  int64_t bytes = elementBytes(alloc);
  for (OpFoldResult size : alloc.getMixedSizes()) {
    std::optional<int64_t> bound = getConstantIntValue(size);
    auto stop = [seen = 0](Value, std::optional<int64_t>,
                           ValueBoundsConstraintSet &) mutable {
      return ++seen > kBoundSearchValues;
    };
    if (!bound)
      bound = ValueBoundsConstraintSet::computeConstantBound(
          presburger::BoundType::UB, size, stop, /*closedUB=*/true);
    if (!bound || *bound < 0 || llvm::MulOverflow(bytes, *bound, bytes) ||
        static_cast<double>(bytes) >= kTooManyBytes)
      return std::nullopt;
  }
  return static_cast<int64_t>(llvm::alignTo(bytes, kLineBytes));
}

/// The temporaries in `block` and in the sequential ops nested in it.
static void collect(Block &block, size_t &place,
                    SmallVector<Temporary> &found) {
  DenseMap<Value, size_t> births;
  for (Operation &op : block) {
    ++place;
    if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
      MemRefType type = alloc.getType();
      if (type.getLayout().isIdentity() && !type.getMemorySpace() &&
          hasPlainElements(type) &&
          alloc.getAlignment().value_or(1) <= kLineBytes)
        births[alloc] = place;
    } else if (auto dealloc = dyn_cast<memref::DeallocOp>(op)) {
      if (size_t birth = births.lookup(dealloc.getMemref())) {
        births.erase(dealloc.getMemref());
        auto freed = dealloc.getMemref().getDefiningOp<memref::AllocOp>();
        found.push_back({freed, dealloc, birth, place, boundBytes(freed)});
      }
    } else if (isa_and_present<scf::SCFDialect, affine::AffineDialect>(
                   op.getDialect())) {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          collect(nested, place, found);
    }
  }
}

static SmallVector<Temporary> collect(Block &block) {
  SmallVector<Temporary> found;
  size_t place = 0;
  collect(block, place, found);
  // Largest first, so that a slot's first tenant sets its size.
  llvm::sort(found, [](const Temporary &a, const Temporary &b) {
    return std::pair(a.maxBytes.value_or(INT64_MAX), b.birth) >
           std::pair(b.maxBytes.value_or(INT64_MAX), a.birth);
  });
  return found;
}

/// Gives each temporary the first slot that is free for its whole life, and
/// leaves out those that would take the arena past `limit`.
static SmallVector<Slot> assignSlots(ArrayRef<Temporary> temporaries,
                                     int64_t limit) {
  SmallVector<Slot> slots;
  for (const Temporary &temporary : temporaries) {
    int64_t bytes = temporary.maxBytes.value_or(0);
    Slot *slot = llvm::find_if(slots, [&](const Slot &candidate) {
      auto next = candidate.lives.lower_bound(temporary.birth);
      return next == candidate.lives.end() || temporary.death < next->second;
    });
    if (slot == slots.end()) {
      if (bytes > limit)
        continue;
      limit -= bytes;
      slot = &slots.emplace_back();
    }
    slot->tenants.push_back(temporary);
    slot->lives[temporary.death] = temporary.birth;
    slot->maxBytes = std::max(slot->maxBytes, bytes);
  }
  return slots;
}

/// The outermost op within `block` that decides whether `op` runs, or null.
static Operation *findCondition(Operation *op, Block &block) {
  Operation *condition = nullptr;
  for (; op->getBlock() != &block; op = op->getParentOp())
    if (isa<scf::IfOp, scf::IndexSwitchOp, affine::AffineIfOp>(
            op->getParentOp()))
      condition = op->getParentOp();
  return condition;
}

namespace {

/// Lays slots out, in code that runs before the point of `hoister`.
class Arena {
public:
  Arena(SmallVector<Slot> assigned, Hoister &hoister)
      : slots(std::move(assigned)),
        builder(hoister.point()->getLoc(), hoister.point()), hoister(hoister) {
    offsets.push_back(constant(0));
    for (const Slot &slot : slots) {
      Value bytes = constant(slot.maxBytes);
      for (const Temporary &tenant : slot.tenants)
        if (!tenant.maxBytes)
          bytes = builder.createOrFold<arith::MaxSIOp>(bytes, measure(tenant));
      offsets.push_back(
          builder.createOrFold<arith::AddIOp>(offsets.back(), bytes));
    }
  }

  void placeOnStack() {
    int64_t bytes = getConstantIntValue(offsets.back()).value_or(0);
    Value memory = memref::AllocaOp::create(
        builder, bytesType(bytes), builder.getI64IntegerAttr(kLineBytes));
    moveIn(memory, constant(0));
  }

  /// Frees the arena before `end`.
  void placeOnHeap(Operation *end) {
    Value memory = allocate(offsets.back(), end);
    moveIn(memory, constant(0));
  }

  /// Makes one arena for each thread, as a temporary around their region.
  void placeAround(Operation *region, int64_t threads) {
    Value pitch = builder.createOrFold<arith::AddIOp>(
        offsets.back(), constant(kThreadGapBytes));
    Value memory =
        allocate(builder.createOrFold<arith::MulIOp>(pitch, constant(threads)),
                 region->getNextNode());
    builder.setInsertionPointToStart(&region->getRegion(0).front());
    Value thread = queryOpenMP(builder, builder.getLoc(), "omp_get_thread_num");
    moveIn(memory, arith::MulIOp::create(builder, thread, pitch));
  }

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  MemRefType bytesType(int64_t size) {
    return MemRefType::get({size}, builder.getI8Type());
  }

  Value measure(Temporary temporary) {
    Value bytes = constant(elementBytes(temporary.alloc));
    for (Value size : temporary.alloc.getDynamicSizes())
      hoister.hoist(size);
    for (Value size : getValueOrCreateConstantIndexOp(
             builder, builder.getLoc(), temporary.alloc.getMixedSizes()))
      bytes = builder.createOrFold<arith::MulIOp>(bytes, size);
    bytes = arith::AddIOp::create(builder, bytes, constant(kLineBytes - 1));
    return arith::AndIOp::create(builder, bytes, constant(-kLineBytes));
  }

  Value allocate(Value bytes, Operation *end) {
    auto memory = memref::AllocOp::create(builder, getAsOpFoldResult(bytes),
                                          builder.getI8Type());
    memory.setAlignment(kLineBytes);
    OpBuilder atEnd(end);
    memref::DeallocOp::create(atEnd, builder.getLoc(), memory);
    return memory;
  }

  /// Slots are cut here rather than where they are used, so that nests which
  /// differ only in their slots stay identical.
  void moveIn(Value memory, Value base) {
    for (auto [slot, offset, end] :
         llvm::zip(slots, offsets, llvm::drop_begin(offsets))) {
      Value start = builder.createOrFold<arith::AddIOp>(base, offset);
      Value size = builder.createOrFold<arith::SubIOp>(end, offset);
      Value bytes = memref::ViewOp::create(
          builder, bytesType(ShapedType::kDynamic), memory, start, size);
      for (Temporary tenant : slot.tenants) {
        IRRewriter rewriter(tenant.alloc);
        rewriter.eraseOp(tenant.dealloc);
        rewriter.replaceOpWithNewOp<memref::ViewOp>(
            tenant.alloc, tenant.alloc.getType(), bytes,
            arith::ConstantIndexOp::create(rewriter, builder.getLoc(), 0),
            tenant.alloc.getDynamicSizes());
      }
    }
  }

  SmallVector<Slot> slots;
  ImplicitLocOpBuilder builder;
  Hoister &hoister;
  /// Where each slot starts, and the last one ends.
  SmallVector<Value> offsets;
};

} // namespace

/// A fresh op at the start of `block`: code built before it comes first, and
/// it is itself dead.
static Operation *markStart(Block &block) {
  auto builder = OpBuilder::atBlockBegin(&block);
  return arith::ConstantIndexOp::create(builder, block.front().getLoc(), 0);
}

/// Whether `scope` calls nothing. Stack arenas would add up along a chain of
/// calls.
static bool isLeaf(Operation *scope) {
  return !scope->walk([](func::CallOp) { return WalkResult::interrupt(); })
              .wasInterrupted();
}

static void planStack(Block &block) {
  SmallVector<Temporary> small = collect(block);
  llvm::erase_if(small, [](const Temporary &temporary) {
    return temporary.maxBytes.value_or(INT64_MAX) > kStackBytes;
  });
  if (small.empty())
    return;
  Hoister start(markStart(block));
  Arena(assignSlots(small, kStackBytes), start).placeOnStack();
}

/// The temporaries of `block` whose size is known before the point of
/// `hoister`. A size that is computed for a branch means nothing if the branch
/// is not taken.
static SmallVector<Temporary> collectSized(Block &block, Hoister &hoister) {
  SmallVector<Temporary> sized = collect(block);
  llvm::erase_if(sized, [&](Temporary temporary) {
    return !temporary.maxBytes &&
           (findCondition(temporary.alloc, block) ||
            !llvm::all_of(temporary.alloc.getDynamicSizes(), [&](Value size) {
              return hoister.isAvailable(size);
            }));
  });
  return sized;
}

/// If only branches need the heap, each gets its own arena: the branch for
/// small sizes must not pay for the others.
static void planHeap(Block &block) {
  Hoister start(markStart(block));
  const SmallVector<Temporary> sized = collectSized(block, start);
  SetVector<Operation *> conditions;
  for (const Temporary &temporary : sized)
    conditions.insert(findCondition(temporary.alloc, block));
  if (conditions.contains(nullptr)) {
    Arena(assignSlots(sized, INT64_MAX), start)
        .placeOnHeap(block.getTerminator());
    return;
  }
  for (Operation *condition : conditions)
    for (Region &branch : condition->getRegions())
      for (Block &nested : branch)
        planHeap(nested);
}

static void planThreads(omp::ParallelOp region) {
  auto maxTeam = region->getAttrOfType<IntegerAttr>(kMaxTeamAttr);
  if (!maxTeam)
    return;
  Block &block = region.getRegion().front();
  if (isLeaf(region))
    planStack(block);
  Hoister outside(region);
  const SmallVector<Temporary> sized = collectSized(block, outside);
  if (!sized.empty())
    Arena(assignSlots(sized, INT64_MAX), outside)
        .placeAround(region, maxTeam.getInt());
}

/// Asserts that the size in bytes of `alloc` does not wrap around.
static void checkSize(memref::AllocOp alloc) {
  if (!hasPlainElements(alloc.getType()) || boundBytes(alloc))
    return;
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  auto number = [&](double value) -> Value {
    return arith::ConstantOp::create(builder, builder.getF64FloatAttr(value));
  };
  Value bytes = number(static_cast<double>(elementBytes(alloc)));
  for (Value size : getValueOrCreateConstantIndexOp(builder, alloc.getLoc(),
                                                    alloc.getMixedSizes())) {
    Value integer =
        arith::IndexCastOp::create(builder, builder.getI64Type(), size);
    bytes = arith::MulFOp::create(
        builder, bytes,
        arith::UIToFPOp::create(builder, bytes.getType(), integer));
  }
  cf::AssertOp::create(builder,
                       arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                                             bytes, number(kTooManyBytes)),
                       "out of memory: a buffer's size is out of range");
}

static void checkResult(memref::AllocOp alloc) {
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc->getNextNode());
  Value address =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, alloc);
  Value null = arith::ConstantIndexOp::create(builder, 0);
  cf::AssertOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, address, null),
      "out of memory: malloc failed");
}

namespace {

struct PlanMemoryPass : impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      function.walk(checkSize);
      function.walk(planThreads);
      if (isLeaf(function) && !function.isExternal())
        planStack(function.front());
      for (Block &block : function)
        planHeap(block);
      function.walk(checkResult);
    }
  }
};

} // namespace
} // namespace deeptile
