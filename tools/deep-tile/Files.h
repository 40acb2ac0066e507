//===- Files.h - Reading inputs and writing outputs -------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_FILES_H
#define DEEPTILE_TOOLS_DEEP_TILE_FILES_H

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <string>

namespace deeptile::tool {

/// The contents of `path`, or of standard input if it is "-".
std::unique_ptr<llvm::MemoryBuffer> readFile(const llvm::Twine &path);

/// From now on, no output may replace the file at `path`, or if that is "-",
/// the file that standard input comes from.
void protectInput(llvm::StringRef path);

/// A file that is known to be writable before the work starts, and that appears
/// whole or not at all.
class OutputFile {
public:
  /// "-" is standard output.
  explicit OutputFile(llvm::StringRef name);
  /// Writes beside the file. A command stages all its outputs before it
  /// commits any, so that a full disk leaves them all as they were.
  void stage(llvm::function_ref<void(llvm::raw_ostream &)> writeContents);
  void stage(llvm::StringRef contents) {
    stage([&](llvm::raw_ostream &os) { os << contents; });
  }
  void commit();
  void write(llvm::StringRef contents) {
    stage(contents);
    commit();
  }

private:
  std::string path;
  std::optional<llvm::sys::fs::TempFile> staged;
};

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_FILES_H
