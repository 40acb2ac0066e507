//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "passes/Passes.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

void buildBufferPipeline(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createConvertElementwiseToLinalgPass());
  pm.addPass(createLiftBranchesPass());
  pm.addPass(createExposeStatePass());
  pm.addPass(createCheckSizesPass());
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

void buildPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildBufferPipeline(pm, options);
  auto planner = withTarget<ContractionOpPassOptions>(options);
  planner.fastMath = options.fastMath;
  pm.addPass(createContractionOpPass(planner));
  pm.addPass(createWidenSumsPass());
  pm.addPass(createExposeCopiesPass());
  auto emitter = withTarget<EmitKernelsPassOptions>(options);
  emitter.expandInstructions = options.expandInstructions;
  pm.addPass(createEmitKernelsPass(emitter));
  pm.addPass(createExpandReshapesPass());
  buildLoweringPipeline(pm, options);
}

void registerPasses() {
  registerDeepTilePasses();
  static const PassPipelineRegistration<PipelineOptions> pipeline(
      "deep-tile-pipeline", "Compile linalg to the LLVM dialect with OpenMP",
      buildPipeline);
}

} // namespace deeptile
