//===- Failure.cpp - How the tool stops on an error -----------------------===//

#include "tools/deep-tile/Failure.h"

#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <atomic>
#include <cerrno>
#include <cstdio>

using namespace llvm;

namespace deeptile::tool {

static std::atomic<const char *> blame;

static void report(const Twine &message) {
  outs().flush();
  WithColor::error(errs(), "deep-tile") << message << "\n";
}

void fail(const Twine &message) {
  report(message);
  // These remove the temporary files.
  sys::RunInterruptHandlers();
  std::exit(1);
}

void orFail(Error error, const Twine &context) {
  if (error)
    fail(context + toString(std::move(error)));
}

BlameInput::BlameInput(const char *message) {
  errno = 0;
  blame = message;
}
BlameInput::~BlameInput() { blame = nullptr; }

/// Unlike fail(), this is safe where the heap is full or damaged.
[[noreturn]] static void stop(const char *message) {
  // A failed cf.assert of the untiled run leaves its message in this buffer.
  (void)std::fflush(stdout);
  report(message);
  sys::RunInterruptHandlers();
  std::_Exit(1);
}

void installFailureHandlers() {
  static constexpr const char *outOfMemory = "out of memory";
  install_bad_alloc_error_handler(
      [](void *, const char *, bool) { stop(outOfMemory); });
  sys::AddSignalHandler(
      [](void *) {
        // MLIR uses some of malloc's results without a look at them.
        if (errno == ENOMEM)
          stop(outOfMemory);
        if (const char *message = blame)
          stop(message);
      },
      nullptr);
}

} // namespace deeptile::tool
