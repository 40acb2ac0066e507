//===- Process.cpp - Runs programs in an executable of their own ----------===//

#include "test/execution/support/Process.h"

#include "tools/jit/Emit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <cstring>

using namespace llvm;

namespace deeptile::test {

static int64_t byteSize(const jit::Buffer &buffer) {
  return buffer.numElements() * buffer.type().bytes();
}

std::string driverModule(ArrayRef<Program> programs) {
  return moduleText(programs, "llvm.emit_c_interface");
}

std::string driverInput(ArrayRef<Program> programs) {
  std::string input;
  auto put = [&](auto value) {
    auto word = static_cast<int64_t>(value);
    input.append(reinterpret_cast<const char *>(&word), sizeof word);
  };
  for (const Program &program : programs) {
    put(program.results.size());
    put(program.argumentsBefore.size());
    for (const Array &result : program.results) {
      put(result.rank());
      put(result.memory->size() * result.type.bytes());
    }
    for (const Array &argument : program.argumentsBefore) {
      jit::Buffer memory = argument.flat().toBuffer();
      put(argument.rank());
      put(byteSize(memory));
      put(argument.layout.offset);
      for_each(argument.layout.sizes, put);
      for_each(argument.layout.strides, put);
      input.append(memory.data<char>(), byteSize(memory));
    }
  }
  return input;
}

static Error execute(ArrayRef<std::string> command,
                     std::optional<ArrayRef<StringRef>> environment = {},
                     ArrayRef<std::optional<StringRef>> redirects = {}) {
  std::vector<StringRef> words(command.begin(), command.end());
  std::string problem;
  int status =
      sys::ExecuteAndWait(words[0], words, environment, redirects,
                          /*SecondsToWait=*/0, /*MemoryLimit=*/0, &problem);
  if (status == 0)
    return Error::success();
  return createStringError(join(command, " ") + " ended with " + Twine(status) +
                           " " + problem);
}

std::string Executable::temporaryFile(StringRef suffix, StringRef contents) {
  SmallString<128> path;
  int descriptor = -1;
  if (std::error_code code =
          sys::fs::createTemporaryFile("deep-tile", suffix, descriptor, path))
    reportFatalUsageError(errorCodeToError(code));
  raw_fd_ostream(descriptor, /*shouldClose=*/true) << contents;
  files.push_back(std::make_unique<FileRemover>(path));
  return path.str().str();
}

Error Executable::build(ArrayRef<Program> toRun, const jit::Options &options) {
  programs = toRun;
  Expected<jit::Module> module = jit::Module::parse(driverModule(programs));
  if (!module)
    return module.takeError();
  Expected<std::string> object =
      jit::emit(std::move(*module), options, jit::Format::Object);
  if (!object)
    return object.takeError();

  command = {temporaryFile("exe")};
  std::vector<std::string> link = {DEEP_TILE_CLANG, DEEP_TILE_DRIVER,
                                   temporaryFile("o", *object), "-o",
                                   command[0]};
  append_values(link, "-fuse-ld=lld", "-rdynamic", "-nodefaultlibs", "-lc",
                "-lm");
  if (options.threads != 1)
    link.emplace_back(DEEP_TILE_OPENMP_LIBRARY);
  if (!options.triple.empty()) {
    link.push_back("--target=" + options.triple);
    command = {DEEP_TILE_QEMU,           "-cpu",    "max", "-L",
               "/usr/" + options.triple, command[0]};
  }
  return execute(link);
}

Expected<std::string> Executable::check(ArrayRef<StringRef> environment) {
  std::string input = temporaryFile("in", driverInput(programs));
  std::string output = temporaryFile("out");
  if (Error error = execute(command, environment, {input, output, {}}))
    return error;
  auto file = errorOrToExpected(MemoryBuffer::getFile(output));
  if (!file)
    return file.takeError();

  StringRef rest = (*file)->getBuffer();
  for (const Program &program : programs) {
    Frame frame(program, jit::Placement::Aligned);
    for (const Array &result : program.results)
      frame.results.push_back(
          cantFail(jit::Buffer::allocate(result.type, result.layout.sizes)));
    for (jit::Buffer &buffer :
         concat<jit::Buffer>(frame.results, frame.memories)) {
      size_t bytes = byteSize(buffer);
      if (rest.size() < bytes)
        return createStringError(program.title + ": the output ends early");
      std::memcpy(buffer.data<char>(), rest.data(), bytes);
      rest = rest.drop_front(bytes);
    }
    if (Error error = frame.check(program))
      return error;
  }
  return (*file)->getBuffer().str();
}

} // namespace deeptile::test
