//===- Failure.cpp - How the tool stops on an error -----------------------===//

#include "tools/deep-tile/Failure.h"

#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <atomic>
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

BlameInput::BlameInput(const char *message) { blame = message; }
BlameInput::~BlameInput() { blame = nullptr; }

void BlameInput::installHandler() {
  sys::AddSignalHandler(
      [](void *) {
        if (const char *message = blame) {
          // A failed cf.assert leaves its own message in this buffer.
          (void)std::fflush(stdout);
          report(message);
          std::_Exit(1);
        }
      },
      nullptr);
}

} // namespace deeptile::tool
