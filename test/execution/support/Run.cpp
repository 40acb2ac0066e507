//===- Run.cpp - Compiles programs, runs them and checks them -------------===//

#include "test/execution/support/Run.h"

#include "analysis/readers/Contraction.h"
#include "tools/jit/Compare.h"
#include "tools/jit/Emit.h"

#include "llvm/Object/ObjectFile.h"

#include <dlfcn.h>
#include <malloc.h>

using namespace llvm;

namespace deeptile::test {

jit::Options quickOptions() {
  jit::Options options;
  options.threads = 2;
  options.optLevel = 0;
  return options;
}

Expected<std::vector<jit::Kernel>> compile(StringRef text,
                                           const jit::Options &options) {
  Expected<jit::Module> module = jit::Module::parse(text);
  if (!module)
    return module.takeError();
  if (options.lowering == jit::Lowering::Reference)
    if (Error error = module->runPasses("deep-tile-contraction-op{" +
                                        formatTargetOptions(options) + "}"))
      return error;
  return jit::Kernel::compileAll(std::move(*module), options);
}

static Error within(const Twine &context, Error error) {
  if (!error)
    return error;
  return createStringError(context + ": " + toString(std::move(error)));
}

Frame::Frame(const Program &program, jit::Placement where) {
  for (const Array &array : program.argumentsBefore) {
    memories.push_back(array.flat().toBuffer(where));
    arguments.push_back(memories.back().view(array.layout));
  }
}

Error Frame::check(const Program &program) const {
  for (auto [i, expected, actual] : enumerate(program.results, results))
    if (Error error = expected.check(actual))
      return within(program.title + ": result " + Twine(i), std::move(error));
  for (auto [expected, actual] : zip_equal(program.argumentsAfter, memories))
    if (Error error = expected.flat().check(actual))
      return within(program.title + ": the memory of " + expected.name,
                    std::move(error));
  return Error::success();
}

static Error call(const jit::Kernel &kernel, const Program &program,
                  Frame &frame) {
  std::vector<jit::Shape> sizes;
  for (const Array &result : program.results)
    sizes.push_back(result.layout.sizes);
  // Fresh heap memory gets bytes of 0x7f, a huge number in every type, so that
  // a sum which nothing initialized can't pass for one that started at 0.
  mallopt(M_PERTURB, 0x80);
  Error error = kernel.run(frame.arguments, sizes).moveInto(frame.results);
  mallopt(M_PERTURB, 0);
  return error;
}

Error checkKernel(const jit::Kernel &kernel, const Program &program) {
  Frame first(program, jit::Placement::GuardAfter);
  Frame second(program, jit::Placement::GuardBefore);
  for (Frame *frame : {&first, &second})
    if (Error error = call(kernel, program, *frame))
      return within(program.title, std::move(error));
  if (Error error = first.check(program))
    return error;
  if (program.secondCall)
    return within("a second call", second.check(*program.secondCall));
  for (auto member : {&Frame::results, &Frame::memories})
    for (auto [one, other] : zip_equal(first.*member, second.*member))
      if (Error error = jit::compare(other, one))
        return within(program.title + ": a second call", std::move(error));
  return Error::success();
}

Error check(ArrayRef<Program> programs, const jit::Options &options) {
  Expected<std::vector<jit::Kernel>> kernels =
      compile(moduleText(programs), options);
  if (!kernels)
    return kernels.takeError();
  Error errors = Error::success();
  for (auto [kernel, program] : zip_equal(*kernels, programs))
    errors = joinErrors(std::move(errors), checkKernel(kernel, program));
  return errors;
}

static bool isInLibcOrLibm(const std::string &symbol) {
  // A search from libm takes in libc, on which it depends.
  static void *const libm = dlopen("libm.so.6", RTLD_LAZY);
  return dlsym(libm, symbol.c_str()) != nullptr;
}

Error checkObject(ArrayRef<Program> programs, const jit::Options &options) {
  Expected<jit::Module> module = jit::Module::parse(moduleText(programs));
  if (!module)
    return module.takeError();
  std::vector<jit::CFunction> functions;
  if (options.throughC) {
    for (const std::string &name : module->entryPoints())
      functions.emplace_back(*module, cantFail(module->signature(name)),
                             "c_" + name);
    if (Error error = keepOnly(*module, functions))
      return error;
  }
  Expected<std::string> bytes = jit::emit(
      std::move(*module), options, jit::Format::Object, [&](Module &code) {
        return options.throughC ? defineAll(code, functions) : Error::success();
      });
  if (!bytes)
    return bytes.takeError();
  auto file =
      cantFail(object::ObjectFile::createObjectFile({*bytes, "object"}));
  for (const object::SymbolRef &symbol : file->symbols()) {
    StringRef name = cantFail(symbol.getName());
    bool isOpenMP = name.starts_with("__kmpc_") || name.starts_with("omp_") ||
                    name.starts_with("GOMP_");
    if ((cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined) != 0 &&
        name != "_GLOBAL_OFFSET_TABLE_" &&
        (isOpenMP ? options.threads == 1 : !isInLibcOrLibm(name.str())))
      return createStringError("the object needs " + name);
  }
  return Error::success();
}

Error checkTiled(ArrayRef<Program> programs) {
  Error errors = Error::success();
  for (const Program &program : programs) {
    jit::Module module = cantFail(jit::Module::parse(moduleText(program)));
    if (Error error = module.runPasses("deep-tile-contraction-op"))
      return joinErrors(std::move(errors), std::move(error));
    bool tiled = false, left = false;
    module.op().walk([&](mlir::linalg::LinalgOp op) {
      tiled |= isInsideNest(op);
      left |= !isInsideNest(op) && op.getNumReductionLoops() > 0 &&
              op.getNumDpsInputs() > 1;
    });
    if (left || !tiled)
      errors = joinErrors(std::move(errors),
                          createStringError(program.title + ": not tiled"));
  }
  return errors;
}

} // namespace deeptile::test
