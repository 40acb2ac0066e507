//===- Run.h - Compiles programs, runs them and checks them -----*- C++ -*-===//
//
// A check fails if a result is wrong, or if any element of an argument's
// memory, in the gaps between its rows too, is not what the program leaves.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_RUN_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_RUN_H

#include "test/execution/support/Program.h"
#include "tools/jit/Kernel.h"

namespace deeptile::test {

/// The pipeline on two threads, with little of LLVM's optimization: it is most
/// of the time that a test takes.
jit::Options quickOptions();

/// Compiles `text`. Under Lowering::Reference, the contraction pass runs first.
llvm::Expected<std::vector<jit::Kernel>> compile(llvm::StringRef text,
                                                 const jit::Options &options);

/// The arguments of one call, and its results once it is made.
struct Frame {
  Frame(const Program &program, jit::Placement where);
  llvm::Error check(const Program &program) const;

  /// All of each argument's memory, and the view of it that is passed.
  std::vector<jit::Buffer> memories, arguments;
  std::vector<jit::Buffer> results;
};

/// Calls `kernel` with an unmapped page after each argument, and again with one
/// before each. The two calls must agree exactly, unless the program has
/// state.
llvm::Error checkKernel(const jit::Kernel &kernel, const Program &program);

/// Compiles `programs` as one module, and checks each in this process.
llvm::Error check(llvm::ArrayRef<Program> programs,
                  const jit::Options &options);

/// Compiles `programs` to an object for the target of `options`, which must
/// need nothing but libc, libm and, unless it has one thread, OpenMP.
llvm::Error checkObject(llvm::ArrayRef<Program> programs,
                        const jit::Options &options);

/// Fails if the contraction pass would leave any product in `programs` untiled.
/// Stock lowering gives right results too, so check() can't tell.
llvm::Error checkTiled(llvm::ArrayRef<Program> programs);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_RUN_H
