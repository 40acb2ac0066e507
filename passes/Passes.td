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

def LiftBranchesPass : Pass<"deep-tile-lift-branches", "::mlir::ModuleOp"> {
  let summary = "Turn the branches of functions with tensors into scf ops";
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::cf::ControlFlowDialect"]);
}

def ExposeStatePass : Pass<"deep-tile-expose-state", "::mlir::ModuleOp"> {
  let summary = "Make memrefs of globals, and of arguments that are stored to";
  let dependentDialects = LoopNestDialects;
}

def CheckSizesPass : Pass<"deep-tile-check-sizes"> {
  let summary = "Assert what ops assume of sizes that are known at run time";
  let description = [{
    Operands of a linalg op must agree, windows and slices must fit, and casts
    and reshapes must be true. A check on the sizes of arguments runs when the
    function starts.
  }];
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::cf::ControlFlowDialect"]);
}

def DecomposePass : Pass<"deep-tile-decompose"> {
  let summary = "Spell compound tensor ops as linalg ops and plain reshapes";
  let description = [{
    Decomposes softmax, pack, unpack, pad, concat, gather, scatter and bitcast.
    Where sizes are dynamic, it recovers the reshapes and broadcasts that front
    ends hide in tensor.reshape and tensor.extract.
  }];
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::cf::ControlFlowDialect"]);
}

def FusePass : Pass<"deep-tile-fuse"> {
  let summary = "Fuse elementwise ops with each other and into contractions";
  let description = [{
    Transposes, broadcasts and reshapes become indexing maps, casts and
    dequantization join a contraction's body, and softmax's division moves after
    the product that follows it.
  }];
  let dependentDialects = LoopNestDialects;
}

def MarkEpiloguesPass : Pass<"deep-tile-mark-epilogues"> {
  let summary = "Put each contraction between its own fill and its epilogue";
  let description = [{
    CSE would undo this, so none may run between it and bufferization.
  }];
  let dependentDialects = LoopNestDialects;
}

def TileRowsPass : Pass<"deep-tile-tile-rows"> {
  let summary = "Run attention and chains of layers a block of rows at a time";
  let options = TargetOptionList;
  let dependentDialects = LoopNestDialects;
}

def BufferizePass : Pass<"deep-tile-bufferize", "::mlir::ModuleOp"> {
  let summary = "Bufferize under DeepTile's calling convention";
  let description = [{
    One-shot bufferization in which a public function's tensor arguments are
    read-only unless marked writable, each tensor result is a block of its own,
    and a value materialized in a memref is computed there. A temporary is freed
    after its last use. The program's own buffers are left to the program.
  }];
  let dependentDialects = LoopNestDialects;
}

def ContractionOpPass : Pass<"deep-tile-contraction-op"> {
  let summary = "Plan each contraction and build its loop nest";
  let options = !listconcat(TargetOptionList, [
    Option<"fastMath", "fast-math", "bool", "false",
           "Allow the looser arithmetic that docs/reference.md lists">
  ]);
  let dependentDialects = LoopNestDialects;
}

def WidenSumsPass : Pass<"deep-tile-widen-sums"> {
  let summary = "Keep the bf16 and f16 sums of other linalg ops in f32";
  let dependentDialects = LoopNestDialects;
}

def ExpandReshapesPass : Pass<"deep-tile-expand-reshapes"> {
  let summary = "Spell each dynamic memref.expand_shape as sizes and strides";
  let dependentDialects = LoopNestDialects;
}

def ExposeCopiesPass : Pass<"deep-tile-expose-copies"> {
  let summary = "Turn memref.copy into a linalg op";
  let description = [{
    The emitter can then vectorize and thread it, and a strided copy needs no
    runtime library.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect"];
}

def EmitKernelsPass : Pass<"deep-tile-emit-kernels"> {
  let summary = "Turn tile ops into register kernels and vectorize the rest";
  let options = !listconcat(TargetOptionList, [
    Option<"expandInstructions", "expand-instructions", "bool", "false",
           "Spell each dot instruction in portable ops">
  ]);
  let dependentDialects = LoopNestDialects;
}

include "passes/lower/Lowering.td"

#endif // DEEPTILE_PASSES_PASSES_TD
