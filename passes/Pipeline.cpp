//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "passes/Passes.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

/// The options of one pass, with the pipeline's target settings.
template <typename PassOptions>
static PassOptions withTarget(const PipelineOptions &pipeline) {
  PassOptions pass;
  pass.threads = pipeline.threads;
  pass.cpu = pipeline.cpu;
  pass.triple = pipeline.triple;
  pass.l1CacheSize = pipeline.l1CacheSize;
  pass.l2CacheSize = pipeline.l2CacheSize;
  pass.l3CacheSize = pipeline.l3CacheSize;
  return pass;
}

void buildBufferPipeline(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createConvertElementwiseToLinalgPass());
  pm.addPass(createDecomposePass());
  pm.addPass(createFusePass());
  pm.addPass(createMarkEpiloguesPass());
  pm.addPass(createTileRowsPass(withTarget<TileRowsPassOptions>(options)));

  pm.addPass(createBufferizePass());
  // CSE shows that the two sides of many a copy are the same window.
  pm.addPass(createCSEPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(bufferization::createBufferDeallocationSimplificationPass());
  pm.addPass(createConvertBufferizationToMemRefPass());
  pm.addPass(createCanonicalizerPass());
}

/// Leaves only ops that LLVM compiles without a support library.
static void addArithmeticLowering(OpPassManager &pm) {
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createApproximateMathPass());
  pm.addPass(createLegalizeRuntimePass());
}

static void addLLVMLowering(OpPassManager &pm) {
  // Without full unrolling, transfers go through allocas inside loops.
  pm.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  pm.addPass(memref::createExpandOpsPass());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(affine::createAffineExpandIndexOpsPass());
  pm.addPass(createLowerAffinePass());
  ConvertVectorToLLVMPassOptions vectors;
  vectors.force32BitVectorIndices = false;
  pm.addPass(createConvertVectorToLLVMPass(vectors));
  // No pass after this one may simplify branches, which carry loop annotations.
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void buildPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildBufferPipeline(pm, options);
  pm.addPass(
      createContractionOpPass(withTarget<ContractionOpPassOptions>(options)));
  pm.addPass(createExposeCopiesPass());
  auto emitter = withTarget<EmitKernelsPassOptions>(options);
  emitter.expandInstructions = options.expandInstructions;
  pm.addPass(createEmitKernelsPass(emitter));

  pm.addPass(createSymbolDCEPass());
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(createDistributeThreadsPass(
      withTarget<DistributeThreadsPassOptions>(options)));
  pm.addPass(createPlanMemoryPass());
  pm.addPass(createOutlineNestsPass());
  addArithmeticLowering(pm);
  addLLVMLowering(pm);
  pm.addPass(
      createPrepareExportPass(withTarget<PrepareExportPassOptions>(options)));
}

void registerPasses() {
  registerDeepTilePasses();
  static const PassPipelineRegistration<PipelineOptions> pipeline(
      "deep-tile-pipeline", "Compile linalg to the LLVM dialect with OpenMP",
      buildPipeline);
}

} // namespace deeptile
