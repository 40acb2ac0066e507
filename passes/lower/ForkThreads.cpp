//===- ForkThreads.cpp - Parallel regions become calls of the runtime -----===//
//
// LLVM starts a region with __kmpc_fork_call, which GCC's OpenMP runtime lacks.
// A program that has both runtimes could then fork in LLVM's and ask GCC's for
// the thread's number, and every thread would do all the work. Both runtimes
// have GOMP_parallel, so with it the fork and the questions go to the same one.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace deeptile {

#define GEN_PASS_DEF_FORKTHREADSPASS
#include "passes/Passes.h.inc"

static Value addressField(ImplicitLocOpBuilder &builder, Value record,
                          Type type, size_t index) {
  return GEPOp::create(builder, record.getType(), type, record,
                       ArrayRef<GEPArg>{0, static_cast<int32_t>(index)});
}

/// The values from outside that `body` uses, once it has its own constants.
static SetVector<Value> listCaptures(Region &body) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(body, captures);
  auto builder = OpBuilder::atBlockBegin(&body.front());
  captures.remove_if([&](Value value) {
    if (!matchPattern(value, m_Constant()))
      return false;
    replaceAllUsesInRegionWith(
        value, builder.clone(*value.getDefiningOp())->getResult(0), body);
    return true;
  });
  return captures;
}

/// Moves `body` to a function that reads `captures` from a `record`.
static LLVMFuncOp outline(Region &body, ArrayRef<Value> captures, Type record,
                          FreshSymbols &symbols) {
  ImplicitLocOpBuilder builder(body.getLoc(), body.getContext());
  Type pointer = builder.getType<LLVMPointerType>();
  auto function = LLVMFuncOp::create(
      builder, "deep_tile_thread",
      LLVMFunctionType::get(builder.getType<LLVMVoidType>(), pointer),
      Linkage::Internal);
  symbols.insert(function);
  function.getBody().takeBody(body);
  Value shared = function.front().addArgument(pointer, builder.getLoc());
  builder.setInsertionPointToStart(&function.front());
  for (auto [index, value] : llvm::enumerate(captures))
    replaceAllUsesInRegionWith(
        value,
        LoadOp::create(builder, value.getType(),
                       addressField(builder, shared, record, index)),
        function.getBody());
  for (Block &block : function)
    if (isa<omp::TerminatorOp>(block.back())) {
      block.back().erase();
      builder.setInsertionPointToEnd(&block);
      ReturnOp::create(builder, ValueRange());
    }
  return function;
}

static void fork(omp::ParallelOp region, FreshSymbols &symbols) {
  const SetVector<Value> captures = listCaptures(region.getRegion());
  Type record = LLVMStructType::getLiteral(
      region.getContext(),
      llvm::to_vector(ValueRange(captures.getArrayRef()).getTypes()));
  LLVMFuncOp function =
      outline(region.getRegion(), captures.getArrayRef(), record, symbols);

  Operation *scope =
      region->getParentWithTrait<OpTrait::AutomaticAllocationScope>();
  auto builder = ImplicitLocOpBuilder::atBlockBegin(
      region.getLoc(), &scope->getRegion(0).front());
  Type pointer = builder.getType<LLVMPointerType>(), i32 = builder.getI32Type();
  Value shared = AllocaOp::create(builder, pointer, record,
                                  ConstantOp::create(builder, i32, 1));
  builder.setInsertionPoint(region);
  LifetimeStartOp::create(builder, shared);
  for (auto [index, value] : llvm::enumerate(captures))
    StoreOp::create(builder, value,
                    addressField(builder, shared, record, index));
  Value code = AddressOfOp::create(builder, function);
  Value flags = ConstantOp::create(builder, i32, 0);
  callLibrary(builder, builder.getLoc(), "GOMP_parallel",
              LLVMFunctionType::get(builder.getType<LLVMVoidType>(),
                                    {pointer, pointer, i32, i32}),
              {code, shared, region.getNumThreads(), flags});
  LifetimeEndOp::create(builder, shared);
  region.erase();
}

namespace {

struct ForkThreadsPass : impl::ForkThreadsPassBase<ForkThreadsPass> {
  void runOnOperation() override {
    SmallVector<omp::ParallelOp> regions;
    getOperation().walk([&](omp::ParallelOp region) {
      if (region->hasAttr(kMaxTeamAttr))
        regions.push_back(region);
    });
    FreshSymbols symbols(getOperation());
    for (omp::ParallelOp region : regions)
      fork(region, symbols);
  }
};

} // namespace
} // namespace deeptile
