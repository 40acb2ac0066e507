//===- Lower.cpp - Shared by the lowering passes --------------------------===//

#include "passes/lower/Lower.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace deeptile {

FreshSymbols::FreshSymbols(ModuleOp module) : module(module) {
  for (auto symbol : module.getOps<SymbolOpInterface>())
    taken.insert(symbol.getName());
}

std::string FreshSymbols::claim(StringRef stem) {
  std::string name = stem.str();
  while (!taken.insert(name).second)
    name = (stem + "_" + Twine(counter++)).str();
  return name;
}

void FreshSymbols::insert(Operation *symbol) {
  SymbolTable::setSymbolName(symbol, claim(SymbolTable::getSymbolName(symbol)));
  module.push_back(symbol);
}

/// A declaration goes first in the module, where the next search ends at once.
Operation *callLibrary(OpBuilder &builder, Location loc, StringRef name,
                       LLVM::LLVMFunctionType type, ValueRange arguments) {
  auto module = builder.getBlock()->getParent()->getParentOfType<ModuleOp>();
  Operation *declared = module.lookupSymbol(name);
  if (auto function = dyn_cast_or_null<func::FuncOp>(declared))
    return func::CallOp::create(builder, loc, function, arguments);
  if (!declared) {
    auto atStart = OpBuilder::atBlockBegin(module.getBody());
    LLVM::LLVMFuncOp::create(atStart, loc, name, type);
  }
  return LLVM::CallOp::create(builder, loc, type, name, arguments);
}

Value queryOpenMP(OpBuilder &builder, Location loc, StringRef name) {
  auto type = LLVM::LLVMFunctionType::get(builder.getI32Type(), {});
  return arith::IndexCastOp::create(
      builder, loc, builder.getIndexType(),
      callLibrary(builder, loc, name, type, {})->getResult(0));
}

LLVM::GlobalOp defineText(Location loc, const Twine &text,
                          FreshSymbols &symbols) {
  OpBuilder builder(loc.getContext());
  const std::string bytes = text.str() + '\0';
  auto global = LLVM::GlobalOp::create(
      builder, loc, LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
      /*isConstant=*/true, LLVM::Linkage::Private, "deep_tile_message",
      builder.getStringAttr(bytes));
  symbols.insert(global);
  return global;
}

void printAndAbort(ImplicitLocOpBuilder &builder, const Twine &format,
                   Value text, FreshSymbols &symbols) {
  Location loc = builder.getLoc();
  Type integer = builder.getI32Type();
  Value standardError = LLVM::ConstantOp::create(builder, integer, 2);
  Value line = LLVM::AddressOfOp::create(
      builder, defineText(loc, format + "\n", symbols));
  callLibrary(builder, loc, "dprintf",
              LLVM::LLVMFunctionType::get(integer, {integer, text.getType()},
                                          /*isVarArg=*/true),
              {standardError, line, text});
  callLibrary(
      builder, loc, "abort",
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {}),
      {});
  LLVM::UnreachableOp::create(builder);
}

Value createAssembly(ImplicitLocOpBuilder &builder, Type type, StringRef text,
                     StringRef constraints, ValueRange operands) {
  return LLVM::InlineAsmOp::create(
             builder, type, operands, text, constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr())
      .getResult(0);
}

void addPassthrough(LLVM::LLVMFuncOp function, StringRef attribute) {
  Builder builder(function);
  SmallVector<Attribute> all = {builder.getStringAttr(attribute)};
  if (ArrayAttr others = function.getPassthroughAttr())
    llvm::append_range(all, others);
  function.setPassthroughAttr(builder.getArrayAttr(all));
}

void makeInternal(LLVM::LLVMFuncOp function) {
  function.setLinkage(LLVM::Linkage::Internal);
  function.setVisibility_(LLVM::Visibility::Default);
  function.removeComdatAttr();
}

} // namespace deeptile
