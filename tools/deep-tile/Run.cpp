//===- Run.cpp - deep-tile run --------------------------------------------===//

#include "tools/deep-tile/Check.h"
#include "tools/deep-tile/Commands.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Files.h"
#include "tools/deep-tile/Npy.h"
#include "tools/deep-tile/Outputs.h"
#include "tools/deep-tile/Shapes.h"
#include "tools/deep-tile/Survey.h"
#include "tools/deep-tile/Timing.h"
#include "tools/deep-tile/Wording.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace deeptile::jit;

namespace deeptile::tool {

static constexpr double kBenchSeconds = 1;
static constexpr int64_t kElementsShown = 4;

static void summarize(const Output &output, raw_ostream &os) {
  const Buffer &buffer = output.buffer;
  os << output.name << ": " << formatType(buffer.sizes(), buffer.type());
  Shape index(buffer.sizes().size());
  for (int64_t n = 0; n < std::min(kElementsShown, buffer.numElements()); ++n) {
    int64_t rest = n;
    for (auto [position, size] :
         zip_equal(reverse(index), reverse(buffer.sizes()))) {
      position = rest % size;
      rest /= size;
    }
    os << (n == 0 ? " = " : ", ") << buffer.format(index);
  }
  os << (buffer.numElements() > kElementsShown ? ", ...\n" : "\n");
}

/// The outputs of the C function that `compile` would write. It computes in the
/// caller's memory, so its code differs from the code that gave `outputs`.
static std::vector<Output>
evaluateThroughC(const Program &program, const std::vector<Buffer> &arguments,
                 ArrayRef<Output> outputs) {
  Options options = program.options;
  options.throughC = true;
  Kernel kernel =
      orFail(Kernel::compile(program.module.clone(), options, program.entry));
  std::vector<Shape> sizes;
  for (const Output &result :
       outputs.take_front(kernel.signature().results.size()))
    sizes.push_back(result.buffer.sizes());
  return evaluate(kernel, arguments, sizes);
}

static void check(const Program &program, const std::vector<Buffer> &arguments,
                  ArrayRef<Output> outputs, raw_ostream &os) {
  if (outputs.empty())
    fail("there is nothing to check: the function has no outputs");
  std::vector<Output> shipped = evaluateThroughC(program, arguments, outputs);
  for (auto [output, fromC, expected] :
       zip_equal(outputs, shipped, runUntiled(program, arguments))) {
    orFail(compare(output.buffer, expected.buffer, expected.tolerance),
           output.name + " differs from the untiled run: ");
    orFail(compare(fromC.buffer, expected.buffer, expected.tolerance),
           output.name + " of the C function differs from the untiled run: ");
    os << "check: " << output.name << " matches the untiled run";
    if (expected.tolerance.absolute == 0)
      os << " exactly\n";
    else
      os << format(" (off by %.2g; tolerance %.2g)\n",
                   std::max(largestMagnitude(output.buffer, &expected.buffer),
                            largestMagnitude(fromC.buffer, &expected.buffer)),
                   expected.tolerance.absolute);
  }
}

static void bench(const Kernel &kernel, const std::vector<Buffer> &arguments,
                  const Specialized &specialized, const Options &options,
                  raw_ostream &os) {
  Call call = orFail(kernel.bind(copyWritable(kernel.signature(), arguments)));
  Timing timing = timeCall(call, kBenchSeconds);
  os << formatv("time: {0} (best; median {1}; {2} calls)\n",
                formatSeconds(timing.best), formatSeconds(timing.median),
                timing.calls);
  double rate = specialized.operations.value_or(0) / timing.best;
  if (rate == 0)
    return;
  os << formatv("rate: {0:F1} GFLOP/s", rate / 1e9);
  Survey found = survey(specialized.module, options);
  if (double perCycle = found.peakOperationsPerCycle(); perCycle > 0) {
    double peak = perCycle * measureCyclesPerSecond();
    os << formatv(", {0:P0} of peak ({1:F1} GFLOP/s at --threads {2})",
                  rate / peak, peak / 1e9, found.target.threads);
  }
  os << "\n";
}

void run(const Program &program, const RunRequest &request) {
  Signature signature = orFail(program.module.signature(program.entry));
  if (request.outputs.size() > countOutputs(signature))
    fail(formatv("@{0} has {1} outputs, but --output is given {2} times",
                 signature.name, countOutputs(signature),
                 request.outputs.size()));
  std::vector<OutputFile> files(request.outputs.begin(), request.outputs.end());
  raw_ostream &os = is_contained(request.outputs, "-") ? errs() : outs();
  requireHostCanRun(program.module, program.options);
  std::vector<Buffer> arguments = makeArguments(signature, request.inputs);
  Specialized specialized = specialize(program.module, signature, arguments);

  Kernel kernel = orFail(
      Kernel::compile(program.module.clone(), program.options, signature.name));
  std::vector<Output> outputs = evaluate(kernel, arguments);
  for (const Output &output : outputs)
    summarize(output, os);
  if (request.check)
    check(program, arguments, outputs, os);
  if (request.bench)
    bench(kernel, arguments, specialized, program.options, os);
  for (auto [file, output] : zip_first(files, outputs))
    file.stage(formatNpy(output.buffer));
  for (OutputFile &file : files)
    file.commit();
}

} // namespace deeptile::tool
