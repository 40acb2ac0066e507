//===- Compile.cpp - deep-tile compile ------------------------------------===//

#include "tools/deep-tile/CNames.h"
#include "tools/deep-tile/Commands.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Files.h"
#include "tools/jit/CInterface.h"
#include "tools/jit/Emit.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;
using deeptile::jit::CFunction;

namespace deeptile::tool {

/// Links `object` with the clang and lld of the LLVM that the tool was built
/// on.
static std::unique_ptr<MemoryBuffer>
linkSharedLibrary(function_ref<void(raw_ostream &)> writeObject, StringRef name,
                  const std::string &triple) {
  SmallString<128> input, output;
  for (auto [path, suffix] : {std::pair(&input, "o"), {&output, "so"}}) {
    orFail(errorCodeToError(
               sys::fs::createTemporaryFile("deep-tile", suffix, *path)),
           "can't make a temporary file: ");
    sys::RemoveFileOnSignal(*path);
  }
  FileRemover inputRemover(input), outputRemover(output);
  OutputFile object(input);
  object.stage(writeObject);
  object.commit();

  std::string target = "--target=" + triple;
  SmallVector<StringRef> command = {
      DEEP_TILE_CLANG, "-shared",  "-fuse-ld=lld", input,      "-o",
      output,          "-Xlinker", "-soname",      "-Xlinker", name};
  // Another system's libraries are not here; the program that loads this one
  // brings them.
  Triple wanted(Triple::normalize(triple));
  Triple host(sys::getProcessTriple());
  if (!triple.empty() &&
      (wanted.getArch() != host.getArch() || wanted.getOS() != host.getOS() ||
       (wanted.hasEnvironment() &&
        wanted.getEnvironment() != host.getEnvironment())))
    command.append({target, "-nostdlib"});
  else
    command.append({"-Wl,--as-needed", "-lm", "-fopenmp"});
  std::string problem;
  if (sys::ExecuteAndWait(command.front(), command, std::nullopt, {}, 0, 0,
                          &problem) != 0)
    fail("can't link " + name + " with " DEEP_TILE_CLANG ". " + problem);
  return readFile(output);
}

static jit::Format formatOf(StringRef path) {
  StringRef extension = sys::path::extension(path);
  if (extension == ".s")
    return jit::Format::Assembly;
  if (extension == ".ll")
    return jit::Format::LLVMIR;
  if (extension != ".o" && extension != ".so")
    fail("can't tell what to write from the name '" + path +
         "'; end it in .so, .o, .s or .ll");
  return jit::Format::Object;
}

/// Makes a C function of each entry point, and drops what they don't need.
static std::vector<CFunction> exportFunctions(Program &program,
                                              const std::string &name) {
  std::vector<std::string> entries = program.module.entryPoints();
  if (entries.empty() || !program.entry.empty() || !name.empty())
    entries = {orFail(program.module.signature(program.entry)).name};
  std::vector<CFunction> functions;
  functions.reserve(entries.size());
  for (const std::string &entry : entries) {
    functions.emplace_back(program.module,
                           orFail(program.module.signature(entry)),
                           name.empty() ? entry : name);
    requireFreeCName(functions.back().symbol());
  }
  orFail(keepOnly(program.module, functions));
  return functions;
}

void compile(Program program, const CompileRequest &request) {
  jit::Format format = formatOf(request.output);
  OutputFile output(request.output);
  std::optional<OutputFile> header;
  if (!request.header.empty())
    header.emplace(request.header);
  std::vector<CFunction> functions = exportFunctions(program, request.name);

  auto writeCode = [&](raw_ostream &os) {
    orFail(jit::emit(std::move(program.module), program.options, format, os,
                     [&](Module &code) { return defineAll(code, functions); }));
  };
  if (sys::path::extension(request.output) == ".so")
    output.stage(linkSharedLibrary(writeCode,
                                   sys::path::filename(request.output),
                                   program.options.triple)
                     ->getBuffer());
  else
    output.stage(writeCode);
  if (header)
    header->write(formatHeader(functions));
  output.commit();
}

} // namespace deeptile::tool
