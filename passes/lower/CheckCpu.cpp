//===- CheckCpu.cpp - Stop with a message on a CPU that lacks a feature ---===//
//
// Each exported function becomes a wrapper that any CPU of the architecture can
// run. It tests a flag and jumps to the function's body. Only a first call
// finds the flag clear, and asks the CPU. Nothing runs when a library is
// loaded, so a program may link code for several CPUs and choose among them.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/Target.h"
#include "analysis/readers/CpuFeatures.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;
using namespace mlir::LLVM;

namespace deeptile {
namespace {

/// Builds the questions to an x86 CPU. In a virtual machine each cpuid takes
/// microseconds, so none is asked twice.
class X86Probe {
public:
  explicit X86Probe(ImplicitLocOpBuilder &builder) : builder(builder) {}

  Value has(const CpuFeature &feature) {
    constexpr uint32_t leafRange = 0x80000000;
    Value lastLeaf = ask(feature.query & leafRange, 0, 0);
    Value known = ICmpOp::create(builder, ICmpPredicate::uge, lastLeaf,
                                 number(feature.query));
    Value answer = ask(feature.query, feature.subleaf, feature.word);
    Value has =
        AndOp::create(builder, known, hasAll(answer, 1U << feature.bit));
    if (feature.state == 0)
      return has;
    // xgetbv faults unless bit 27 of leaf 1's ecx says that the system uses it.
    if (!savedState)
      savedState = createAssembly(
          builder, builder.getI32Type(),
          "xorl %eax, %eax; xorl %ecx, %ecx; btl $$27, $1; jnc 1f; xgetbv; 1:",
          "=&{ax},r,~{cx},~{dx},~{flags}", ask(1, 0, 2));
    return AndOp::create(builder, has, hasAll(savedState, feature.state));
  }

private:
  Value number(uint32_t value) {
    return ConstantOp::create(builder, builder.getI32Type(), APInt(32, value));
  }

  Value hasAll(Value word, uint32_t bits) {
    Value mask = number(bits);
    return ICmpOp::create(builder, ICmpPredicate::eq,
                          AndOp::create(builder, word, mask), mask);
  }

  Value ask(uint32_t leaf, uint32_t subleaf, unsigned word) {
    Value &answer = answers[{leaf, subleaf}];
    if (!answer)
      answer = createAssembly(
          builder,
          LLVMStructType::getLiteral(
              builder.getContext(), SmallVector<Type>(4, builder.getI32Type())),
          "cpuid", "={ax},={bx},={cx},={dx},0,2",
          {number(leaf), number(subleaf)});
    return ExtractValueOp::create(builder, answer, word);
  }

  ImplicitLocOpBuilder &builder;
  std::map<std::pair<uint32_t, uint32_t>, Value> answers;
  Value savedState;
};

} // namespace

static Value askLinux(ImplicitLocOpBuilder &builder,
                      const CpuFeature &feature) {
  Type i64 = builder.getI64Type();
  Value key = ConstantOp::create(builder, i64, feature.query);
  Value bits = callLibrary(builder, builder.getLoc(), "getauxval",
                           LLVMFunctionType::get(i64, i64), key)
                   ->getResult(0);
  Value shifted = LShrOp::create(builder, bits,
                                 ConstantOp::create(builder, i64, feature.bit));
  return TruncOp::create(builder, builder.getI1Type(), shifted);
}

static void compileForBaseline(LLVMFuncOp function, const Target &target) {
  function.setTargetCpu(llvm::Triple(target.triple).isX86() ? "x86-64"
                                                            : "generic");
  function.setTargetFeaturesAttr(
      TargetFeaturesAttr::get(function.getContext(), ArrayRef<StringRef>()));
  function.removeTuneCpuAttr();
}

/// Defines the function that stops the program, or else sets `flag`. It keeps
/// all registers, so that a wrapper need not save its arguments.
static LLVMFuncOp defineCheck(ArrayRef<CpuFeature> features,
                              const Target &target, GlobalOp flag,
                              FreshSymbols &symbols) {
  ImplicitLocOpBuilder builder(flag.getLoc(), flag.getContext());
  auto check = LLVMFuncOp::create(
      builder, kCheckCpuName,
      LLVMFunctionType::get(builder.getType<LLVMVoidType>(), {}),
      Linkage::Internal);
  check.setCConv(CConv::PreserveAll);
  check.setPassthroughAttr(
      builder.getStrArrayAttr({"cold", "noinline", "nounwind"}));
  compileForBaseline(check, target);
  symbols.insert(check);
  builder.setInsertionPointToStart(check.addEntryBlock(builder));

  // `missing` is the place in `names` of the first feature that the CPU lacks.
  std::string names(1, '\0');
  Type i64 = builder.getI64Type();
  Value none = ConstantOp::create(builder, i64, 0), missing = none;
  X86Probe probe(builder);
  for (const CpuFeature &feature : llvm::reverse(features)) {
    Value has = llvm::Triple(target.triple).isX86()
                    ? probe.has(feature)
                    : askLinux(builder, feature);
    Value place =
        ConstantOp::create(builder, i64, static_cast<int64_t>(names.size()));
    missing = SelectOp::create(builder, has, missing, place);
    names += feature.name.str() + '\0';
  }
  Block *pass = check.addBlock(), *fail = check.addBlock();
  CondBrOp::create(builder,
                   ICmpOp::create(builder, ICmpPredicate::eq, missing, none),
                   pass, fail);

  builder.setInsertionPointToStart(pass);
  Value one = ConstantOp::create(builder, flag.getType(), 1);
  auto store = StoreOp::create(builder, one, AddressOfOp::create(builder, flag),
                               /*alignment=*/1);
  store.setOrdering(AtomicOrdering::monotonic);
  ReturnOp::create(builder, ValueRange());

  builder.setInsertionPointToStart(fail);
  Value list = AddressOfOp::create(
      builder, defineText(builder.getLoc(), names, symbols));
  Value name = GEPOp::create(builder, list.getType(), builder.getI8Type(), list,
                             missing);
  printAndAbort(builder,
                "this code was compiled for " + target.cpu +
                    ", and this CPU lacks %s",
                name, symbols);
  return check;
}

static bool passesVectors(LLVMFuncOp function) {
  return function.getFunctionType()
      .walk([](VectorType) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Gives the name of `body` to a new wrapper, and makes `body` internal.
static void wrap(LLVMFuncOp body, LLVMFuncOp check, GlobalOp flag,
                 const Target &target, FreshSymbols &symbols) {
  ImplicitLocOpBuilder builder(UnknownLoc::get(body.getContext()), body);
  LLVMFuncOp wrapper = builder.cloneWithoutRegions(body);
  wrapper->setLoc(builder.getLoc());
  wrapper.removeMemoryEffectsAttr();
  // The features decide in which registers a vector is passed.
  if (!passesVectors(body))
    compileForBaseline(wrapper, target);
  body.setSymName(symbols.claim((body.getName() + ".body").str()));
  makeInternal(body);

  builder.setInsertionPointToStart(wrapper.addEntryBlock(builder));
  Block *first = wrapper.addBlock(), *checked = wrapper.addBlock();
  auto load = LoadOp::create(builder, flag.getType(),
                             AddressOfOp::create(builder, flag),
                             /*alignment=*/1);
  load.setOrdering(AtomicOrdering::monotonic);
  Value zero = ConstantOp::create(builder, flag.getType(), 0);
  CondBrOp::create(builder,
                   ICmpOp::create(builder, ICmpPredicate::eq, load, zero),
                   first, checked);
  builder.setInsertionPointToStart(first);
  CallOp::create(builder, check, ValueRange()).setCConv(check.getCConv());
  BrOp::create(builder, checked);
  builder.setInsertionPointToStart(checked);
  auto call = CallOp::create(builder, body, wrapper.getArguments());
  call.setCConv(body.getCConv());
  call.setArgAttrsAttr(body.getArgAttrsAttr());
  call.setNoInline(true);
  ReturnOp::create(builder, call.getResults());
}

void checkCpuOnEntry(ModuleOp module, const Target &target) {
  const std::vector<CpuFeature> features =
      optionalFeatures(llvm::Triple(target.triple), target.features);
  auto exported = llvm::filter_to_vector(
      module.getOps<LLVMFuncOp>(), [](LLVMFuncOp function) {
        return !function.isExternal() && !function.isVarArg() &&
               !isLocal(function.getLinkage());
      });
  if (features.empty() || exported.empty())
    return;
  FreshSymbols symbols(module);
  OpBuilder builder(module.getContext());
  auto flag =
      GlobalOp::create(builder, builder.getUnknownLoc(), builder.getI8Type(),
                       /*isConstant=*/false, Linkage::Internal,
                       "deep_tile_cpu_checked", builder.getI8IntegerAttr(0));
  symbols.insert(flag);
  LLVMFuncOp check = defineCheck(features, target, flag, symbols);

  llvm::StringMap<LLVMFuncOp> bodies;
  for (LLVMFuncOp function : exported)
    if (function.getLinkage() == Linkage::External)
      bodies[function.getName()] = function;
  SmallVector<std::pair<CallOp, LLVMFuncOp>> calls;
  module.walk([&](CallOp call) {
    if (LLVMFuncOp body = bodies.lookup(call.getCallee().value_or("")))
      calls.emplace_back(call, body);
  });
  for (LLVMFuncOp function : exported)
    wrap(function, check, flag, target, symbols);
  for (auto [call, body] : calls)
    call.setCallee(body.getName());
}

} // namespace deeptile
