//===- Reference.h - An untiled lowering to check against -------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_JIT_REFERENCE_H
#define DEEPTILE_TOOLS_JIT_REFERENCE_H

#include "tools/jit/Module.h"

namespace deeptile::jit {

/// Marks the one rounding of a bf16 or f16 result that was summed in f32.
inline constexpr llvm::StringLiteral kRoundsSum = "deep_tile.rounds_sum";

/// The first half of Lowering::Reference. It leaves linalg.generic ops on
/// memrefs, under the pipeline's rules for who may write and who frees a
/// buffer.
llvm::Error bufferizeReference(Module &module);

/// All of Lowering::Reference.
llvm::Error lowerReference(Module &module);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_REFERENCE_H
