//===- Emit.h - Machine code for any target ---------------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_JIT_EMIT_H
#define DEEPTILE_TOOLS_JIT_EMIT_H

#include "tools/jit/LargeConstants.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace deeptile::jit {

enum class Format : uint8_t { LLVMIR, Assembly, Object };

/// LLVM's code generator for `options.triple` and `options.cpu`, or for the
/// host if neither is set.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createTargetMachine(const Options &options);

/// May change the LLVM IR before it is optimized.
using Edit = llvm::function_ref<llvm::Error(llvm::Module &)>;

/// Lowers `module`, optimizes it for that machine, and writes a
/// position-independent file.
llvm::Error emit(Module module, const Options &options, Format format,
                 llvm::raw_ostream &os, Edit edit = nullptr);
/// The same, but returns the file's bytes.
llvm::Expected<std::string> emit(Module module, const Options &options,
                                 Format format, Edit edit = nullptr);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_EMIT_H
