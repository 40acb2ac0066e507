//===- Passes.td - DeepTile's passes -----------------------*- tablegen -*-===//

#ifndef DEEPTILE_PASSES_PASSES_TD
#define DEEPTILE_PASSES_PASSES_TD

include "mlir/Pass/PassBase.td"

// What every pass that reads the target accepts. Each overrides the module's
// DLTI description, which overrides the host. 0 and "" leave a setting unset.
defvar TargetOptionList = [
  Option<"threads", "threads", "int64_t", "0", "Number of threads">,
  Option<"cpu", "cpu", "std::string", "\"\"", "LLVM name of the target CPU">,
  Option<"triple", "triple", "std::string", "\"\"", "Target triple">,
  Option<"l1CacheSize", "l1-cache-size", "int64_t", "0",
         "Size of the L1 data cache in bytes">,
  Option<"l2CacheSize", "l2-cache-size", "int64_t", "0",
         "Size of the L2 cache in bytes">,
  Option<"l3CacheSize", "l3-cache-size", "int64_t", "0",
         "Size of the L3 cache in bytes">
];

defvar LoopNestDialects = [
  "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
  "::mlir::bufferization::BufferizationDialect",
  "::mlir::linalg::LinalgDialect", "::mlir::LLVM::LLVMDialect",
  "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
  "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
  "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"
];

def ContractionOpPass : Pass<"deep-tile-contraction-op"> {
  let summary = "Plan each contraction and build its loop nest";
  let options = TargetOptionList;
  let dependentDialects = LoopNestDialects;
}

def EmitKernelsPass : Pass<"deep-tile-emit-kernels"> {
  let summary = "Turn tile ops into register kernels and vectorize the rest";
  let options = !listconcat(TargetOptionList, [
    Option<"expandInstructions", "expand-instructions", "bool", "false",
           "Spell each dot instruction in portable ops">
  ]);
  let dependentDialects = LoopNestDialects;
}

#endif // DEEPTILE_PASSES_PASSES_TD
