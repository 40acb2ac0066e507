//===- Passes.h - DeepTile's passes and pipeline ----------------*- C++ -*-===//
//
// The public interface for a compiler that links DeepTile in. Passes.td
// describes each pass, and docs/pipeline.md the order in which they run.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_PASSES_H
#define DEEPTILE_PASSES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

#include <cstdint>
#include <string>

namespace deeptile {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

/// The options of --deep-tile-pipeline. Each target setting overrides the
/// module's DLTI description, which overrides the host; 0 and "" mean unset.
struct PipelineOptions : mlir::PassPipelineOptions<PipelineOptions> {
  Option<int64_t> threads{*this, "threads", llvm::cl::desc("Number of threads"),
                          llvm::cl::init(0)};
  Option<std::string> cpu{*this, "cpu",
                          llvm::cl::desc("LLVM name of the target CPU")};
  Option<std::string> triple{*this, "triple", llvm::cl::desc("Target triple")};
  Option<int64_t> l1CacheSize{
      *this, "l1-cache-size",
      llvm::cl::desc("Size of the L1 data cache in bytes"), llvm::cl::init(0)};
  Option<int64_t> l2CacheSize{*this, "l2-cache-size",
                              llvm::cl::desc("Size of the L2 cache in bytes"),
                              llvm::cl::init(0)};
  Option<int64_t> l3CacheSize{*this, "l3-cache-size",
                              llvm::cl::desc("Size of the L3 cache in bytes"),
                              llvm::cl::init(0)};
  Option<bool> fastMath{
      *this, "fast-math",
      llvm::cl::desc(
          "Allow the looser arithmetic that docs/reference.md lists"),
      llvm::cl::init(false)};
  Option<bool> expandInstructions{
      *this, "expand-instructions",
      llvm::cl::desc("Spell each dot instruction in portable ops"),
      llvm::cl::init(false)};
};

/// The options of one pass, with the pipeline's target settings.
template <typename PassOptions>
PassOptions withTarget(const PipelineOptions &pipeline) {
  PassOptions pass;
  pass.threads = pipeline.threads;
  pass.cpu = pipeline.cpu;
  pass.triple = pipeline.triple;
  pass.l1CacheSize = pipeline.l1CacheSize;
  pass.l2CacheSize = pipeline.l2CacheSize;
  pass.l3CacheSize = pipeline.l3CacheSize;
  return pass;
}

/// Adds the first half of the pipeline to a module's pass manager: fusion on
/// tensors, then bufferization. It leaves the contractions that get planned.
void buildBufferPipeline(mlir::OpPassManager &pm,
                         const PipelineOptions &options);

/// Adds the pipeline's end, from loops on buffers to the LLVM dialect.
void buildLoweringPipeline(mlir::OpPassManager &pm,
                           const PipelineOptions &options);

/// Adds the whole pipeline, from linalg to the LLVM dialect with OpenMP.
void buildPipeline(mlir::OpPassManager &pm, const PipelineOptions &options);

/// Makes every pass, and --deep-tile-pipeline, available by name.
void registerPasses();

} // namespace deeptile

#endif // DEEPTILE_PASSES_PASSES_H
