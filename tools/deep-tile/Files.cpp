//===- Files.cpp - Reading inputs and writing outputs ---------------------===//

#include "tools/deep-tile/Files.h"

#include "tools/deep-tile/Failure.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <unistd.h>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace deeptile::tool {

std::unique_ptr<MemoryBuffer> readFile(const Twine &path) {
  return orFail(errorOrToExpected(MemoryBuffer::getFileOrSTDIN(path)),
                "can't read " + path + ": ");
}

static std::optional<fs::UniqueID> protectedInput;

void protectInput(StringRef path) {
  fs::file_status status;
  if (!(path == "-" ? fs::status(STDIN_FILENO, status)
                    : fs::status(path, status)))
    protectedInput = status.getUniqueID();
}

static bool isStream(StringRef name) {
  return name == "-" || name == "/dev/null";
}

OutputFile::OutputFile(StringRef name) : path(name) {
  if (isStream(name))
    return;
  std::string context = "can't write " + name.str() + ": ";
  if (name.empty())
    fail("an output's name is empty");
  // The file is replaced by a rename, which would destroy a link or a device,
  // and would ignore a read-only mode.
  SmallString<128> target;
  if (fs::exists(name)) {
    if (!fs::is_regular_file(name))
      fail(context + "it is not a regular file");
    if (fs::UniqueID id{}; !fs::getUniqueID(name, id) && id == protectedInput)
      fail(context + "it is the input program");
    orFail(errorCodeToError(fs::real_path(name, target)), context);
    orFail(errorCodeToError(fs::access(target, fs::AccessMode::Write)),
           context);
  } else {
    StringRef folder = sys::path::parent_path(name);
    orFail(
        errorCodeToError(fs::real_path(folder.empty() ? "." : folder, target)),
        context);
    sys::path::append(target, sys::path::filename(name));
  }
  path = target.str();
  static StringSet<> claimed;
  if (!claimed.insert(path).second)
    fail(context + "it is named for two outputs");
  orFail(orFail(fs::TempFile::create(path + ".%%%%%%"), context).discard(),
         context);
}

void OutputFile::stage(function_ref<void(raw_ostream &)> writeContents) {
  if (isStream(path)) {
    writeContents(path == "-" ? outs() : nulls());
    return;
  }
  // A limit on the size of files is then an error like a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  std::string context = "can't write " + path + ": ";
  staged = orFail(fs::TempFile::create(path + ".%%%%%%"), context);
  raw_fd_ostream os(staged->FD, /*shouldClose=*/false);
  writeContents(os);
  os.flush();
  orFail(errorCodeToError(os.error()), context);
}

void OutputFile::commit() {
  if (staged)
    orFail(staged->keep(path), "can't write " + path + ": ");
}

} // namespace deeptile::tool
