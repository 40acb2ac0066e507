//===- Signature.cpp - What a function takes and returns ------------------===//

#include "tools/jit/Signature.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;
using llvm::formatv;

namespace deeptile::jit {

static Expected<Parameter> describe(Type type,
                                    MemRefLayoutAttrInterface layout) {
  std::string element;
  llvm::raw_string_ostream(element) << getElementTypeOrSelf(type);
  std::optional<ElementType> elementType = ElementType::parse(element);
  auto shaped = dyn_cast<ShapedType>(type);
  auto memref = dyn_cast<MemRefType>(type);
  if (!elementType || (shaped && !isa<RankedTensorType>(type) &&
                       !(memref && memref.isStrided())))
    return createStringError(formatv("the type {0} is not supported", type));

  Parameter parameter{Parameter::Kind::Scalar, *elementType, {}};
  if (!shaped)
    return parameter;
  parameter.kind = memref ? Parameter::Kind::MemRef : Parameter::Kind::Tensor;
  if (!memref) {
    auto ignore = [] { return InFlightDiagnostic(); };
    if (!layout || succeeded(layout.verifyLayout(shaped.getShape(), ignore)))
      memref =
          MemRefType::get(shaped.getShape(), shaped.getElementType(), layout);
    if (!memref || !memref.isStrided())
      return createStringError(
          formatv("{0} is not a strided layout of {1}", layout, type));
  }
  auto [strides, offset] = memref.getStridesAndOffset();
  static_assert(kDynamic == ShapedType::kDynamic);
  parameter.layout = {shaped.getShape().vec(),
                      Shape(strides.begin(), strides.end()), offset};
  parameter.contiguous = memref.getLayout().isIdentity();
  return parameter;
}

/// `owner` is the function whose arguments have `types`, if they are arguments.
static Error describeAll(TypeRange types, std::vector<Parameter> &parameters,
                         const Twine &role, func::FuncOp owner = {}) {
  for (Type type : types) {
    MemRefLayoutAttrInterface layout;
    if (owner)
      layout = owner.getArgAttrOfType<MemRefLayoutAttrInterface>(
          parameters.size(),
          bufferization::BufferizationDialect::kBufferLayoutAttrName);
    Expected<Parameter> parameter = describe(type, layout);
    if (!parameter)
      return createStringError(role + " " + Twine(parameters.size()) + ": " +
                               toString(parameter.takeError()));
    parameters.push_back(std::move(*parameter));
  }
  return Error::success();
}

/// False only if every use of `memref`, and of each view of it, just reads.
static bool mayBeWritten(Value memref) {
  SmallVector<Value> views{memref};
  while (!views.empty()) {
    Value view = views.pop_back_val();
    for (Operation *user : view.getUsers()) {
      if (auto tensor = dyn_cast<bufferization::ToTensorOp>(user)) {
        if (tensor.getWritable())
          return true;
      } else if (isa<ViewLikeOpInterface>(user)) {
        views.push_back(user->getResult(0));
      } else if (!isa<MemoryEffectOpInterface>(user) ||
                 hasEffect<MemoryEffects::Write>(user, view) ||
                 user->hasTrait<OpTrait::IsTerminator>() ||
                 llvm::any_of(user->getResultTypes(),
                              llvm::IsaPred<BaseMemRefType>)) {
        return true;
      }
    }
  }
  return false;
}

Error readSignature(func::FuncOp function, Signature &signature) {
  signature.name = function.getName();
  if (Error error =
          describeAll(function.getArgumentTypes(), signature.arguments,
                      "@" + signature.name + ", argument", function))
    return error;
  for (auto [index, argument] : llvm::enumerate(signature.arguments)) {
    auto writable = function.getArgAttrOfType<BoolAttr>(
        index, bufferization::BufferizationDialect::kWritableAttrName);
    argument.writable = argument.kind == Parameter::Kind::MemRef
                            ? mayBeWritten(function.getArgument(index))
                            : writable && writable.getValue();
  }
  return describeAll(function.getResultTypes(), signature.results,
                     "@" + signature.name + ", result");
}

Error Parameter::accepts(const Buffer &buffer) const {
  auto agree = [](int64_t want, int64_t got) {
    return want == kDynamic || want == got;
  };
  if (buffer.type() != type ||
      !llvm::equal(layout.sizes, buffer.sizes(), agree))
    return createStringError("expected " + formatType(layout.sizes, type) +
                             ", not " +
                             formatType(buffer.sizes(), buffer.type()));
  Shape strides =
      contiguous ? Layout::contiguous(buffer.sizes()).strides : layout.strides;
  for (auto [dim, got] : llvm::enumerate(buffer.layout().strides))
    if (buffer.numElements() > 0 && buffer.sizes()[dim] > 1 &&
        !agree(strides[dim], got))
      return createStringError(
          formatv("expected stride {0} in dimension {1}, not {2}", strides[dim],
                  dim, got));
  return Error::success();
}

} // namespace deeptile::jit
