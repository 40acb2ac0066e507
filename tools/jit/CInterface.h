//===- CInterface.h - A function as C callers see it ------------*- C++ -*-===//
//
// The C function returns nothing. It takes the MLIR function's arguments and
// then its results, which go to memory that the caller owns. An array is a
// pointer to its first element, followed by each size and then each stride that
// its type leaves dynamic.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_CINTERFACE_H
#define DEEPTILE_TOOLS_JIT_CINTERFACE_H

#include "tools/jit/Module.h"

namespace llvm {
class Module;
} // namespace llvm

namespace deeptile::jit {

class CFunction {
public:
  /// Adds to `module` a copy of the function that writes its results to further
  /// arguments.
  CFunction(Module &module, const Signature &signature, std::string name);

  /// The name of that copy.
  std::string implementation() const { return "deep_tile.entry." + name; }
  /// Defines the C function in the lowered module.
  llvm::Error define(llvm::Module &code) const;
  /// Appends a 64-bit word for each argument of a call on `buffers`, which are
  /// the MLIR function's arguments and then its results.
  void appendWords(llvm::ArrayRef<Buffer> buffers,
                   std::vector<int64_t> &words) const;
  const std::string &symbol() const { return name; }
  /// The declaration, after a comment that describes each parameter.
  std::string declare() const;

private:
  std::string name;
  std::vector<Parameter> parameters;
  size_t argumentCount;
};

/// Drops from `module` what `functions` don't need.
llvm::Error keepOnly(Module &module, llvm::ArrayRef<CFunction> functions);
/// Defines `functions` in the lowered module, and hides all else.
llvm::Error defineAll(llvm::Module &code, llvm::ArrayRef<CFunction> functions);

std::string formatHeader(llvm::ArrayRef<CFunction> functions);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_CINTERFACE_H
