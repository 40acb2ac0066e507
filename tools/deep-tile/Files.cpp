//===- Files.cpp - Reading inputs and writing outputs ---------------------===//

#include "tools/deep-tile/Files.h"

#include "tools/deep-tile/Failure.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace deeptile::tool {

std::unique_ptr<MemoryBuffer> readFile(const Twine &path) {
  return orFail(errorOrToExpected(MemoryBuffer::getFileOrSTDIN(path)),
                "can't read " + path + ": ");
}

OutputFile::OutputFile(StringRef name) : path(name) {
  if (name == "-" || name == "/dev/null")
    return;
  std::string context = "can't write " + name.str() + ": ";
  if (name.empty())
    fail("an output's name is empty");
  static StringSet<> claimed;
  if (!claimed.insert(name).second)
    fail(context + "it is named for two outputs");
  // The file is replaced by a rename, which would destroy a link or a device,
  // and would ignore a read-only mode.
  if (fs::exists(name)) {
    if (!fs::is_regular_file(name))
      fail(context + "it is not a regular file");
    SmallString<128> target;
    orFail(errorCodeToError(fs::real_path(name, target)), context);
    orFail(errorCodeToError(fs::access(target, fs::AccessMode::Write)),
           context);
    path = target.str();
  }
  orFail(orFail(fs::TempFile::create(path + ".%%%%%%"), context).discard(),
         context);
}

void OutputFile::write(StringRef contents) const {
  orFail(writeToOutput(path,
                       [&](raw_ostream &os) {
                         os << contents;
                         return Error::success();
                       }),
         "can't write ");
}

} // namespace deeptile::tool
