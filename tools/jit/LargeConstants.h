//===- LargeConstants.h - Weights that bypass LLVM --------------*- C++ -*-===//
//
// On its way to an object, LLVM copies a constant several times. So it sees
// only a declaration of each large one. The JIT then points it at the bytes
// that MLIR holds, and an object file gets them at its end.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_LARGECONSTANTS_H
#define DEEPTILE_TOOLS_JIT_LARGECONSTANTS_H

#include "tools/jit/Module.h"

#include "llvm/Support/Alignment.h"

namespace llvm {
class Module;
} // namespace llvm

namespace deeptile::jit {

class LargeConstants {
public:
  struct Constant {
    std::string symbol;
    llvm::StringRef bytes;
    llvm::Align alignment;
  };

  /// Takes the large private constants out of the lowered `module`.
  void takeFrom(Module &module);

  /// Moves each constant that is not aligned in memory, and lists them all.
  /// Their bytes last as long as this object does.
  llvm::ArrayRef<Constant> alignInMemory();

  /// Defines the symbols in an ELF section, which is empty so far.
  void defineIn(llvm::Module &code) const;
  /// Writes `object`, which was compiled from such code, with that section
  /// full.
  llvm::Error writeWith(llvm::MutableArrayRef<char> object,
                        llvm::raw_ostream &os) const;

private:
  std::vector<Constant> constants;
  std::vector<std::shared_ptr<void>> owners;
};

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_LARGECONSTANTS_H
