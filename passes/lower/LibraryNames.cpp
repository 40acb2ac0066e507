//===- LibraryNames.cpp - Symbols named after a library's -----------------===//

#include "passes/lower/LibraryNames.h"

#include "analysis/model/Target.h"
#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_PROTECTNAMESPASS
#include "passes/Passes.h.inc"

constexpr StringLiteral kProtected = "deep_tile.protected.";

/// Whether any generated code may need `name`, itself or through libc.
static bool isAlwaysNeeded(StringRef name) {
  return llvm::is_contained({"abort", "aligned_alloc", "bcmp", "calloc",
                             "dprintf", "free", "getauxval", "malloc", "memcmp",
                             "memcpy", "memmove", "memset", "posix_memalign",
                             "realloc", "strlen", "wcslen"},
                            name) ||
         llvm::any_of(
             ArrayRef<StringRef>{"omp_", "GOMP_", "__kmpc_", "llvm.",
                                 "__mlir_math_"},
             [&](StringRef prefix) { return name.starts_with(prefix); });
}

bool isLibraryName(StringRef name) {
  // Every triple has the same names.
  static const llvm::TargetLibraryInfoImpl library{llvm::Triple()};
  llvm::LibFunc known{};
  return isAlwaysNeeded(name) || library.getLibFunc(name, known) ||
         llvm::is_contained({"erfc", "erfcf", "fma", "fmaf", "memrefCopy"},
                            name);
}

static LogicalResult rename(Operation *symbol, const Twine &name) {
  auto attribute = StringAttr::get(symbol->getContext(), name);
  if (failed(SymbolTable::replaceAllSymbolUses(symbol, attribute,
                                               symbol->getParentOp())))
    return symbol->emitError("can't rename this symbol, which has the name of "
                             "a library function");
  SymbolTable::setSymbolName(symbol, attribute);
  return success();
}

static bool isDefinition(SymbolOpInterface symbol) {
  if (auto global = dyn_cast<memref::GlobalOp>(*symbol))
    return !global.isExternal();
  if (auto global = dyn_cast<LLVM::GlobalOp>(*symbol))
    return global.getValueOrNull() || global.getInitializerBlock();
  if (auto function = dyn_cast<FunctionOpInterface>(*symbol))
    return !function.isExternal();
  return !symbol.isDeclaration() && !isa<ModuleOp>(*symbol);
}

LogicalResult prefixLibraryNames(ModuleOp module, StringRef prefix) {
  for (auto symbol : module.getOps<SymbolOpInterface>())
    if (isDefinition(symbol) && isLibraryName(symbol.getName()) &&
        failed(rename(symbol, prefix + symbol.getName())))
      return failure();
  return success();
}

/// The libm functions, without their suffix, that LLVM may call for the
/// intrinsic or function `name`.
static SmallVector<StringRef> listCallees(StringRef name,
                                          const Target &target) {
  bool rounds = target.has("sse4.1") || target.has("neon");
  bool fuses = target.has("fma") || target.has("neon");
  if (llvm::is_contained({"copysign", "fabs", "sqrt"}, name) ||
      (fuses && name == "fma") ||
      (rounds && llvm::is_contained({"ceil", "floor", "nearbyint", "rint",
                                     "round", "roundeven", "trunc"},
                                    name)))
    return {};
  return llvm::StringSwitch<SmallVector<StringRef>>(name)
      .Cases({"sin", "cos", "sincos"}, {"sin", "cos", "sincos"})
      .Case("pow", {"pow", "cbrt", "exp", "exp2", "exp10", "ldexp"})
      .Case("exp2", {"exp2", "ldexp"})
      .Case("frem", {"fmod"})
      .Case("maxnum", {"fmax"})
      .Case("minnum", {"fmin"})
      .Default({name});
}

/// The libm functions that the float ops of `module` may turn into.
static llvm::StringSet<> listMathCalls(ModuleOp module, const Target &target) {
  llvm::StringSet<> names;
  module.walk([&](Operation *op) {
    StringRef name = op->getName().stripDialect();
    if (op->getNumOperands() == 0 ||
        !(name.consume_front("intr.") || isa<LLVM::FRemOp>(op)))
      return;
    Type type = getElementTypeOrSelf(op->getOperand(0));
    if (!isa<FloatType>(type))
      return;
    for (StringRef callee : listCallees(name, target)) {
      // LLVM narrows a call whose operand was widened.
      names.insert((callee + "f").str());
      if (!type.isF32())
        names.insert((callee + (type.isF64() ? "" : "l")).str());
    }
  });
  return names;
}

LogicalResult restoreLibraryNames(ModuleOp module, const Target &target) {
  std::optional<llvm::StringSet<>> mathCalls;
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    StringRef name = symbol.getName();
    if (!name.consume_front(kProtected))
      continue;
    Operation *interface =
        module.lookupSymbol((kCInterfacePrefix + symbol.getName()).str());
    if (interface && failed(rename(interface, kCInterfacePrefix + name)))
      return failure();
    auto function = dyn_cast<LLVM::LLVMFuncOp>(*symbol);
    auto global = dyn_cast<LLVM::GlobalOp>(*symbol);
    if ((!function && !global) ||
        isLocal(function ? function.getLinkage() : global.getLinkage()))
      continue;
    if (!mathCalls)
      mathCalls = listMathCalls(module, target);
    if (!isAlwaysNeeded(name) && !mathCalls->contains(name) &&
        !module.lookupSymbol(name)) {
      if (failed(rename(symbol, name)))
        return failure();
      // LLVM must not compute what the library's function would return.
      if (function)
        addPassthrough(function, "nobuiltin");
    } else if (interface) {
      makeInternal(function);
    } else {
      return emitError(symbol.getLoc())
             << "can't export '" << name
             << "', because the code may need the library function of that "
                "name; rename it or make it private"
             << (function ? ", or add llvm.emit_c_interface" : "");
    }
  }
  return success();
}

namespace {

struct ProtectNamesPass : impl::ProtectNamesPassBase<ProtectNamesPass> {
  void runOnOperation() override {
    if (failed(prefixLibraryNames(getOperation(), kProtected)))
      signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
