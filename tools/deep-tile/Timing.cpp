//===- Timing.cpp - How long a call takes ---------------------------------===//

#include "tools/deep-tile/Timing.h"

#include "tools/deep-tile/Failure.h"

#include "llvm/Support/FormatVariadic.h"

#include <chrono>

using namespace llvm;

namespace deeptile::tool {

/// A sample is a batch of calls that lasts a thousand times as long as reading
/// the clock.
static constexpr double kSampleSeconds = 50e-6;

double now() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

Timing timeCall(jit::Call &call, double seconds) {
  BlameInput blame(kProgramStopped);
  call();
  Timing timing;
  std::vector<double> samples;
  int64_t batch = 1;
  for (double end = now() + seconds; samples.empty() || now() < end;) {
    double start = now();
    for (int64_t i = 0; i < batch; ++i)
      call();
    double elapsed = now() - start;
    timing.calls += batch;
    if (elapsed < kSampleSeconds)
      batch *= 2;
    else
      samples.push_back(elapsed / static_cast<double>(batch));
  }
  llvm::sort(samples);
  timing.best = samples.front();
  timing.median = samples[samples.size() / 2];
  return timing;
}

double measureCyclesPerSecond() {
  // Each step waits for the last, and is two operations that take one cycle on
  // every CPU. It is generated so that the tool's own build flags don't matter.
  constexpr int steps = 100000;
  std::string chain = formatv(R"(
    func.func @chain(%seed: i64) -> i64 {{
      %end = affine.for %i = 0 to {0} iter_args(%x = %seed) -> i64 {{
        %mixed = arith.xori %x, %seed : i64
        %next = arith.addi %mixed, %seed : i64
        affine.yield %next : i64
      }
      return %end : i64
    })",
                              steps);
  jit::Options options;
  options.lowering = jit::Lowering::Reference;
  jit::Buffer seed =
      orFail(jit::Buffer::allocate(jit::integerType(64), jit::Index()));
  jit::Call call =
      orFail(orFail(jit::Kernel::compile(chain, options)).bind(seed));
  return 2.0 * steps / timeCall(call, 0.02).best;
}

} // namespace deeptile::tool
