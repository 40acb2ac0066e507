//===- Module.cpp - A parsed program, and its lowering --------------------===//

#include "tools/jit/Module.h"

#include "analysis/model/Target.h"
#include "passes/Passes.h"
#include "passes/lower/LibraryNames.h"
#include "tools/jit/Reference.h"
#include "tools/jit/Text.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;

namespace deeptile::jit {

using Resource = DialectResourceBlobManager::BlobEntry;

struct Module::State {
  /// Shared with clones, and declared first so that it outlives the module.
  std::shared_ptr<MLIRContext> context;
  /// What passes have made, such as packed weights. A context never frees its
  /// resources, so the last module that may use one does.
  std::vector<std::shared_ptr<Resource>> resources;
  OwningOpRef<ModuleOp> module;
  /// Each with the reason why it can't be called, if there is one. They are
  /// kept because lowering turns a memref into several plain arguments.
  std::vector<std::pair<Signature, std::string>> entryPoints;
};

static const DialectRegistry &registry() {
  static const DialectRegistry dialects = [] {
    registerAllPasses();
    registerPasses();
    DialectRegistry all;
    registerAllDialects(all);
    registerAllExtensions(all);
    registerAllToLLVMIRTranslations(all);
    return all;
  }();
  return dialects;
}

static Error captureErrors(MLIRContext *context, function_ref<bool()> action) {
  std::string text;
  llvm::raw_string_ostream os(text);
  auto print = [&](Diagnostic &diagnostic) {
    auto at = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    if (at && at.getLine() > 0)
      os << at.getFilename().getValue() << ":" << at.getLine() << ":"
         << at.getColumn() << ": ";
    os << diagnostic << "\n";
  };
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return failure();
    print(diagnostic);
    llvm::for_each(diagnostic.getNotes(), print);
    return success();
  });
  if (action())
    return Error::success();
  return createStringError(StringRef(text).rtrim());
}

Error captureErrors(ModuleOp module, function_ref<bool()> action) {
  return captureErrors(module.getContext(), action);
}

static std::shared_ptr<MLIRContext> createContext() {
  auto context = std::make_shared<MLIRContext>(
      registry(), MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  // For code that edits the IR. With linalg come arith, math, memref and
  // tensor.
  context->loadDialect<func::FuncDialect, linalg::LinalgDialect>();
  return context;
}

Module::Module(std::unique_ptr<State> state) : state(std::move(state)) {}
Module::Module(Module &&) noexcept = default;
Module &Module::operator=(Module &&) noexcept = default;
Module::~Module() = default;

Expected<Module> Module::parse(StringRef source, StringRef name) {
  // A resource in bytecode is only as aligned as the whole.
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      source.size(), name, llvm::Align(kPageBytes));
  if (!copy)
    return createStringError("out of memory");
  llvm::copy(source, copy->getBufferStart());
  return parse(std::move(copy));
}

Expected<Module> Module::parse(std::unique_ptr<llvm::MemoryBuffer> source) {
  StringRef text = source->getBuffer(), name = source->getBufferIdentifier();
  bool bytecode = isBytecode(*source);
  if (text.consume_front("\xEF\xBB\xBF") ||
      (bytecode && !llvm::isAddrAligned(llvm::Align(kPageBytes), text.data())))
    return parse(text, name);
  std::vector<StringRef> literals;
  if (!bytecode)
    if (Error error = scanText(text).moveInto(literals))
      return createStringError(name + ": " + toString(std::move(error)));

  Module parsed(std::make_unique<State>());
  State &state = *parsed.state;
  if (!literals.empty()) {
    state.context = createContext();
    state.module = parseInPieces(*source, literals, state.context.get());
  }
  if (!state.module) {
    state.context = createContext();
    auto sources = std::make_shared<llvm::SourceMgr>();
    sources->AddNewSourceBuffer(std::move(source), llvm::SMLoc());
    if (Error error = captureErrors(state.context.get(), [&] {
          state.module =
              parseSourceFile<ModuleOp>(sources, state.context.get());
          return static_cast<bool>(state.module);
        }))
      return createStringError((bytecode ? "bad bytecode: " : "") +
                               toString(std::move(error)));
  }
  parsed.updateSignatures();
  return parsed;
}

void Module::updateSignatures() {
  state->entryPoints.clear();
  for (func::FuncOp function : op().getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal()) {
      auto &[signature, problem] = state->entryPoints.emplace_back();
      problem = toString(readSignature(function, signature));
    }
}

Module Module::clone() const {
  return Module(std::make_unique<State>(State{
      state->context, state->resources, op().clone(), state->entryPoints}));
}

std::string Module::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  // Unlike <<, this prints the resources too.
  op()->print(os);
  return text;
}

ModuleOp Module::op() const { return *state->module; }

std::vector<std::string> Module::entryPoints() const {
  std::vector<std::string> names;
  for (const auto &entry : state->entryPoints)
    names.push_back(entry.first.name);
  return names;
}

Expected<Signature> Module::signature(StringRef entry) const {
  std::vector<std::string> names = entryPoints();
  if (names.empty())
    return createStringError("no entry point: there is no public func.func "
                             "with a body at the top level");
  if (entry.empty() && names.size() > 1)
    return createStringError("choose an entry point: " +
                             llvm::join(names, ", "));
  for (const auto &[signature, problem] : state->entryPoints)
    if (entry.empty() || entry == signature.name) {
      if (!problem.empty())
        return createStringError(problem);
      return signature;
    }
  return createStringError("no entry point '" + entry +
                           "'; there is: " + llvm::join(names, ", "));
}

std::shared_ptr<void> Module::shareConstants() const {
  return std::make_shared<State>(
      State{state->context, state->resources, {}, {}});
}

Error Module::hideSymbols() {
  for (auto global : op().getOps<memref::GlobalOp>())
    if (!global.isExternal())
      global.setPrivate();
  return captureErrors(
      op(), [&] { return succeeded(prefixLibraryNames(op(), kSourcePrefix)); });
}

static DenseSet<Resource *> listResources(MLIRContext *context) {
  DialectResourceBlobManager &manager =
      DenseResourceElementsHandle::getManagerInterface(context)
          .getBlobManager();
  SmallVector<StringRef> names;
  manager.getBlobMap([&](const llvm::StringMap<Resource> &all) {
    llvm::append_range(names, all.keys());
  });
  DenseSet<Resource *> resources;
  for (StringRef name : names)
    resources.insert(manager.lookup(name));
  return resources;
}

Error Module::runPasses(StringRef pipeline) {
  auto manager = PassManager::on<ModuleOp>(op().getContext(),
                                           PassManager::Nesting::Implicit);
  std::string problem;
  llvm::raw_string_ostream os(problem);
  if (failed(parsePassPipeline(pipeline, manager, os)))
    return createStringError(StringRef(problem).rtrim());
  const DenseSet<Resource *> before = listResources(op().getContext());
  Error error =
      captureErrors(op(), [&] { return succeeded(manager.run(op())); });
  for (Resource *resource : listResources(op().getContext()))
    if (!before.contains(resource))
      state->resources.emplace_back(
          resource, [](Resource *unused) { unused->setBlob({}); });
  return error;
}

Error Module::lower(const Options &options) {
  if (options.lowering == Lowering::None)
    return Error::success();
  if (options.lowering == Lowering::Pipeline)
    return runPasses(
        "deep-tile-pipeline{" + formatTargetOptions(options) +
        (options.expandInstructions ? " expand-instructions" : "") + "}");
  return lowerReference(*this);
}

std::string formatTargetOptions(const Options &options) {
  std::string text = formatv(
      "threads={0} l1-cache-size={1} l2-cache-size={2} l3-cache-size={3}",
      options.threads, options.l1CacheSize, options.l2CacheSize,
      options.l3CacheSize);
  if (!options.cpu.empty())
    text += " cpu=" + options.cpu;
  if (!options.triple.empty())
    text += " triple=" + options.triple;
  if (options.fastMath)
    text += " fast-math=true";
  return text;
}

} // namespace deeptile::jit
