//===- Main.cpp - Checks and times the contenders of one job --------------===//
//
//   deep-tile-bench [--benchmark_...] FOLDER    the job that FOLDER holds
//   deep-tile-bench [--benchmark_...]           the multiply-add peak
//
// bench/kernels/job.py writes jobs and defines their format. OMP_NUM_THREADS
// sets the number of threads for every contender.
//
//===----------------------------------------------------------------------===//

#include "bench/harness/Step.h"
#include "tools/jit/Compare.h"
#include "tools/jit/Kernel.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <benchmark/benchmark.h>
#include <omp.h>

#include <cstring>

namespace deeptile::bench {
namespace {

namespace json = llvm::json;

struct View {
  jit::ElementType type;
  jit::Layout layout;
};

struct StepDescription {
  std::string call;
  std::map<std::string, View> views;
  Operands operands;
};

struct Contender {
  std::string name;
  std::vector<StepDescription> steps;
  View output;
  bool maySaturate = false;
};

struct Job {
  std::string module;
  double operations = 0;
  View expected;
  jit::Tolerance tolerance;
  std::vector<Contender> contenders;
};

bool fromJSON(const json::Value &value, View &view, json::Path path) {
  json::ObjectMapper object(value, path);
  std::string name;
  if (!object || !object.map("type", name))
    return false;
  std::optional<jit::ElementType> type = jit::ElementType::parse(name);
  view.type = type.value_or(view.type);
  return type && object.map("sizes", view.layout.sizes) &&
         object.map("strides", view.layout.strides) &&
         object.map("offset", view.layout.offset);
}

bool fromJSON(const json::Value &value, StepDescription &step,
              json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("call", step.call) &&
         object.map("views", step.views) &&
         object.mapOptional("unsigned_a", step.operands.unsignedA) &&
         object.mapOptional("constant_b", step.operands.constantB) &&
         object.mapOptional("activation", step.operands.activation);
}

bool fromJSON(const json::Value &value, Contender &contender, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", contender.name) &&
         object.map("steps", contender.steps) &&
         object.map("output", contender.output) &&
         object.map("may_saturate", contender.maySaturate);
}

bool fromJSON(const json::Value &value, Job &job, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("module", job.module) &&
         object.map("operations", job.operations) &&
         object.map("expected", job.expected) &&
         object.map("absolute", job.tolerance.absolute) &&
         object.map("relative", job.tolerance.relative) &&
         object.map("contenders", job.contenders);
}

template <typename T>
T orExit(llvm::Expected<T> value) {
  return llvm::ExitOnError("error: ")(std::move(value));
}

std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  return llvm::ExitOnError("error: " + path +
                           ": ")(llvm::errorOrToExpected(std::move(file)));
}

void registerBenchmark(const std::string &name, std::vector<Step> steps,
                       double operations, bool saturates) {
  auto time = [=, steps = std::move(steps)](benchmark::State &state) {
    for ([[maybe_unused]] auto iteration : state)
      for (const Step &step : steps)
        step();
    state.counters["operations"] = benchmark::Counter(
        operations, benchmark::Counter::kIsIterationInvariantRate);
    state.counters["saturates"] = saturates ? 1 : 0;
  };
  benchmark::RegisterBenchmark(name.c_str(), time)->UseRealTime();
}

/// A job with its data in memory.
class Race {
public:
  explicit Race(const std::string &folder)
      : job(orExit(json::parse<Job>(readFile(folder + "/job.json")->getBuffer(),
                                    "job.json"))) {
    std::unique_ptr<llvm::MemoryBuffer> file = readFile(folder + "/arena");
    auto bytes = static_cast<int64_t>(file->getBufferSize());
    jit::Buffer copy =
        orExit(jit::Buffer::allocate(jit::integerType(8), jit::Index(bytes)));
    std::memcpy(copy.aligned(), file->getBufferStart(), bytes);
    arena = std::shared_ptr<void>(std::make_shared<jit::Buffer>(copy),
                                  copy.aligned());
  }

  /// Registers each contender that has kernels for the job, once it is right.
  void enterContenders() const {
    for (const Contender &contender : job.contenders) {
      std::vector<Step> steps;
      steps.reserve(contender.steps.size());
      for (const StepDescription &description : contender.steps)
        steps.push_back(makeStep(description));
      if (llvm::is_contained(steps, nullptr))
        continue;
      llvm::Error wrong = check(steps, toBuffer(contender.output));
      bool saturates = wrong && contender.maySaturate && oneDnnSaturates();
      if (saturates)
        llvm::consumeError(std::move(wrong));
      else
        llvm::ExitOnError("error: " + contender.name + ": ")(std::move(wrong));
      registerBenchmark(contender.name, std::move(steps), job.operations,
                        saturates);
    }
  }

private:
  /// The view's offset moves into the pointer, as a tensor argument needs.
  jit::Buffer toBuffer(View view) const {
    char *first = static_cast<char *>(arena.get()) +
                  (std::exchange(view.layout.offset, 0) * view.type.bytes());
    return {view.type, std::shared_ptr<void>(arena, first), view.layout};
  }

  Step compileModule(const Operands &operands) const {
    jit::Options options;
    options.threads = omp_get_max_threads();
    jit::Kernel kernel = orExit(jit::Kernel::compile(job.module, options));
    return orExit(kernel.bind(
        llvm::to_vector(llvm::make_second_range(operands.buffers))));
  }

  Step makeStep(const StepDescription &description) const {
    static const std::map<std::string, Step (*)(const Operands &)> peers{
        {"onednn.product", oneDnnProduct},
        {"onednn.gemm", oneDnnGemm},
        {"onednn.reorder", oneDnnReorder},
        {"onednn.softmax", oneDnnSoftmax},
        {"openblas.product", openBlasProduct},
        {"libxsmm.product", libxsmmProduct}};
    Operands operands = description.operands;
    for (const auto &[name, view] : description.views)
      operands.buffers.emplace(name, toBuffer(view));
    return description.call == "module" ? compileModule(operands)
                                        : peers.at(description.call)(operands);
  }

  llvm::Error check(llvm::ArrayRef<Step> steps,
                    const jit::Buffer &output) const {
    output.fillRandom(0); // Wipes the last contender's answer.
    for (const Step &step : steps)
      step();
    return jit::compare(output, toBuffer(job.expected), job.tolerance);
  }

  Job job;
  std::shared_ptr<void> arena;
};

} // namespace
} // namespace deeptile::bench

int main(int argc, char **argv) {
  using namespace deeptile::bench;
  benchmark::Initialize(&argc, argv);
  if (argc > 1)
    Race(argv[1]).enterContenders();
  else
    registerBenchmark("peak", {runAtPeak}, peakOperations(), false);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
