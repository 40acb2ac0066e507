//===- Peak.cpp - The machine's multiply-add rate -------------------------===//

#include "bench/harness/Step.h"

#include <benchmark/benchmark.h>
#include <omp.h>

#include <array>

namespace deeptile::bench {
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

// Independent sums: enough to hide the latency of every multiply-add unit, and
// few enough to stay in registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kChains = 24;
#else
constexpr int kChains = 12;
#endif

/// About a millisecond, which dwarfs the cost of waking the threads.
constexpr int kRounds = 1 << 19;

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

/// The value is hidden from the optimizer, which would merge equal chains.
Vector opaque(float value) {
  benchmark::DoNotOptimize(value);
  return Vector{} + value;
}

void multiplyAndAdd() {
  Vector factor = opaque(0.5F);
  std::array<Vector, kChains> sums;
  for (Vector &sum : sums)
    sum = opaque(0);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 32
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  }
  Vector total{};
  for (Vector sum : sums)
    total += sum;
  benchmark::DoNotOptimize(total);
}

} // namespace

double peakOperations() {
  return 2.0 * kLanes * kChains * kRounds * omp_get_max_threads();
}

void runAtPeak() {
#pragma omp parallel default(none)
  multiplyAndAdd();
}

} // namespace deeptile::bench
