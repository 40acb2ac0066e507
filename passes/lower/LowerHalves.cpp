//===- LowerHalves.cpp - bf16 and f16 values become i16 -------------------===//
//
// LLVM's back ends handle these types badly. They abort on some vectors of
// bf16, flush its denormals where they only select or move it, and call helpers
// that libc and libm lack. So every such value is kept as its bits, and every
// computation on it is done in a wider float. bf16 remains only at intrinsics,
// and f16 there, in signatures and in the CPU's own conversions.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/TargetReader.h"
#include "passes/Passes.h"
#include "passes/lower/Halves.h"
#include "passes/lower/Lower.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace deeptile {

#define GEN_PASS_DEF_LOWERHALVESPASS
#include "passes/Passes.h.inc"

static bool isHalf(Type type) { return type.isBF16() || type.isF16(); }

/// The types of the members of an array or a struct.
static SmallVector<Type> membersOf(Type type) {
  if (auto array = dyn_cast<LLVMArrayType>(type))
    return SmallVector<Type>(array.getNumElements(), array.getElementType());
  return llvm::to_vector(cast<LLVMStructType>(type).getBody());
}

/// `type` with `element` in place of each half.
static Type replaceHalves(Type type, Type element) {
  if (isHalf(getElementTypeOrSelf(type)))
    return withElementType(type, element);
  if (auto array = dyn_cast<LLVMArrayType>(type))
    return LLVMArrayType::get(replaceHalves(array.getElementType(), element),
                              array.getNumElements());
  auto record = dyn_cast<LLVMStructType>(type);
  if (!record)
    return type;
  auto members = llvm::map_to_vector(record.getBody(), [&](Type member) {
    return replaceHalves(member, element);
  });
  return ArrayRef(members) == record.getBody()
             ? type
             : LLVMStructType::getLiteral(type.getContext(), members,
                                          record.isPacked());
}

/// The type that stands for `type` in a signature. Both kinds of half are
/// passed in the same registers, but x86 keeps a bf16 argument as an f32
/// meanwhile.
static Type passedAs(Type type) {
  return replaceHalves(type, Float16Type::get(type.getContext()));
}

static LLVMFunctionType passedAs(LLVMFunctionType type) {
  return LLVMFunctionType::get(
      passedAs(type.getReturnType()),
      llvm::map_to_vector(type.getParams(),
                          [](Type parameter) { return passedAs(parameter); }),
      type.isVarArg());
}

static bool isIntrinsic(StringRef name) { return name.starts_with("llvm."); }

/// Whether `op` does the same to any values of one size.
static bool onlyMoves(Operation *op) {
  return isa<BitcastOp, BrOp, CondBrOp, ExtractElementOp, ExtractValueOp,
             FreezeOp, InsertElementOp, InsertValueOp, LoadOp, MaskedLoadOp,
             MaskedStoreOp, MatrixColumnMajorLoadOp, MatrixColumnMajorStoreOp,
             MatrixTransposeOp, PoisonOp, SelectOp, ShuffleVectorOp, StoreOp,
             SwitchOp, UndefOp, ZeroOp, masked_compressstore, masked_expandload,
             masked_gather, masked_scatter, vector_deinterleave2,
             vector_extract, vector_insert, vector_interleave2>(op);
}

namespace {

/// Rewrites one function. Each op is visited once, in any order: `originals`
/// keeps the types that the values had.
class Retyper {
public:
  Retyper(Operation *function, bool hasF16)
      : builder(function->getLoc(), function->getContext()),
        i16(builder.getI16Type()), hasF16(hasF16) {}

  LogicalResult run(LLVMFuncOp function) {
    if (!isIntrinsic(function.getName()))
      function.setFunctionType(passedAs(function.getFunctionType()));
    SmallVector<Operation *> ops;
    SmallVector<BlockArgument> parameters;
    function->walk([&](Block *block) {
      for (BlockArgument argument : block->getArguments())
        if (note(argument) && block->isEntryBlock())
          parameters.push_back(argument);
      for (Operation &op : *block) {
        ops.push_back(&op);
        for (Value result : op.getResults())
          note(result);
      }
    });
    for (Operation *op : ops)
      if (failed(visit(op)))
        return failure();
    for (BlockArgument parameter : parameters)
      receive(parameter, parameter.getOwner()->getParentOp() == function);
    return success();
  }

private:
  using Mapper = function_ref<Value(Value, Type)>;

  bool note(Value value) {
    Type type = replaceHalves(value.getType(), i16);
    if (type == value.getType())
      return false;
    originals[value] = value.getType();
    value.setType(type);
    return true;
  }

  HalfConverter converter(Type type) {
    return {builder, getElementTypeOrSelf(type), hasF16};
  }

  /// Builds a `result` from `value`, calling `map` on each scalar or vector
  /// that is of halves in `original`.
  Value mapHalves(Value value, Type original, Type result, Mapper map) {
    if (isHalf(getElementTypeOrSelf(original)))
      return map(value, original);
    if (value.getType() == result)
      return value;
    Value whole = PoisonOp::create(builder, result);
    for (auto [index, from, to] :
         llvm::enumerate(membersOf(original), membersOf(result))) {
      auto position = static_cast<int64_t>(index);
      Value member = mapHalves(ExtractValueOp::create(builder, value, position),
                               from, to, map);
      whole = InsertValueOp::create(builder, whole, member, position);
    }
    return whole;
  }

  /// Sends the users of `value`, which gets the type `type`, through `map`.
  void mapUses(Value value, Type type, Mapper map) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(value.getUses()));
    Type original = originals.lookup(value), bits = value.getType();
    value.setType(type);
    builder.setInsertionPointAfterValue(value);
    Value mapped = mapHalves(value, original, bits, map);
    originals[mapped] = original;
    for (OpOperand *use : uses)
      use->set(mapped);
  }

  /// LLVM would otherwise see through the casts at both ends of a function, and
  /// give the selects between them their old type again.
  Value hide(Value bits) {
    if (isa<VectorType>(bits.getType()))
      return bits;
    return createAssembly(builder, bits.getType(), "", "=r,0", bits);
  }

  /// Lets `value` have a float type, and gives its users the bits.
  void receive(Value value, bool isPassed) {
    Type original = originals.lookup(value);
    mapUses(value, isPassed ? passedAs(original) : original,
            [&](Value part, Type type) {
              return hide(
                  BitcastOp::create(builder, withElementType(type, i16), part));
            });
  }

  void keepFloats(Operation *op) {
    auto call = dyn_cast<CallOp>(op);
    bool isPassed =
        call ? !isIntrinsic(call.getCallee().value_or("")) : isa<ReturnOp>(op);
    if (auto type = call ? call.getVarCalleeType() : std::nullopt)
      call.setVarCalleeType(passedAs(*type));
    auto outer = [&](Type type) { return isPassed ? passedAs(type) : type; };
    for (OpOperand &operand : op->getOpOperands())
      if (Type original = originals.lookup(operand.get()))
        operand.set(mapHalves(operand.get(), original, outer(original),
                              [&](Value part, Type type) {
                                return BitcastOp::create(builder, outer(type),
                                                         hide(part));
                              }));
    for (Value result : op->getResults())
      if (originals.contains(result))
        receive(result, isPassed);
  }

  void computeIn(Type wide, Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (Type original = originals.lookup(operand.get())) {
        Value number = converter(original).widen(operand.get(), wide);
        // This makes f16's denormals those of f32.
        if (isa<IsFPClass>(op) && getElementTypeOrSelf(original).isF16())
          number = FMulOp::create(builder, number,
                                  createNumberLike(builder, number, 0x1p-112));
        operand.set(number);
      }
    for (Value result : op->getResults())
      if (Type original = originals.lookup(result))
        mapUses(result, replaceHalves(original, wide),
                [&](Value part, Type type) {
                  return converter(type).narrow(part);
                });
  }

  void replace(Operation *op, Value value) {
    Value result = op->getResult(0);
    if (Type original = originals.lookup(result)) {
      originals.erase(result);
      originals[value] = original;
    }
    result.replaceAllUsesWith(value);
    op->erase();
  }

  static Attribute bitsOf(Attribute value, Type i16) {
    if (auto number = dyn_cast<FloatAttr>(value))
      return IntegerAttr::get(i16, number.getValue().bitcastToAPInt());
    auto dense = dyn_cast<DenseElementsAttr>(value);
    return dense ? dense.bitcast(i16) : Attribute();
  }

  LogicalResult visit(Operation *op) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (auto allocation = dyn_cast<AllocaOp>(op))
      allocation.setElemType(replaceHalves(allocation.getElemType(), i16));
    // LLVM takes the mode as a promise about the CPU's, and does not set it.
    if (auto rounding = dyn_cast<ConstrainedFPTruncIntr>(op);
        rounding &&
        rounding.getRoundingmode() != RoundingMode::NearestTiesToEven)
      return emitError(op->getLoc(), "DeepTile rounds floats only to the "
                                     "nearest, with ties to even");

    auto hasHalves = [&](Value value) { return originals.contains(value); };
    if (onlyMoves(op) || (llvm::none_of(op->getOperands(), hasHalves) &&
                          llvm::none_of(op->getResults(), hasHalves)))
      return success();
    Type result =
        op->getNumResults() == 1 ? originals.lookup(op->getResult(0)) : Type();
    if (auto constant = dyn_cast<ConstantOp>(op)) {
      if (Attribute bits = bitsOf(constant.getValue(), i16))
        constant.setValueAttr(bits);
      else
        keepFloats(op);
    } else if (isa<FPExtOp>(op)) {
      Value bits = op->getOperand(0);
      replace(op, converter(originals.lookup(bits))
                      .widen(bits, getElementTypeOrSelf(op->getResult(0))));
    } else if (isa<FPTruncOp, ConstrainedFPTruncIntr>(op)) {
      replace(op, converter(result).narrow(op->getOperand(0)));
    } else if (isa<SIToFPOp, UIToFPOp>(op)) {
      replace(op, converter(result).fromInteger(op->getOperand(0),
                                                isa<SIToFPOp>(op)));
    } else if (isa<FMAOp>(op)) {
      // f32 would round the sum a second time.
      computeIn(builder.getF64Type(), op);
    } else if (isa<LLVMDialect>(op->getDialect()) && isMemoryEffectFree(op) &&
               !isa<ReturnOp, CallOp, CallIntrinsicOp, InlineAsmOp>(op)) {
      computeIn(builder.getF32Type(), op);
    } else {
      keepFloats(op);
    }
    return success();
  }

  ImplicitLocOpBuilder builder;
  Type i16;
  bool hasF16;
  DenseMap<Value, Type> originals;
};

struct LowerHalvesPass : impl::LowerHalvesPassBase<LowerHalvesPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target =
        readTarget(getOperation(), {threads, cpu, triple, l1CacheSize,
                                    l2CacheSize, l3CacheSize});
    if (failed(target))
      return signalPassFailure();
    bool hasF16 = target->has("f16c") || target->has("neon");
    for (auto function : getOperation().getOps<LLVMFuncOp>())
      if (failed(Retyper(function, hasF16).run(function)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace deeptile
