//===- CInterface.cpp - A function as C callers see it --------------------===//

#include "tools/jit/CInterface.h"

#include "tools/jit/Results.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace mlir;
using llvm::formatv;

namespace deeptile::jit {

/// Outputs need no such check, since they are compared with the results.
static void refuseNegativeSizes(func::FuncOp function, size_t argumentCount) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  for (BlockArgument argument :
       function.getArguments().take_front(argumentCount)) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    for (int64_t dim = 0; type && dim < type.getRank(); ++dim) {
      if (!type.isDynamicDim(dim))
        continue;
      Value size =
          linalg::createOrFoldDimOp(builder, builder.getLoc(), argument, dim);
      Value zero = arith::ConstantIndexOp::create(builder, 0);
      cf::AssertOp::create(
          builder,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, size, zero),
          formatv("arg{0}_size{1} is negative", argument.getArgNumber(), dim)
              .str());
    }
  }
}

CFunction::CFunction(Module &module, const Signature &signature,
                     std::string cName)
    : name(std::move(cName)), parameters(signature.arguments),
      argumentCount(parameters.size()) {
  for (Parameter result : signature.results) {
    result.kind = Parameter::Kind::MemRef;
    result.layout.offset = 0;
    result.contiguous = result.writable = true;
    parameters.push_back(std::move(result));
  }
  auto original = module.op().lookupSymbol<func::FuncOp>(signature.name);
  func::FuncOp copy = original.clone();
  copy.setName(implementation());
  copy->removeAttr("llvm.emit_c_interface");
  module.op().push_back(copy);
  turnResultsIntoArguments(copy);
  refuseNegativeSizes(copy, argumentCount);
}

/// Scalars that C has no type for are passed by address.
static bool isPassedByValue(const Parameter &parameter) {
  ElementType type = parameter.type;
  return parameter.kind == Parameter::Kind::Scalar &&
         (type == kF32 || type == kF64 ||
          (type.isInteger() && type.bits == 8 * type.bytes()));
}

/// The sizes and strides that follow the pointer to `parameter`: whether each
/// is a stride, and its dimension.
static SmallVector<std::pair<bool, size_t>>
listExtents(const Parameter &parameter) {
  SmallVector<std::pair<bool, size_t>> extents;
  for (auto [dim, size] : llvm::enumerate(parameter.layout.sizes))
    if (size == kDynamic)
      extents.emplace_back(false, dim);
  for (auto [dim, stride] : llvm::enumerate(parameter.layout.strides))
    if (stride == kDynamic && !parameter.contiguous)
      extents.emplace_back(true, dim);
  return extents;
}

/// Appends the fields of a memref descriptor, taking C's arguments from `next`.
static void appendDescriptor(llvm::IRBuilder<> &builder, const Parameter &array,
                             llvm::Argument *&next,
                             SmallVectorImpl<llvm::Value *> &fields) {
  auto valueOf = [&](int64_t extent) -> llvm::Value * {
    if (extent == kDynamic)
      return next++;
    return builder.getInt64(extent);
  };
  llvm::Value *first = next++;
  int64_t offset = array.layout.offset == kDynamic ? 0 : array.layout.offset;
  fields.append(
      {first,
       builder.CreatePtrAdd(first, valueOf(-offset * array.type.bytes())),
       valueOf(offset)});
  auto sizes = llvm::map_to_vector(array.layout.sizes, valueOf);
  SmallVector<llvm::Value *> strides(sizes.size(), valueOf(1));
  if (array.contiguous)
    for (size_t dim = sizes.size(); dim > 1; --dim)
      strides[dim - 2] = builder.CreateMul(strides[dim - 1], sizes[dim - 1]);
  else
    strides = llvm::map_to_vector(array.layout.strides, valueOf);
  fields.append(sizes);
  fields.append(strides);
}

void CFunction::appendWords(ArrayRef<Buffer> buffers,
                            std::vector<int64_t> &words) const {
  for (auto [parameter, buffer] : llvm::zip_equal(parameters, buffers)) {
    int64_t &first = words.emplace_back();
    if (isPassedByValue(parameter))
      std::memcpy(&first, buffer.data<char>(), parameter.type.bytes());
    else
      first = reinterpret_cast<int64_t>(buffer.data<char>());
    for (auto [isStride, dim] : listExtents(parameter))
      words.push_back(isStride ? buffer.layout().strides[dim]
                               : buffer.sizes()[dim]);
  }
}

llvm::Error CFunction::define(llvm::Module &code) const {
  if (llvm::GlobalValue *other = code.getNamedValue(name)) {
    if (other->isDeclaration())
      return llvm::createStringError("a library has a function called '" +
                                     name + "'; choose a name with --name");
    other->setName(kSourcePrefix + name);
  }
  llvm::IRBuilder<> builder(code.getContext());
  SmallVector<llvm::Type *> types;
  for (const Parameter &parameter : parameters) {
    if (!isPassedByValue(parameter))
      types.push_back(builder.getPtrTy());
    else if (parameter.type.isInteger())
      types.push_back(builder.getIntNTy(parameter.type.bits));
    else
      types.push_back(parameter.type == kF32 ? builder.getFloatTy()
                                             : builder.getDoubleTy());
    types.append(listExtents(parameter).size(), builder.getInt64Ty());
  }
  llvm::Function *function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), types, false),
      llvm::Function::ExternalLinkage, name, code);
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(code.getContext(), "", function));

  llvm::Function *callee = code.getFunction(implementation());
  // The callee checks the CPU's features, so this must need no more than it
  // does.
  for (StringRef key : {"target-cpu", "target-features"})
    if (callee->hasFnAttribute(key))
      function->addFnAttr(callee->getFnAttribute(key));
  SmallVector<llvm::Value *> fields;
  llvm::Argument *next = function->arg_begin();
  for (const Parameter &parameter : parameters) {
    if (isPassedByValue(parameter))
      fields.push_back(next++);
    else if (parameter.kind == Parameter::Kind::Scalar)
      fields.push_back(
          builder.CreateLoad(callee->getArg(fields.size())->getType(), next++));
    else
      appendDescriptor(builder, parameter, next, fields);
  }
  builder.CreateCall(callee, fields);
  builder.CreateRetVoid();
  return llvm::Error::success();
}

llvm::Error keepOnly(Module &module, ArrayRef<CFunction> functions) {
  for (func::FuncOp function : module.op().getOps<func::FuncOp>())
    if (llvm::none_of(functions, [&](const CFunction &kept) {
          return kept.implementation() == function.getName();
        }))
      function.setPrivate();
  if (llvm::Error error = module.hideSymbols())
    return error;
  return module.runPasses("symbol-dce");
}

llvm::Error defineAll(llvm::Module &code, ArrayRef<CFunction> functions) {
  // Only the C functions are visible, so that objects link together.
  llvm::internalizeModule(code,
                          [](const llvm::GlobalValue &) { return false; });
  for (const CFunction &function : functions)
    if (llvm::Error error = function.define(code))
      return error;
  return llvm::Error::success();
}

static std::string cType(ElementType type) {
  if (type.isInteger())
    return type.bits == 1 ? "bool"
                          : formatv("int{0}_t", 8 * type.bytes()).str();
  if (type.bits == 16)
    return "uint16_t";
  return type.bits == 32 ? "float" : "double";
}

std::string CFunction::declare() const {
  std::string comment = "/*\n";
  std::vector<std::string> lines;
  for (auto [index, parameter] : llvm::enumerate(parameters)) {
    std::string label = index < argumentCount
                            ? "arg" + std::to_string(index)
                            : "out" + std::to_string(index - argumentCount);
    comment += formatv(" * {0}: {1}", label,
                       formatType(parameter.layout.sizes, parameter.type));
    if (!parameter.contiguous)
      comment +=
          ", strides " +
          llvm::join(llvm::map_range(parameter.layout.strides,
                                     [](int64_t stride) {
                                       return stride == kDynamic
                                                  ? "?"
                                                  : std::to_string(stride);
                                     }),
                     ", ");
    comment += "\n";
    bool pointer = !isPassedByValue(parameter);
    lines.push_back(formatv("{0}{1} {2}{3}",
                            pointer && !parameter.writable ? "const " : "",
                            cType(parameter.type), pointer ? "*" : "", label));
    for (auto [isStride, dim] : listExtents(parameter))
      lines.back() += formatv(", int64_t {0}_{1}{2}", label,
                              isStride ? "stride" : "size", dim);
  }
  if (lines.empty())
    return "void " + name + "(void);\n";
  return formatv("{0} */\nvoid {1}(\n    {2});\n", comment, name,
                 llvm::join(lines, ",\n    "));
}

std::string formatHeader(ArrayRef<CFunction> functions) {
  std::string declarations;
  for (const CFunction &function : functions)
    declarations += function.declare() + "\n";
  return formatv(R"(/* Written by deep-tile compile.
 *
 * Arrays are row-major unless strides are given, which count elements. Outputs
 * are the caller's memory, and must not overlap each other or any argument.
 * f16 and bf16 are passed as their bits, and complex numbers as pairs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{0}#ifdef __cplusplus
}
#endif
)",
                 declarations);
}

} // namespace deeptile::jit
