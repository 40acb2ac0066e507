//===- Kernel.h - Compiles a function and calls it --------------*- C++ -*-===//
//
//   Kernel kernel = cantFail(Kernel::compile(text));
//   std::vector<Buffer> results = cantFail(kernel.run({a, b}));
//
// Threaded code runs on the process's OpenMP runtime; LLVM's is loaded if the
// process has none.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_KERNEL_H
#define DEEPTILE_TOOLS_JIT_KERNEL_H

#include "tools/jit/CInterface.h"

namespace deeptile::jit {

class Call;

/// A function in executable memory. Copies share the code, and any number of
/// threads may call it at once.
class Kernel {
public:
  /// Compiles `entry`, or if that is empty, the only entry point. The target
  /// options steer the plans. The machine code is the target's if the host can
  /// run all of it, and otherwise the host's.
  static llvm::Expected<Kernel> compile(Module module,
                                        const Options &options = {},
                                        llvm::StringRef entry = {});
  static llvm::Expected<Kernel> compile(llvm::StringRef source,
                                        const Options &options = {},
                                        llvm::StringRef entry = {});
  /// Compiles every entry point, in order: much cheaper than one at a time.
  static llvm::Expected<std::vector<Kernel>>
  compileAll(Module module, const Options &options = {});

  const Signature &signature() const { return functionSignature; }

  /// Checks `arguments` against the signature and prepares a call on them. A
  /// scalar is passed as a buffer of rank 0. With Options::throughC the call
  /// gets outputs of `resultSizes`, or if that is empty, of the signature's
  /// sizes. They are full of garbage, and end at a page that faults.
  llvm::Expected<Call> bind(llvm::ArrayRef<Buffer> arguments,
                            llvm::ArrayRef<Shape> resultSizes = {}) const;
  /// Binds, calls once, and returns the results.
  llvm::Expected<std::vector<Buffer>>
  run(llvm::ArrayRef<Buffer> arguments,
      llvm::ArrayRef<Shape> resultSizes = {}) const;

private:
  friend class Call;
  /// Takes each scalar and each field of a memref descriptor in a word.
  using Entry = void (*)(const int64_t *arguments, int64_t *results);

  Kernel() = default;
  static llvm::Expected<std::vector<Kernel>>
  load(Module module, const Options &options,
       llvm::ArrayRef<Signature> signatures);

  std::shared_ptr<void> code;
  Entry entry = nullptr;
  Signature functionSignature;
  std::optional<CFunction> cFunction;
};

/// A kernel with its arguments, for one thread to call any number of times.
class Call {
public:
  /// Calls the kernel and frees its results. This is the one to time: it adds
  /// an indirect call and nothing else.
  void operator()() {
    kernel.entry(argumentWords.data(), resultWords.data());
    if (!allocationWords.empty())
      freeResults();
  }
  /// Calls the kernel and returns its results.
  std::vector<Buffer> results();

private:
  friend class Kernel;
  Call(Kernel callee, llvm::ArrayRef<Buffer> buffers);
  bool ownsAllocation(size_t word) const;
  void freeResults() const;

  Kernel kernel;
  /// For a C function, its outputs follow.
  std::vector<Buffer> arguments;
  std::vector<int64_t> argumentWords;
  std::vector<int64_t> resultWords;
  /// Which result words hold a pointer that the caller may have to free.
  std::vector<size_t> allocationWords;
};

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_KERNEL_H
