//===- PrepareExport.cpp - The last step before LLVM IR -------------------===//

#include "analysis/readers/TargetReader.h"
#include "passes/Passes.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_PREPAREEXPORTPASS
#include "passes/Passes.h.inc"

/// Smaller constants stay readable.
constexpr size_t kLargeConstantBytes = 1024;
constexpr uint64_t kConstantAlignment = 64;

/// LLVM prints and parses an array of floats number by number, a hundred times
/// as slowly as the same array as a string. Pointers have no type, so nothing
/// else needs to change.
static void spellAsBytes(LLVM::GlobalOp global) {
  auto value = dyn_cast_or_null<ElementsAttr>(global.getValueOrNull());
  auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
  auto dense = dyn_cast_or_null<DenseIntOrFPElementsAttr>(value);
  const ArrayRef<char> data = resource ? resource.getData()
                              : dense  ? dense.getRawData()
                                       : ArrayRef<char>();
  if (data.size() < kLargeConstantBytes ||
      !isa<LLVM::LLVMArrayType>(global.getGlobalType()))
    return;
  const DataLayout layout = DataLayout::closest(global);
  if (layout.getTypeSize(global.getGlobalType()) != data.size())
    return;
  Type byte = IntegerType::get(global.getContext(), 8);
  auto bytes = RankedTensorType::get({static_cast<int64_t>(data.size())}, byte);
  global.setGlobalType(LLVM::LLVMArrayType::get(byte, data.size()));
  global.setAlignment(
      std::max(global.getAlignment().value_or(1), kConstantAlignment));
  // The context keeps the data alive. The new blob asks for no alignment, which
  // mlir-translate could not give it when reading bytecode.
  global.setValueAttr(DenseResourceElementsAttr::get(
      bytes, global.getName(), UnmanagedAsmResourceBlob::allocateWithAlign(data, 1)));
}

namespace {

struct PrepareExportPass : impl::PrepareExportPassBase<PrepareExportPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Target> target = readTarget(
        module, {threads, cpu, triple, l1CacheSize, l2CacheSize, l3CacheSize});
    if (failed(target))
      return signalPassFailure();
    if (llvm::Triple(target->triple).isLittleEndian() ==
        llvm::sys::IsLittleEndianHost)
      llvm::for_each(module.getOps<LLVM::GlobalOp>(), spellAsBytes);

    // For the host, the choice is left to whoever compiles the LLVM IR.
    if (cpu.empty() && triple.empty())
      return;
    module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                    StringAttr::get(&getContext(), target->triple));
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal())
        function.setTargetCpu(target->cpu);
  }
};

} // namespace
} // namespace deeptile
