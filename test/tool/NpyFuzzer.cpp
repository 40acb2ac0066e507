//===- NpyFuzzer.cpp - Any bytes are refused, or read and kept ------------===//

#include "tools/deep-tile/Npy.h"
#include "tools/jit/Compare.h"

using namespace deeptile;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  llvm::Expected<jit::Buffer> read = tool::parseNpy({data, size});
  if (!read) {
    llvm::consumeError(read.takeError());
    return 0;
  }
  const llvm::ExitOnError require("lost in a round trip: ");
  require(jit::compare(require(tool::parseNpy(tool::formatNpy(*read))), *read));
  return 0;
}
