//===- Failure.h - How the tool stops on an error ---------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_FAILURE_H
#define DEEPTILE_TOOLS_DEEP_TILE_FAILURE_H

#include "llvm/Support/Error.h"

namespace deeptile::tool {

/// Prints `message`, removes temporary files, and exits with status 1.
[[noreturn]] void fail(const llvm::Twine &message);

/// Fails on an error, with `context` before its message.
void orFail(llvm::Error error, const llvm::Twine &context = "");
template <typename T>
T orFail(llvm::Expected<T> value, const llvm::Twine &context = "") {
  orFail(value.takeError(), context);
  return std::move(*value);
}

/// While one lives, a fault or an abort is put down to the user's input: it
/// prints `message` and exits with status 1. Any other is a fault in the tool,
/// and gets a stack trace.
class BlameInput {
public:
  explicit BlameInput(const char *message);
  BlameInput(const BlameInput &) = delete;
  BlameInput &operator=(const BlameInput &) = delete;
  ~BlameInput();
};

/// Sets up BlameInput, and makes a lack of memory a failure like any other.
/// Must come before InitLLVM, whose handler prints the trace.
void installFailureHandlers();

inline constexpr const char *kProgramStopped =
    "the program stopped on a failed assertion or allocation, a division by "
    "zero, or an access out of bounds. Random integers span their whole type: "
    "give indices and divisors with --input";

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_FAILURE_H
