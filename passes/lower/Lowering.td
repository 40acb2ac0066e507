//===- Lowering.td - The passes after the emitter ----------*- tablegen -*-===//
//
// A part of passes/Passes.td.
//
//===----------------------------------------------------------------------===//

def DistributeThreadsPass
    : Pass<"deep-tile-distribute-threads", "::mlir::ModuleOp"> {
  let summary = "Turn each outermost parallel loop into an OpenMP region";
  let description = [{
    Each thread takes one run of consecutive iterations. The team is no larger
    than the target's threads, the iterations or `omp_get_max_threads()`. Inner
    parallel loops stay, and are later lowered to sequential ones.
  }];
  let options = TargetOptionList;
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::omp::OpenMPDialect"]);
}

def PlanMemoryPass : Pass<"deep-tile-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Place temporaries on the stack or in one block per call";
  let description = [{
    Buffers whose lifetimes do not overlap share memory. The smallest go on the
    stack, and the others, each thread's included, in one heap block. Every
    allocation that remains is checked.
  }];
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::cf::ControlFlowDialect"]);
}

def OutlineNestsPass : Pass<"deep-tile-outline-nests", "::mlir::ModuleOp"> {
  let summary = "Make each distinct loop nest one internal function";
  let dependentDialects = ["::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def ApproximateMathPass : Pass<"deep-tile-approximate-math"> {
  let summary = "Spell exp, log, tanh, erf and their kin in vector arithmetic";
  let dependentDialects = LoopNestDialects;
}

def LegalizeRuntimePass
    : Pass<"deep-tile-legalize-runtime", "::mlir::ModuleOp"> {
  let summary = "Rewrite what would need more than libc and libm";
  let description = [{
    Rounds to bf16 with integer arithmetic, calls libm for the functions that
    LLVM lacks, and makes a failed assertion print to standard error.
  }];
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::func::FuncDialect"]);
}

def PrepareExportPass : Pass<"deep-tile-prepare-export", "::mlir::ModuleOp"> {
  let summary = "Ready an LLVM-dialect module for translation to LLVM IR";
  let description = [{
    Records the chosen CPU and triple, spells constant arrays as bytes, and
    shortens the calls of C interfaces.
  }];
  let options = TargetOptionList;
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
