//===- Module.h - A parsed program, and its lowering ------------*- C++ -*-===//
//
// Wraps an MLIR module so that its users need none of MLIR's headers. What MLIR
// would print as a diagnostic comes back as the text of an llvm::Error.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_MODULE_H
#define DEEPTILE_TOOLS_JIT_MODULE_H

#include "tools/jit/Signature.h"

#include "llvm/Support/MemoryBuffer.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace deeptile::jit {

enum class Lowering : uint8_t {
  /// --deep-tile-pipeline.
  Pipeline,
  /// Upstream's passes alone: one thread, and scalar loops in source order.
  Reference,
  /// Nothing: the module is in the LLVM dialect already.
  None,
};

struct Options {
  Lowering lowering = Lowering::Pipeline;
  /// LLVM's optimization level, 0 to 3.
  unsigned optLevel = 3;

  /// The pipeline's options; 0 or "" leaves one unset.
  int64_t threads = 0;
  std::string cpu;
  std::string triple;
  int64_t l1CacheSize = 0;
  int64_t l2CacheSize = 0;
  int64_t l3CacheSize = 0;
  bool fastMath = false;
  bool expandInstructions = false;

  /// Whether a Kernel calls the C function that `deep-tile compile` writes.
  bool throughC = false;
};

/// Goes before the name of a function or global that is in the way of another.
inline constexpr llvm::StringLiteral kSourcePrefix = "deep_tile.source.";

class Module {
public:
  /// Parses and verifies MLIR text or bytecode. Messages call it `name`.
  static llvm::Expected<Module> parse(llvm::StringRef source,
                                      llvm::StringRef name = "<input>");
  /// The same, but the resources of bytecode stay in `source`.
  static llvm::Expected<Module>
  parse(std::unique_ptr<llvm::MemoryBuffer> source);
  Module(Module &&) noexcept;
  Module &operator=(Module &&) noexcept;
  ~Module();

  Module clone() const;
  /// The module as text.
  std::string str() const;
  mlir::ModuleOp op() const;

  /// The names of the public functions that have a body.
  std::vector<std::string> entryPoints() const;
  /// The signature of `entry`, or if that is empty, of the only entry point.
  /// Both this and the list above are as parsed, whatever passes ran since.
  llvm::Expected<Signature> signature(llvm::StringRef entry = {}) const;

  /// Reads the entry points again, after an edit through op().
  void updateSignatures();

  /// Makes the globals private, and puts kSourcePrefix before each symbol that
  /// has a library function's name.
  llvm::Error hideSymbols();

  /// While the result lives, so does the data of the module's constants.
  std::shared_ptr<void> shareConstants() const;

  /// Runs upstream's or DeepTile's passes, given as "cse,func.func(sccp)".
  llvm::Error runPasses(llvm::StringRef pipeline);
  /// Lowers to the LLVM dialect.
  llvm::Error lower(const Options &options);

private:
  struct State;
  explicit Module(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// Runs `action`, and if it returns false, returns the errors that MLIR
/// reported meanwhile.
llvm::Error captureErrors(mlir::ModuleOp module,
                          llvm::function_ref<bool()> action);

/// The target options as a pass takes them: "threads=2 cpu=znver3".
std::string formatTargetOptions(const Options &options);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_MODULE_H
