//===- Emit.cpp - Machine code for any target -----------------------------===//

#include "tools/jit/Emit.h"

#include "analysis/readers/CpuFeatures.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

using namespace llvm;

namespace deeptile::jit {

Expected<std::unique_ptr<TargetMachine>>
createTargetMachine(const Options &options) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    InitializeAllAsmParsers();
  });
  Triple host(sys::getProcessTriple());
  Triple triple =
      options.triple.empty() ? host : Triple(Triple::normalize(options.triple));
  std::string problem;
  const llvm::Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return createStringError("unknown triple '" + options.triple + "'");

  // Indices are lowered to i64, and constants to the host's bytes.
  if (!triple.isArch64Bit() || !triple.isLittleEndian())
    return createStringError(triple.str() +
                             " is not a 64-bit little-endian target");

  std::string cpu = options.cpu;
  std::string features;
  if (isHostCpu(triple, cpu)) {
    cpu = sys::getHostCPUName();
    features = hostFeatureFlags();
  } else if (!cpu.empty() && !std::unique_ptr<MCSubtargetInfo>(
                                  target->createMCSubtargetInfo(triple, "", ""))
                                  ->isCPUStringValid(cpu)) {
    return createStringError("unknown cpu '" + cpu + "' for " + triple.str());
  }
  std::optional<CodeGenOptLevel> level =
      CodeGenOpt::getLevel(static_cast<int>(options.optLevel));
  if (!level)
    return createStringError("the optimization level must be 0 to 3");
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, cpu, features, llvm::TargetOptions(),
                                  Reloc::PIC_, std::nullopt, *level));
}

/// Takes the module, to free it before LLVM starts.
static Expected<std::unique_ptr<llvm::Module>> translate(Module module,
                                                         LLVMContext &context) {
  std::unique_ptr<llvm::Module> code;
  if (Error error = captureErrors(module.op(), [&] {
        code = mlir::translateModuleToLLVMIR(module.op(), context);
        return code != nullptr;
      }))
    return error;
  return code;
}

Error emit(Module module, const Options &options, Format format,
           raw_ostream &os, Edit edit) {
  Expected<std::unique_ptr<TargetMachine>> machine =
      createTargetMachine(options);
  if (!machine)
    return machine.takeError();
  if (Error error = module.lower(options))
    return error;
  LargeConstants constants;
  if (format == Format::Object &&
      (*machine)->getTargetTriple().isOSBinFormatELF())
    constants.takeFrom(module);
  LLVMContext context;
  std::unique_ptr<llvm::Module> code;
  if (Error error = translate(std::move(module), context).moveInto(code))
    return error;
  constants.defineIn(*code);
  code->setTargetTriple((*machine)->getTargetTriple());
  code->setDataLayout((*machine)->createDataLayout());
  code->setPICLevel(PICLevel::BigPIC);
  if (edit)
    if (Error error = edit(*code))
      return error;
  if (Error error = mlir::makeOptimizingTransformer(
          options.optLevel, /*sizeLevel=*/0, machine->get())(code.get()))
    return error;

  if (format == Format::LLVMIR) {
    os << *code;
    return Error::success();
  }
  SmallString<0> bytes;
  raw_svector_ostream buffer(bytes);
  legacy::PassManager passes;
  if ((*machine)->addPassesToEmitFile(passes, buffer, nullptr,
                                      format == Format::Object
                                          ? CodeGenFileType::ObjectFile
                                          : CodeGenFileType::AssemblyFile))
    return createStringError("LLVM can't write such a file for " +
                             code->getTargetTriple().str());
  passes.run(*code);
  return constants.writeWith(bytes, os);
}

Expected<std::string> emit(Module module, const Options &options, Format format,
                           Edit edit) {
  std::string bytes;
  raw_string_ostream os(bytes);
  if (Error error = emit(std::move(module), options, format, os, edit))
    return error;
  return bytes;
}

} // namespace deeptile::jit
