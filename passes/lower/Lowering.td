//===- Lowering.td - The passes after the emitter ----------*- tablegen -*-===//
//
// A part of passes/Passes.td.
//
//===----------------------------------------------------------------------===//

def ProtectNamesPass : Pass<"deep-tile-protect-names", "::mlir::ModuleOp"> {
  let summary = "Rename the symbols that have a library function's name";
  let description = [{
    Generated code can then call libc, libm and OpenMP by those names.
    `--deep-tile-prepare-export` gives public symbols their names back.
  }];
}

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
  let dependentDialects = ["::mlir::func::FuncDialect"];
}

def SplitFunctionsPass : Pass<"deep-tile-split-functions", "::mlir::ModuleOp"> {
  let summary = "Cut each long run of loops and calls into short functions";
  let description = [{
    Later passes and LLVM then take time in proportion to the program's size.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect",
                           "::mlir::scf::SCFDialect"];
}

def ApproximateMathPass : Pass<"deep-tile-approximate-math"> {
  let summary = "Spell exp, log, tanh, erf and their kin in vector arithmetic";
  let dependentDialects = LoopNestDialects;
}

def LegalizeRuntimePass
    : Pass<"deep-tile-legalize-runtime", "::mlir::ModuleOp"> {
  let summary = "Rewrite what would need more than libc and libm";
  let description = [{
    Calls libm for the functions that LLVM lacks, and makes a failed assertion
    print to standard error.
  }];
  let dependentDialects = !listconcat(LoopNestDialects,
                                      ["::mlir::func::FuncDialect"]);
}

def LowerHalvesPass : Pass<"deep-tile-lower-halves", "::mlir::ModuleOp"> {
  let summary = "Keep bf16 and f16 values as i16, in the LLVM dialect";
  let description = [{
    Arithmetic is done in a wider float and rounded once. No conversion calls a
    library or flushes a denormal. Signatures keep their types.
  }];
  let options = TargetOptionList;
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def ForkThreadsPass : Pass<"deep-tile-fork-threads", "::mlir::ModuleOp"> {
  let summary = "Start DeepTile's parallel regions with GOMP_parallel";
  let description = [{
    The OpenMP runtimes of GCC and of LLVM both have that function. The module
    must be in the LLVM dialect. A program's own OpenMP ops stay as they are.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def PrepareExportPass : Pass<"deep-tile-prepare-export", "::mlir::ModuleOp"> {
  let summary = "Ready an LLVM-dialect module for translation to LLVM IR";
  let description = [{
    Records the chosen CPU and triple, and makes each exported function check
    that the CPU it runs on has the features. Also hides private functions,
    spells constant arrays as bytes, and shortens the calls of C interfaces.
  }];
  let options = TargetOptionList;
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
