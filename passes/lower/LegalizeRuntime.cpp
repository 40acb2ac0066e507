//===- LegalizeRuntime.cpp - What generated code needs to link and run ----===//
//
// Generated code may call libc, libm and OpenMP, and nothing else. Stock
// lowering also calls compiler-rt for bf16, and loses the messages of
// assertions.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"
#include "passes/lower/Lower.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_LEGALIZERUNTIMEPASS
#include "passes/Passes.h.inc"

static ModuleOp enclosingModule(OpBuilder &builder) {
  return builder.getBlock()->getParent()->getParentOfType<ModuleOp>();
}

/// Calls a C function, which it declares unless the program already has.
static Operation *callLibrary(OpBuilder &builder, Location loc, StringRef name,
                              LLVM::LLVMFunctionType type,
                              ValueRange arguments) {
  ModuleOp module = enclosingModule(builder);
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

/// Upstream prints to a buffered standard output, and aborts before the flush.
static void lowerAssertion(cf::AssertOp op, SymbolTable &symbols,
                           DenseMap<Attribute, LLVM::GlobalOp> &formats) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  LLVM::GlobalOp &format = formats[op.getMsgAttr()];
  if (!format) {
    SmallVector<StringRef> pieces;
    op.getMsg().split(pieces, '%');
    const std::string text = llvm::join(pieces, "%%") + '\n' + '\0';
    OpBuilder detached(op.getContext());
    format = LLVM::GlobalOp::create(
        detached, loc,
        LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, "deep_tile_message",
        builder.getStringAttr(text));
    symbols.insert(format);
  }

  auto branch = scf::IfOp::create(builder, loc, op.getArg(),
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToStart(branch.elseBlock());
  Type integer = builder.getI32Type();
  Value standardError = LLVM::ConstantOp::create(builder, loc, integer, 2);
  Value text = LLVM::AddressOfOp::create(builder, loc, format);
  callLibrary(builder, loc, "dprintf",
              LLVM::LLVMFunctionType::get(integer, {integer, text.getType()},
                                          /*isVarArg=*/true),
              {standardError, text});
  callLibrary(
      builder, loc, "abort",
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {}),
      {});
  op.erase();
}

namespace {

struct LegalizeRuntimePass
    : impl::LegalizeRuntimePassBase<LegalizeRuntimePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DenseMap<Attribute, LLVM::GlobalOp> formats;
    getOperation().walk(
        [&](cf::AssertOp op) { lowerAssertion(op, symbols, formats); });
    if (failed(expandArithmetic(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
