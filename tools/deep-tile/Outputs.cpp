//===- Outputs.cpp - What a call leaves behind ----------------------------===//

#include "tools/deep-tile/Outputs.h"

#include "tools/deep-tile/Failure.h"

using namespace llvm;
using namespace deeptile::jit;

namespace deeptile::tool {

static bool isOutput(const Parameter &argument) {
  return argument.kind == Parameter::Kind::MemRef && argument.writable;
}

size_t countOutputs(const Signature &signature) {
  return signature.results.size() + count_if(signature.arguments, isOutput);
}

std::vector<Buffer> copyWritable(const Signature &signature,
                                 std::vector<Buffer> arguments) {
  for (auto [parameter, argument] : zip_equal(signature.arguments, arguments))
    if (parameter.writable)
      argument = orFail(argument.clone());
  return arguments;
}

std::vector<Output> evaluate(const Kernel &kernel,
                             std::vector<Buffer> arguments,
                             ArrayRef<Shape> resultSizes) {
  arguments = copyWritable(kernel.signature(), std::move(arguments));
  BlameInput blame(kProgramStopped);
  std::vector<Output> outputs;
  for (const Buffer &result : orFail(kernel.run(arguments, resultSizes)))
    outputs.push_back({"result " + std::to_string(outputs.size()), result});
  for (auto [index, parameter] : enumerate(kernel.signature().arguments))
    if (isOutput(parameter))
      outputs.push_back(
          {"argument " + std::to_string(index), arguments[index]});
  return outputs;
}

} // namespace deeptile::tool
