//===- Kernel.cpp - Compiles a function and calls it ----------------------===//
//
// Lowered functions have as many C signatures as there are programs. Each gets
// a trampoline of one fixed type, which reads the arguments from an array of
// 64-bit words and writes the results to another. A memref takes the words
// allocated, aligned, offset, sizes..., strides...; a scalar one word per part.
//
//===----------------------------------------------------------------------===//

#include "tools/jit/Kernel.h"

#include "analysis/readers/CpuFeatures.h"
#include "analysis/readers/TargetReader.h"
#include "passes/lower/Lower.h"
#include "tools/jit/Emit.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/TargetParser/Host.h"

#include <cstring>
#include <dlfcn.h>

using namespace llvm;

namespace deeptile::jit {

/// What MLIR puts in place of the allocated pointer of a global.
static constexpr int64_t kGlobalAllocation = 0xdeadbeef;
static constexpr size_t kDescriptorHeaderWords = 3;

static std::string trampolineName(StringRef function) {
  return ("deep_tile.call." + function).str();
}

/// Visits the path to each scalar within `type`, in order.
static void forEachLeaf(Type *type, SmallVector<unsigned> path,
                        function_ref<void(Type *, ArrayRef<unsigned>)> visit) {
  if (!type->isAggregateType()) {
    visit(type, path);
    return;
  }
  path.push_back(0);
  for (; Type *field = ExtractValueInst::getIndexedType(type, path.back());
       ++path.back())
    forEachLeaf(field, path, visit);
}

static void addTrampoline(Function &callee, StringRef entry) {
  IRBuilder<> builder(callee.getContext());
  Function *trampoline = Function::Create(
      FunctionType::get(builder.getVoidTy(),
                        {builder.getPtrTy(), builder.getPtrTy()}, false),
      Function::ExternalLinkage, trampolineName(entry), callee.getParent());
  builder.SetInsertPoint(
      BasicBlock::Create(callee.getContext(), "", trampoline));
  std::array<unsigned, 2> used{};
  auto nextWord = [&](unsigned array) {
    return builder.CreateConstGEP1_32(builder.getInt64Ty(),
                                      trampoline->getArg(array), used[array]++);
  };

  SmallVector<Value *> arguments;
  for (Type *type : callee.getFunctionType()->params()) {
    Value *argument = PoisonValue::get(type);
    forEachLeaf(type, {}, [&](Type *leaf, ArrayRef<unsigned> path) {
      Value *word = builder.CreateLoad(leaf, nextWord(0));
      argument =
          path.empty() ? word : builder.CreateInsertValue(argument, word, path);
    });
    arguments.push_back(argument);
  }
  // Inlining would only compile the function twice.
  CallInst *call = builder.CreateCall(&callee, arguments);
  call->setIsNoInline();
  if (!call->getType()->isVoidTy())
    forEachLeaf(call->getType(), {}, [&](Type *, ArrayRef<unsigned> path) {
      builder.CreateStore(path.empty() ? call
                                       : builder.CreateExtractValue(call, path),
                          nextWord(1));
    });
  builder.CreateRetVoid();
}

/// A program's own OpenMP ops need LLVM's runtime. DeepTile's regions run on
/// whichever the process loaded first, so that two don't spin against each
/// other.
static Error loadOpenMP() {
  std::string problem;
  if (!dlsym(RTLD_DEFAULT, "__kmpc_fork_call") &&
      sys::DynamicLibrary::LoadLibraryPermanently(DEEP_TILE_OPENMP_LIBRARY,
                                                  &problem))
    return createStringError("can't load the OpenMP runtime: " + problem);
  return Error::success();
}

/// Whether the host can run all that LLVM may emit for the CPU in `options`.
static bool hostCanRun(const Module &module, const Options &options) {
  std::optional<Target> target;
  // Lowering reports a bad setting.
  consumeError(captureErrors(module.op(), [&] {
    target = readTarget(module.op(), {0, options.cpu, options.triple});
    return true;
  }));
  Triple host(sys::getProcessTriple());
  return target && (host.isX86() || host.isAArch64()) &&
         Triple(target->triple).getArch() == host.getArch() &&
         findMissingFeature(host, target->features, hostFeatures()).empty();
}

static Function *findFunction(llvm::Module &code, StringRef name) {
  Function *renamed = code.getFunction((kSourcePrefix + name).str());
  return renamed ? renamed : code.getFunction(name);
}

/// Lets LLVM generate the host's code from a module for another CPU.
static void forgetTarget(llvm::Module &code) {
  for (Function &function : code)
    for (StringRef name : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(name);
  if (Function *check = code.getFunction(kCheckCpuName)) {
    for (User *call : make_early_inc_range(check->users()))
      cast<CallInst>(call)->eraseFromParent();
    check->eraseFromParent();
  }
}

/// Lowers for the target in `options`, and generates code that the host runs.
static Expected<std::string> emitForHost(Module module, const Options &options,
                                         ArrayRef<Signature> signatures,
                                         ArrayRef<CFunction> cFunctions,
                                         LargeConstants &constants) {
  Options host;
  host.lowering = Lowering::None;
  host.optLevel = options.optLevel;
  bool asShipped =
      options.lowering != Lowering::None && hostCanRun(module, options);
  if (asShipped)
    host.cpu = options.cpu;
  if (Error error = module.lower(options))
    return error;
  constants.takeFrom(module);
  auto edit = [&](llvm::Module &code) -> Error {
    if (!asShipped)
      forgetTarget(code);
    if (options.throughC)
      if (Error error = defineAll(code, cFunctions))
        return error;
    for (auto [index, signature] : enumerate(signatures))
      if (Function *function =
              findFunction(code, options.throughC ? cFunctions[index].symbol()
                                                  : signature.name))
        addTrampoline(*function, signature.name);
    return Error::success();
  };
  return emit(std::move(module), host, Format::Object, edit);
}

Expected<std::vector<Kernel>> Kernel::load(Module module,
                                           const Options &options,
                                           ArrayRef<Signature> signatures) {
  std::vector<CFunction> cFunctions;
  if (options.throughC) {
    if (options.lowering == Lowering::None)
      return createStringError("a lowered module can't get a C function");
    for (const Signature &signature : signatures)
      cFunctions.emplace_back(module, signature,
                              "deep_tile.c." + signature.name);
    if (Error error = keepOnly(module, cFunctions))
      return error;
  } else if (Error error = module.hideSymbols()) {
    return error;
  }
  LargeConstants constants;
  Expected<std::string> object = emitForHost(std::move(module), options,
                                             signatures, cFunctions, constants);
  if (!object)
    return object.takeError();
  if (Error error = loadOpenMP())
    return error;
  Expected<std::unique_ptr<orc::LLJIT>> created = orc::LLJITBuilder().create();
  if (!created)
    return created.takeError();
  orc::SymbolMap addresses;
  for (const LargeConstants::Constant &constant : constants.alignInMemory())
    addresses[(*created)->mangleAndIntern(constant.symbol)] = {
        orc::ExecutorAddr::fromPtr(constant.bytes.bytes_begin()),
        JITSymbolFlags::Exported};
  // The deleter keeps the constants for as long as the code.
  std::shared_ptr<orc::LLJIT> jit(
      created->release(), [constants](orc::LLJIT *done) { delete done; });
  if (Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(std::move(addresses))))
    return error;
  // A failed lookup doesn't say which symbol was missing; this report does.
  auto cause = std::make_shared<std::string>();
  jit->getExecutionSession().setErrorReporter(
      [cause](Error error) { *cause = toString(std::move(error)); });
  // Stock lowering calls helpers for bf16 that libgcc may lack. The pipeline's
  // code must do without.
  if (options.lowering == Lowering::Reference) {
    Expected<orc::JITDylib &> helpers =
        jit->loadPlatformDynamicLibrary(DEEP_TILE_BF16_LIBRARY);
    if (!helpers)
      return helpers.takeError();
    jit->getMainJITDylib().addToLinkOrder(*helpers);
  }
  if (Error error = jit->addObjectFile(MemoryBuffer::getMemBufferCopy(*object)))
    return error;

  std::vector<Kernel> kernels;
  for (const Signature &signature : signatures) {
    Expected<orc::ExecutorAddr> address =
        jit->lookup(trampolineName(signature.name));
    if (!address) {
      std::string message = toString(address.takeError());
      return createStringError("can't link @" + signature.name + ": " +
                               (cause->empty() ? message : *cause));
    }
    Kernel kernel;
    kernel.code = jit;
    kernel.entry = address->toPtr<Entry>();
    kernel.functionSignature = signature;
    if (options.throughC)
      kernel.cFunction = cFunctions[kernels.size()];
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

Expected<Kernel> Kernel::compile(Module module, const Options &options,
                                 StringRef entry) {
  Expected<Signature> signature = module.signature(entry);
  if (!signature)
    return signature.takeError();
  Expected<std::vector<Kernel>> kernels =
      load(std::move(module), options, *signature);
  if (!kernels)
    return kernels.takeError();
  return std::move(kernels->front());
}

Expected<Kernel> Kernel::compile(StringRef source, const Options &options,
                                 StringRef entry) {
  Expected<Module> module = Module::parse(source);
  if (!module)
    return module.takeError();
  return compile(std::move(*module), options, entry);
}

Expected<std::vector<Kernel>> Kernel::compileAll(Module module,
                                                 const Options &options) {
  std::vector<Signature> signatures;
  for (const std::string &name : module.entryPoints())
    if (Error error =
            module.signature(name).moveInto(signatures.emplace_back()))
      return error;
  return load(std::move(module), options, signatures);
}

/// Appends to `buffers` an output for each result of `signature`.
static Error appendOutputs(const Signature &signature, ArrayRef<Shape> sizes,
                           std::vector<Buffer> &buffers) {
  constexpr int garbage = 0x5b;
  if (!sizes.empty() && sizes.size() != signature.results.size())
    return createStringError("@" + signature.name + " has " +
                             Twine(signature.results.size()) +
                             " results, not " + Twine(sizes.size()));
  for (auto [index, result] : enumerate(signature.results)) {
    const Shape &shape = sizes.empty() ? result.layout.sizes : sizes[index];
    if (!llvm::equal(result.layout.sizes, shape, [](int64_t want, int64_t got) {
          return got >= 0 && (want == kDynamic || want == got);
        }))
      return createStringError("result " + Twine(index) +
                               " needs sizes that fit " +
                               formatType(result.layout.sizes, result.type));
    Expected<Buffer> output =
        Buffer::allocate(result.type, shape, Placement::GuardAfter);
    if (!output)
      return output.takeError();
    std::memset(output->aligned(), garbage,
                output->numElements() * result.type.bytes());
    buffers.push_back(std::move(*output));
  }
  return Error::success();
}

Expected<Call> Kernel::bind(ArrayRef<Buffer> arguments,
                            ArrayRef<Shape> resultSizes) const {
  const Signature &expected = functionSignature;
  if (arguments.size() != expected.arguments.size())
    return createStringError("@" + expected.name + " takes " +
                             Twine(expected.arguments.size()) +
                             " arguments, not " + Twine(arguments.size()));
  for (auto [index, parameter] : enumerate(expected.arguments))
    if (Error error = parameter.accepts(arguments[index]))
      return createStringError("argument " + Twine(index) + ": " +
                               toString(std::move(error)));
  std::vector<Buffer> buffers = arguments;
  if (cFunction)
    if (Error error = appendOutputs(expected, resultSizes, buffers))
      return error;
  return Call(*this, buffers);
}

Expected<std::vector<Buffer>> Kernel::run(ArrayRef<Buffer> arguments,
                                          ArrayRef<Shape> resultSizes) const {
  Expected<Call> call = bind(arguments, resultSizes);
  if (!call)
    return call.takeError();
  return call->results();
}

static size_t countWords(const Parameter &parameter) {
  if (parameter.kind == Parameter::Kind::Scalar)
    return parameter.type.isComplex() ? 2 : 1;
  return kDescriptorHeaderWords + (2 * parameter.layout.sizes.size());
}

static void appendWords(const Parameter &parameter, const Buffer &buffer,
                        std::vector<int64_t> &words) {
  if (parameter.kind == Parameter::Kind::Scalar) {
    size_t parts = countWords(parameter);
    size_t bytes = buffer.type().bytes() / parts;
    for (size_t part = 0; part < parts; ++part)
      std::memcpy(&words.emplace_back(), buffer.data<char>() + (part * bytes),
                  bytes);
    return;
  }
  // The code has a static offset built in, so the pointer makes up the rest.
  int64_t offset = parameter.layout.offset == kDynamic
                       ? buffer.layout().offset
                       : parameter.layout.offset;
  words.push_back(reinterpret_cast<int64_t>(buffer.aligned()));
  words.push_back(reinterpret_cast<int64_t>(buffer.data<char>()) -
                  (offset * buffer.type().bytes()));
  words.push_back(offset);
  append_range(words, buffer.sizes());
  append_range(words, buffer.layout().strides);
}

static Buffer readScalar(ElementType type, ArrayRef<int64_t> words) {
  Buffer scalar = cantFail(Buffer::allocate(type, Index()));
  size_t bytes = type.bytes() / words.size();
  for (auto [part, word] : enumerate(words))
    std::memcpy(scalar.data<char>() + (part * bytes), &word, bytes);
  return scalar;
}

Call::Call(Kernel callee, ArrayRef<Buffer> buffers)
    : kernel(std::move(callee)), arguments(buffers) {
  if (kernel.cFunction) {
    kernel.cFunction->appendWords(buffers, argumentWords);
    return;
  }
  for (auto [parameter, buffer] :
       zip_equal(kernel.signature().arguments, buffers))
    appendWords(parameter, buffer, argumentWords);
  for (const Parameter &result : kernel.signature().results) {
    if (result.kind != Parameter::Kind::Scalar)
      allocationWords.push_back(resultWords.size());
    resultWords.resize(resultWords.size() + countWords(result));
  }
}

/// A function on memrefs may return a global, an argument, or one block twice.
bool Call::ownsAllocation(size_t word) const {
  int64_t block = resultWords[word];
  return block != kGlobalAllocation &&
         none_of(arguments,
                 [&](const Buffer &argument) {
                   return argument.aligned() == bit_cast<void *>(block);
                 }) &&
         none_of(allocationWords, [&](size_t earlier) {
           return earlier < word && resultWords[earlier] == block;
         });
}

void Call::freeResults() const {
  for (size_t word : allocationWords)
    if (ownsAllocation(word))
      std::free(bit_cast<void *>(resultWords[word]));
}

std::vector<Buffer> Call::results() {
  kernel.entry(argumentWords.data(), resultWords.data());
  if (kernel.cFunction)
    return ArrayRef(arguments).take_back(kernel.signature().results.size());
  // Any result may point into another, an argument or the code's constants, so
  // together they keep a copy of the whole call alive.
  std::shared_ptr<Call> owner(new Call(*this), [](Call *finished) {
    finished->freeResults();
    delete finished;
  });
  std::vector<Buffer> buffers;
  ArrayRef<int64_t> rest = resultWords;
  for (const Parameter &result : kernel.signature().results) {
    ArrayRef<int64_t> words = rest.take_front(countWords(result));
    rest = rest.drop_front(words.size());
    if (result.kind == Parameter::Kind::Scalar) {
      buffers.push_back(readScalar(result.type, words));
      continue;
    }
    size_t rank = result.layout.sizes.size();
    buffers.emplace_back(
        result.type, std::shared_ptr<void>(owner, bit_cast<void *>(words[1])),
        Layout{words.slice(kDescriptorHeaderWords, rank).vec(),
               words.take_back(rank).vec(), words[2]});
  }
  return buffers;
}

} // namespace deeptile::jit
