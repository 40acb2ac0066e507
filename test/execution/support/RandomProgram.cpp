//===- RandomProgram.cpp - Draws whole programs ---------------------------===//

#include "test/execution/support/RandomProgram.h"

#include "test/execution/support/Sketch.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StableHashing.h"

using namespace llvm;

namespace deeptile::test {

static constexpr size_t kMaxResults = 4;

std::vector<unsigned> allSteps(uint64_t seed) {
  // A step has two or three ops on average.
  auto steps = seq<unsigned>(1, Random({seed, 3}).between(2, 9) + 1);
  return {steps.begin(), steps.end()};
}

/// Returns the newest tensors that nothing reads, and at times any others.
static void addResults(Sketch &s) {
  std::vector<Array> results;
  for (const Sketch::Entry &entry : reverse(s.scope.pool))
    if ((!entry.isUsed || results.empty()) && results.size() < kMaxResults)
      results.push_back(entry.array);
  for (int64_t more = s.random.pick({0, 0, 1, 2}); more > 0; --more)
    results.push_back(s.pick());
  for (const Array &result : s.random.shuffled(results))
    if (s.random.oneIn(6))
      s.p.store(result);
    else
      s.p.output(result);
}

/// Draws one call, which finds `globals` unless that is empty, and updates it.
static Program drawCall(uint64_t seed, ArrayRef<unsigned> steps,
                        std::vector<Array> &globals) {
  Sketch s("program " + std::to_string(seed), seed);
  s.state.globalsOnEntry = globals;
  for (unsigned step : steps) {
    s.reseed(stable_hash_combine(seed, step));
    s.step();
  }
  s.reseed(stable_hash_combine(seed, 0));
  addResults(s);
  globals = s.state.globals;
  return std::move(s.p);
}

Program drawProgram(uint64_t seed, ArrayRef<unsigned> steps) {
  std::vector<Array> globals;
  Program program = drawCall(seed, steps, globals);
  if (!globals.empty())
    program.secondCall =
        std::make_shared<Program>(drawCall(seed, steps, globals));
  return program;
}

} // namespace deeptile::test
