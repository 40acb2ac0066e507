//===- Lower.h - Shared by the lowering passes ------------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_LOWER_LOWER_H
#define DEEPTILE_PASSES_LOWER_LOWER_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringSet.h"

namespace deeptile {

struct Target;

/// On an omp.parallel that DeepTile made: the most threads that its team can
/// have.
inline constexpr llvm::StringLiteral kMaxTeamAttr = "deep_tile.max_team";

/// On a math.exp that gives a softmax its weights: the operand is not positive.
inline constexpr llvm::StringLiteral kWeightAttr = "deep_tile.weight";

inline constexpr llvm::StringLiteral kCInterfacePrefix = "_mlir_ciface_";

/// The internal function that stops the program on a CPU which lacks a feature.
inline constexpr llvm::StringLiteral kCheckCpuName = "deep_tile.check_cpu";

/// Adds symbols to a module under names that it does not have yet.
class FreshSymbols {
public:
  explicit FreshSymbols(mlir::ModuleOp module);
  /// Reserves and returns `stem`, with a number if that is taken.
  std::string claim(llvm::StringRef stem);
  /// Appends `symbol`, which is in no block, and renames it if it must.
  void insert(mlir::Operation *symbol);

private:
  mlir::ModuleOp module;
  llvm::StringSet<> taken;
  size_t counter = 0;
};

/// Calls a C function, which it declares unless the program already has.
mlir::Operation *callLibrary(mlir::OpBuilder &builder, mlir::Location loc,
                             llvm::StringRef name,
                             mlir::LLVM::LLVMFunctionType type,
                             mlir::ValueRange arguments);

/// Calls one of OpenMP's `int f(void)` functions, and returns an index.
mlir::Value queryOpenMP(mlir::OpBuilder &builder, mlir::Location loc,
                        llvm::StringRef name);

/// Defines a C string.
mlir::LLVM::GlobalOp defineText(mlir::Location loc, const llvm::Twine &text,
                                FreshSymbols &symbols);

/// Ends the block: prints a line to standard error, and aborts. The C string
/// `text` takes the place of the %s in `format`.
void printAndAbort(mlir::ImplicitLocOpBuilder &builder,
                   const llvm::Twine &format, mlir::Value text,
                   FreshSymbols &symbols);

/// Inline assembly whose result depends on its operands alone.
mlir::Value createAssembly(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                           llvm::StringRef text, llvm::StringRef constraints,
                           mlir::ValueRange operands);

/// Gives `function` an attribute of LLVM's that the dialect has no name for.
void addPassthrough(mlir::LLVM::LLVMFuncOp function, llvm::StringRef attribute);

void makeInternal(mlir::LLVM::LLVMFuncOp function);

inline bool isLocal(mlir::LLVM::Linkage linkage) {
  return linkage == mlir::LLVM::Linkage::Internal ||
         linkage == mlir::LLVM::Linkage::Private;
}

/// Turns the value of `global` into a resource of bytes, if it is a large array
/// or a resource. Returns whether it did.
bool spellAsBytes(mlir::LLVM::GlobalOp global);

/// Makes each exported function of a lowered module stop with a message on a
/// CPU that lacks a feature of `target`.
void checkCpuOnEntry(mlir::ModuleOp module, const Target &target);

/// A scalar or vector type of the same shape as `type`.
inline mlir::Type withElementType(mlir::Type type, mlir::Type element) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.clone(element) : element;
}

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_LOWER_H
