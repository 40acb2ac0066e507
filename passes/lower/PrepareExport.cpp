//===- PrepareExport.cpp - The last step before LLVM IR -------------------===//

#include "analysis/readers/CpuFeatures.h"
#include "analysis/readers/TargetReader.h"
#include "passes/Passes.h"
#include "passes/lower/LibraryNames.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_PREPAREEXPORTPASS
#include "passes/Passes.h.inc"

/// Smaller constants stay readable, unless they are resources: translation
/// refuses some types of those.
constexpr size_t kLargeConstantBytes = 1024;
constexpr uint64_t kConstantAlignment = 64;

/// The `size` bytes that `value` stands for, if they are stored as such. The
/// blob asks for no alignment, which mlir-translate could not give it when
/// reading bytecode.
static std::optional<AsmResourceBlob> readBytes(Attribute value, size_t size) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  ArrayRef<char> data = resource ? resource.getData()
                        : dense  ? dense.getRawData()
                                 : ArrayRef<char>();
  // The context keeps the data alive.
  if (data.size() == size)
    return UnmanagedAsmResourceBlob::allocateWithAlign(data, 1);
  // Zeros have a short spelling already.
  if (!dense || !dense.isSplat() || dense.getElementType().isInteger(1) ||
      data.size() * dense.size() != size ||
      llvm::all_of(data, [](char byte) { return byte == 0; }))
    return std::nullopt;
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(size, 1);
  for (size_t at = 0; at < size; at += data.size())
    llvm::copy(data, blob.getMutableData().begin() + at);
  return blob;
}

/// LLVM prints and parses an array of floats number by number, a hundred times
/// as slowly as the same array as a string. Pointers have no type, so nothing
/// else needs to change.
bool spellAsBytes(LLVM::GlobalOp global) {
  if (!global.getValueOrNull() ||
      !isa<LLVM::LLVMArrayType>(global.getGlobalType()))
    return false;
  size_t size = DataLayout::closest(global).getTypeSize(global.getGlobalType());
  std::optional<AsmResourceBlob> blob = readBytes(global.getValueAttr(), size);
  if (!blob || (size < kLargeConstantBytes &&
                isa<DenseElementsAttr>(global.getValueAttr())))
    return false;
  Type byte = IntegerType::get(global.getContext(), 8);
  global.setGlobalType(LLVM::LLVMArrayType::get(byte, size));
  global.setAlignment(
      std::max(global.getAlignment().value_or(1), kConstantAlignment));
  global.setValueAttr(DenseResourceElementsAttr::get(
      RankedTensorType::get({static_cast<int64_t>(size)}, byte),
      global.getName(), std::move(*blob)));
  return true;
}

/// On most CPUs LLVM splits vpdpwssd into two instructions to shorten its
/// latency, which a kernel hides anyway, and then spills. Tuning for a CPU
/// where it does not changes no feature, and so is safe for any host.
static void keepDotProductsWhole(LLVM::CallIntrinsicOp call) {
  if (call.getIntrin().contains("vpdpwssd"))
    call->getParentOfType<LLVM::LLVMFuncOp>().setTuneCpu("znver4");
}

/// Whether `function` is short, and calls nothing outside its module.
static bool isTiny(LLVM::LLVMFuncOp function, const SymbolTable &symbols) {
  constexpr int64_t mostOps = 4096;
  int64_t ops = 0;
  WalkResult walk = function.walk([&](Operation *op) {
    auto call = dyn_cast<LLVM::CallOp>(op);
    auto callee =
        call ? symbols.lookup<LLVM::LLVMFuncOp>(call.getCallee().value_or(""))
             : nullptr;
    bool leaves = isa<omp::ParallelOp>(op) || (callee && callee.isExternal());
    return ++ops > mostOps || leaves ? WalkResult::interrupt()
                                     : WalkResult::advance();
  });
  return !walk.wasInterrupted();
}

/// A C interface only passes its arguments on, which shows in a tiny product.
/// So it gets a copy of a tiny function, and calls any other directly, not
/// through the dynamic linker's table.
static void shortenCInterfaces(ModuleOp module) {
  SymbolTable symbols(module);
  for (auto wrapper : module.getOps<LLVM::LLVMFuncOp>()) {
    StringRef name = wrapper.getName();
    auto callee = name.consume_front(kCInterfacePrefix)
                      ? symbols.lookup<LLVM::LLVMFuncOp>(name)
                      : nullptr;
    if (!callee || callee.isExternal() || wrapper.isExternal())
      continue;
    callee.setDsoLocal(true);
    if (isTiny(callee, symbols) && !callee.getNoInline())
      wrapper.walk([](LLVM::CallOp call) { call.setAlwaysInline(true); });
  }
}

/// Conversion exports private functions too.
static void hidePrivateFunctions(ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (function.isPrivate() && !function.isExternal() &&
        function.getLinkage() == LLVM::Linkage::External)
      makeInternal(function);
}

/// Records the target, so that LLVM needs no flags. Without a list of features,
/// even an empty one, a function would also take those of the compiler's
/// -march, which the named CPU may lack.
static void recordTarget(ModuleOp module, const Target &target, bool isHost) {
  module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                  StringAttr::get(module.getContext(), target.triple));
  auto features = LLVM::TargetFeaturesAttr::get(
      module.getContext(), isHost ? hostFeatureFlags() : "");
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal()) {
      function.setTargetCpu(target.cpu);
      if (!target.cpu.empty())
        function.setTargetFeaturesAttr(features);
    }
}

/// Conversion leaves alone what it does not know, and translation would then
/// report it far from its cause.
static LogicalResult checkLowered(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) {
    if (isa<ModuleOp, UnrealizedConversionCastOp>(op) ||
        llvm::is_contained({"llvm", "omp"},
                           op->getName().getDialectNamespace()))
      return WalkResult::advance();
    return WalkResult(op->emitOpError("cannot be lowered by DeepTile"));
  });
  return failure(walk.wasInterrupted());
}

namespace {

struct PrepareExportPass : impl::PrepareExportPassBase<PrepareExportPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Target> target = readTarget(
        module, {threads, cpu, triple, l1CacheSize, l2CacheSize, l3CacheSize});
    if (failed(target) || failed(checkLowered(module)))
      return signalPassFailure();
    hidePrivateFunctions(module);
    if (failed(restoreLibraryNames(module, *target)))
      return signalPassFailure();
    if (llvm::Triple(target->triple).isLittleEndian() ==
        llvm::sys::IsLittleEndianHost)
      llvm::for_each(module.getOps<LLVM::GlobalOp>(), spellAsBytes);

    module.walk(keepDotProductsWhole);
    shortenCInterfaces(module);
    recordTarget(module, *target, isHostCpu(llvm::Triple(target->triple), cpu));
    checkCpuOnEntry(module, *target);
  }
};

} // namespace
} // namespace deeptile
