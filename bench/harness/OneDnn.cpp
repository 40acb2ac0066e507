//===- OneDnn.cpp - Steps that call oneDNN --------------------------------===//

#include "bench/harness/Step.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace deeptile::bench {
namespace {

using dnnl::memory;
using Arguments = std::map<int, memory>;

const dnnl::engine &engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::data_type dataType(jit::ElementType type, bool isUnsigned) {
  using Type = memory::data_type;
  static const std::map<std::string, Type> types{{"f32", Type::f32},
                                                 {"f16", Type::f16},
                                                 {"bf16", Type::bf16},
                                                 {"i32", Type::s32},
                                                 {"i8", Type::s8}};
  return isUnsigned ? Type::u8 : types.at(type.str());
}

memory toMemory(const jit::Buffer &buffer, bool isUnsigned = false) {
  memory::desc layout(buffer.sizes(), dataType(buffer.type(), isUnsigned),
                      buffer.layout().strides);
  return {layout, engine(), buffer.data<void>()};
}

/// Uses the C interface, since the C++ one allocates on every call.
Step toStep(const dnnl::primitive &primitive, const Arguments &arguments) {
  std::vector<dnnl_exec_arg_t> list;
  for (const auto &[role, operand] : arguments)
    list.push_back({role, operand.get()});
  return [primitive, list, owners = arguments, queue = dnnl::stream(engine())] {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), queue.get(),
                               static_cast<int>(list.size()), list.data()),
        "a oneDNN primitive failed");
  };
}

Step reorder(const memory &from, const memory &to) {
  return toStep(dnnl::reorder(from, to),
                {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

/// The activation and the zero points; the latter are added to `arguments`.
dnnl::primitive_attr attributes(const Operands &operands,
                                Arguments &arguments) {
  dnnl::primitive_attr result;
  if (!operands.activation.empty()) {
    dnnl::post_ops epilogue;
    epilogue.append_eltwise(operands.activation == "relu"
                                ? dnnl::algorithm::eltwise_relu
                                : dnnl::algorithm::eltwise_gelu_erf,
                            0, 0);
    result.set_post_ops(epilogue);
  }
  for (auto [name, role] : {std::pair("aZero", DNNL_ARG_SRC),
                            std::pair("bZero", DNNL_ARG_WEIGHTS)}) {
    if (operands.buffers.count(name)) {
      result.set_zero_points_mask(role, 0);
      arguments[DNNL_ARG_ATTR_ZERO_POINTS | role] = toMemory(operands[name]);
    }
  }
  return result;
}

} // namespace

Step oneDnnProduct(const Operands &operands) {
  memory a = toMemory(operands["a"], operands.unsignedA);
  memory b = toMemory(operands["b"]);
  memory c = toMemory(operands["c"]);
  Arguments arguments{
      {DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}};
  memory::desc bias;
  if (operands.buffers.count("bias")) {
    arguments[DNNL_ARG_BIAS] = toMemory(operands["bias"]);
    bias = arguments[DNNL_ARG_BIAS].get_desc();
  }
  memory::desc weights = b.get_desc();
  if (operands.constantB)
    weights = memory::desc(weights.get_dims(), weights.get_data_type(),
                           memory::format_tag::any);

  dnnl::matmul::primitive_desc choice(
      engine(), a.get_desc(), weights, bias, c.get_desc(),
      attributes(operands, arguments), /*allow_empty=*/true);
  if (!choice || llvm::StringRef(choice.impl_info_str()).starts_with("ref"))
    return nullptr;
  if (operands.constantB) {
    arguments[DNNL_ARG_WEIGHTS] = memory(choice.weights_desc(), engine());
    reorder(b, arguments[DNNL_ARG_WEIGHTS])();
  }
  return toStep(dnnl::matmul(choice), arguments);
}

bool oneDnnSaturates() {
  // These are the x86 CPUs without VNNI.
  return llvm::is_contained({dnnl::cpu_isa::sse41, dnnl::cpu_isa::avx,
                             dnnl::cpu_isa::avx2, dnnl::cpu_isa::avx512_core},
                            dnnl::get_effective_cpu_isa());
}

Step oneDnnReorder(const Operands &operands) {
  return reorder(toMemory(operands["a"]), toMemory(operands["c"]));
}

Step oneDnnSoftmax(const Operands &operands) {
  memory rows = toMemory(operands["c"]);
  memory::desc layout = rows.get_desc();
  dnnl::softmax_forward::primitive_desc choice(
      engine(), dnnl::prop_kind::forward_inference,
      dnnl::algorithm::softmax_accurate, layout, layout,
      layout.get_ndims() - 1);
  return toStep(dnnl::softmax_forward(choice),
                {{DNNL_ARG_SRC, rows}, {DNNL_ARG_DST, rows}});
}

} // namespace deeptile::bench
