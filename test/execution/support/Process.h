//===- Process.h - Runs programs in an executable of their own --*- C++ -*-===//
//
// For what the JIT can't show: code for another architecture, what the code
// links against, and sanitizers. Driver.c is the executable's main().
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_PROCESS_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_PROCESS_H

#include "test/execution/support/Run.h"

#include "llvm/Support/FileUtilities.h"

namespace deeptile::test {

/// The module of `programs` as Driver.c calls it.
std::string driverModule(llvm::ArrayRef<Program> programs);
/// What Driver.c reads from its standard input.
std::string driverInput(llvm::ArrayRef<Program> programs);

/// Programs linked with libc, libm and, unless they have one thread, OpenMP.
class Executable {
public:
  llvm::Error build(llvm::ArrayRef<Program> toRun, const jit::Options &options);
  /// Runs it with only `environment` set, under qemu if it was built for a
  /// triple. Checks every result, and returns the bytes of them all.
  llvm::Expected<std::string>
  check(llvm::ArrayRef<llvm::StringRef> environment = {});

private:
  std::string temporaryFile(llvm::StringRef suffix,
                            llvm::StringRef contents = "");

  std::vector<Program> programs;
  std::vector<std::string> command;
  std::vector<std::unique_ptr<llvm::FileRemover>> files;
};

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_PROCESS_H
