//===- Lowering.cpp - The order of the passes after the emitter -----------===//

#include "passes/Passes.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace deeptile {

/// Leaves only ops that LLVM compiles without a support library.
static void addArithmeticLowering(OpPassManager &pm) {
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createApproximateMathPass());
  pm.addPass(createLegalizeRuntimePass());
}

static void addLLVMLowering(OpPassManager &pm) {
  // A function goes through these passes in a row, while it is in the cache.
  OpPassManager &functions = pm.nestAny();
  // Without full unrolling, transfers go through allocas inside loops.
  functions.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  functions.addPass(memref::createExpandOpsPass());
  functions.addPass(memref::createExpandStridedMetadataPass());
  functions.addPass(affine::createAffineExpandIndexOpsPass());
  functions.addPass(createLowerAffinePass());
  ConvertVectorToLLVMPassOptions vectors;
  vectors.force32BitVectorIndices = false;
  pm.addPass(createConvertVectorToLLVMPass(vectors));
  // No pass after this one may simplify branches, which carry loop annotations.
  pm.nestAny().addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void buildLoweringPipeline(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createProtectNamesPass());
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(createDistributeThreadsPass(
      withTarget<DistributeThreadsPassOptions>(options)));
  pm.addPass(createPlanMemoryPass());
  pm.addPass(createOutlineNestsPass());
  pm.addPass(createSplitFunctionsPass());
  addArithmeticLowering(pm);
  addLLVMLowering(pm);
  pm.addPass(createForkThreadsPass());
  pm.addPass(
      createLowerHalvesPass(withTarget<LowerHalvesPassOptions>(options)));
  pm.addPass(
      createPrepareExportPass(withTarget<PrepareExportPassOptions>(options)));
}

} // namespace deeptile
