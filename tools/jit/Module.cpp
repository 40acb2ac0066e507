//===- Module.cpp - A parsed program, and its lowering --------------------===//

#include "tools/jit/Module.h"

#include "passes/Passes.h"
#include "passes/lower/LibraryNames.h"
#include "tools/jit/Reference.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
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

/// MLIR's parser recurses once per bracket; real programs stay under 50.
static constexpr int kMaxNesting = 256;

struct Module::State {
  /// Shared with clones, and declared first so that it outlives the module.
  std::shared_ptr<MLIRContext> context;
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

/// Whether the brackets of `text`, outside strings and comments, nest deeper
/// than the limit.
static bool nestsTooDeeply(StringRef text) {
  int depth = 0;
  while (!text.empty() && depth <= kMaxNesting) {
    if (text.consume_front("->") || text.consume_front("<=") ||
        text.consume_front(">="))
      continue;
    if (text.starts_with("//")) {
      text = text.substr(text.find_first_of("\r\n"));
      continue;
    }
    size_t length = 1;
    if (text.front() == '"') {
      while (length < text.size() && text[length] != '"')
        length += text[length] == '\\' ? 2 : 1;
      ++length;
    } else if (StringRef("([{<").contains(text.front())) {
      ++depth;
    } else if (StringRef(")]}>").contains(text.front()) && depth > 0) {
      --depth;
    }
    text = text.substr(length);
  }
  return depth > kMaxNesting;
}

Module::Module(std::unique_ptr<State> state) : state(std::move(state)) {}
Module::Module(Module &&) noexcept = default;
Module &Module::operator=(Module &&) noexcept = default;
Module::~Module() = default;

Expected<Module> Module::parse(StringRef source, StringRef name) {
  source.consume_front("\xEF\xBB\xBF");
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      llvm::MemoryBuffer::getMemBufferCopy(source, name);
  bool bytecode = isBytecode(*buffer);
  if (!bytecode && nestsTooDeeply(source))
    return createStringError(
        formatv("{0}: brackets nest more than {1} deep", name, kMaxNesting));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());

  Module parsed(std::make_unique<State>());
  State &state = *parsed.state;
  state.context = std::make_shared<MLIRContext>(
      registry(), MLIRContext::Threading::DISABLED);
  state.context->printOpOnDiagnostic(false);
  // For code that edits the IR. With linalg come arith, math, memref and
  // tensor.
  state.context->loadDialect<func::FuncDialect, linalg::LinalgDialect>();
  if (Error error = captureErrors(state.context.get(), [&] {
        state.module = parseSourceFile<ModuleOp>(sources, state.context.get());
        return static_cast<bool>(state.module);
      }))
    return createStringError((bytecode ? "bad bytecode: " : "") +
                             toString(std::move(error)));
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
  return Module(std::make_unique<State>(
      State{state->context, op().clone(), state->entryPoints}));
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

Error Module::hideLibraryNames() {
  return captureErrors(
      op(), [&] { return succeeded(prefixLibraryNames(op(), kSourcePrefix)); });
}

Error Module::runPasses(StringRef pipeline) {
  auto manager = PassManager::on<ModuleOp>(op().getContext(),
                                           PassManager::Nesting::Implicit);
  std::string problem;
  llvm::raw_string_ostream os(problem);
  if (failed(parsePassPipeline(pipeline, manager, os)))
    return createStringError(StringRef(problem).rtrim());
  return captureErrors(op(), [&] { return succeeded(manager.run(op())); });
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
