//===- Tune.cpp - deep-tile tune ------------------------------------------===//
//
// A trial pins one plan, compiles the whole function, checks its outputs
// against those of the default plans, and times it turn about with the best so
// far. Timing the whole function counts what fusion and the caches' contents do
// to a plan. Contractions with the same problem share their trials.
//
//===----------------------------------------------------------------------===//

#include "analysis/model/Planner.h"
#include "tools/deep-tile/Check.h"
#include "tools/deep-tile/Commands.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Files.h"
#include "tools/deep-tile/Outputs.h"
#include "tools/deep-tile/Shapes.h"
#include "tools/deep-tile/Survey.h"
#include "tools/deep-tile/Timing.h"
#include "tools/deep-tile/Wording.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <deque>

using namespace llvm;

namespace deeptile::tool {

/// How many of the planner's own candidates are queued at a time.
static constexpr size_t kRankedPlans = 12;
/// A challenger must be this much faster, or noise would crown it.
static constexpr double kWinningRatio = 0.99;
/// One this much slower after a turn gets no other.
static constexpr double kHopelessRatio = 1.1;
static constexpr double kTurnSeconds = 0.01;
static constexpr int kTrialTurns = 4, kFinalTurns = 8;

static volatile std::sig_atomic_t interrupted = 0;

namespace {
/// The contractions that have one problem, and the search for their plan.
struct Search {
  Finding finding;
  std::vector<int64_t> sources;
  Plan best;
  std::deque<Plan> untried;
  StringSet<> seen;
  int trials = 0;
  size_t ranked = 0;

  const Choice &initial() const { return finding.choices.back(); }
  /// Queues those of `plans` that are new, the likeliest first, and all of them
  /// ahead of what is queued already.
  void propose(std::vector<Plan> plans) {
    erase_if(plans, [&](const Plan &plan) {
      return !seen.insert(plan.spell()).second;
    });
    auto cycles = [&](const Plan &plan) {
      return estimate(initial().problem, initial().target, plan).cycles;
    };
    llvm::sort(plans, [&](const Plan &x, const Plan &y) {
      return cycles(x) < cycles(y);
    });
    untried.insert(untried.begin(), plans.begin(), plans.end());
  }
  void proposeNeighbours() {
    propose(
        neighbours(initial().problem, initial().target, finding.pins, best));
  }
  /// Each call goes further down the planner's ranking.
  void proposeRanked() {
    ranked += kRankedPlans;
    propose(
        rankPlans(initial().problem, initial().target, finding.pins, ranked));
  }
  /// Trials go to each search in proportion to its predicted time.
  double priority() const {
    return untried.empty()
               ? -1
               : initial().estimate.seconds *
                     static_cast<double>(sources.size()) / (trials + 1);
  }
};

class Tuner {
public:
  Tuner(const Program &input, const TuneRequest &request);
  void search();
  /// The input with the winners pinned, after a last match against the default.
  jit::Module finish(raw_ostream &os);

private:
  jit::Module pinned() const;
  Expected<jit::Call> prepare(jit::Module module);
  void tryNext(Search &search);

  const Program &program;
  double start, seconds;
  jit::Signature signature;
  std::vector<jit::Buffer> arguments, scratchArguments;
  std::vector<Search> searches;
  std::vector<Expectation> expectations;
  /// The default plans' call, then each call that beat the one before it.
  std::vector<jit::Call> leaders;
  /// Whether any contraction has dynamic sizes.
  bool dynamic = false;
  double speedup = 1;
  int trials = 0;
};
} // namespace

/// The best time of each call over `turns` turns.
static std::pair<double, double> race(jit::Call &holder, jit::Call &challenger,
                                      int turns) {
  double held = HUGE_VAL;
  double challenged = HUGE_VAL;
  for (int turn = 0; turn < turns && challenged <= held * kHopelessRatio;
       ++turn) {
    held = std::min(held, timeCall(holder, kTurnSeconds).best);
    challenged = std::min(challenged, timeCall(challenger, kTurnSeconds).best);
  }
  return {held, challenged};
}

static std::vector<Search> listSearches(const Survey &found) {
  std::vector<Search> searches;
  StringMap<size_t> byProblem;
  // A function that is called at several sizes has one plan: the costliest's.
  MapVector<int64_t, const Finding *> bySource;
  for (const Finding &finding : found.findings) {
    if (finding.choices.empty() || !finding.source)
      continue;
    const Finding *&held = bySource[*finding.source];
    if (!held || held->choices.back().estimate.cycles <
                     finding.choices.back().estimate.cycles)
      held = &finding;
  }
  for (auto [source, costliest] : bySource) {
    const Finding &finding = *costliest;
    const Choice &choice = finding.choices.back();
    std::string key = formatv("{0} {1} {2} {3}", formatExtents(finding.problem),
                              formatTypes(finding.problem), choice.plan.spell(),
                              choice.estimate.cycles);
    for (const SettingInfo &info : allSettings())
      key += finding.pins[info.setting] ? '+' : '-';
    auto [entry, isNew] = byProblem.try_emplace(key, searches.size());
    if (isNew) {
      Search &search = searches.emplace_back(
          Search{finding, {}, choice.plan, {}, {choice.plan.spell()}});
      search.proposeNeighbours();
      search.proposeRanked();
    }
    searches[entry->second].sources.push_back(source);
  }
  return searches;
}

/// A plan changes only the order of sums, which costs far less than half of a
/// float's digits and moves a float's conversion to an integer by at most 1. A
/// fault in a plan changes whole terms.
static Expectation expectSame(const jit::Buffer &buffer, bool sumsFloats) {
  if (buffer.type().isInteger())
    return {buffer, {sumsFloats && buffer.type().bits > 1 ? 1.0 : 0.0}};
  double epsilon = std::max(buffer.type().epsilon(), jit::kF32.epsilon());
  return {buffer, {std::sqrt(epsilon) * largestMagnitude(buffer)}};
}

Tuner::Tuner(const Program &input, const TuneRequest &request)
    : program(input), start(now()), seconds(request.seconds),
      signature(orFail(program.module.signature(program.entry))) {
  requireHostCanRun(program.module, program.options);
  arguments = makeArguments(signature, request.inputs);
  scratchArguments = copyWritable(signature, arguments);
  jit::Module numbered = program.module.clone();
  numberSources(numbered);
  searches = listSearches(survey(
      specialize(numbered, signature, arguments).module, program.options));
  keepOnly(numbered, signature.name);
  dynamic = any_of(survey(numbered, program.options).findings,
                   [](const Finding &finding) {
                     return any_of(finding.problem.dims,
                                   [](const Dim &dim) { return dim.dynamic; });
                   });
  if (searches.empty())
    fail("@" + signature.name + " has no contraction to tune");
  leaders.push_back(orFail(prepare(program.module.clone())));
}

/// Compiles `module`, checks it against the first one, and binds it.
Expected<jit::Call> Tuner::prepare(jit::Module module) {
  keepOnly(module, signature.name);
  Expected<jit::Kernel> kernel =
      jit::Kernel::compile(std::move(module), program.options, signature.name);
  if (!kernel)
    return kernel.takeError();
  bool sumsFloats = any_of(searches, [](const Search &search) {
    return !search.finding.problem.sum.isInteger();
  });
  for (auto [index, output] : enumerate(evaluate(*kernel, arguments))) {
    if (leaders.empty())
      expectations.push_back(expectSame(output.buffer, sumsFloats));
    else if (Error error = compare(output.buffer, expectations[index].buffer,
                                   expectations[index].tolerance))
      return createStringError(output.name +
                               " is wrong: " + toString(std::move(error)));
  }
  return kernel->bind(scratchArguments);
}

jit::Module Tuner::pinned() const {
  jit::Module module = program.module.clone();
  std::vector<mlir::Operation *> ops = listSources(module);
  mlir::Builder builder(module.op());
  for (const Search &search : searches)
    for (int64_t source : search.sources)
      for (const SettingInfo &info : allSettings())
        ops[source]->setDiscardableAttr(
            info.name, builder.getI64IntegerAttr(search.best[info.setting]));
  return module;
}

void Tuner::tryNext(Search &search) {
  Plan previous = std::exchange(search.best, search.untried.front());
  search.untried.pop_front();
  ++search.trials;
  ++trials;
  Expected<jit::Call> call = prepare(pinned());
  if (!call) {
    WithColor::warning(errs(), "\rdeep-tile")
        << "skipped {" << search.best.spell()
        << "}: " << toString(call.takeError()) << "\n";
    search.best = previous;
    return;
  }
  auto [held, challenged] = race(leaders.back(), *call, kTrialTurns);
  if (challenged > held * kWinningRatio) {
    search.best = previous;
    return;
  }
  speedup *= held / challenged;
  leaders.push_back(std::move(*call));
  search.proposeNeighbours();
}

void Tuner::search() {
  constexpr size_t barWidth = 30;
  bool showProgress = errs().is_displayed();
  double searchStart = now();
  while (!interrupted) {
    Search &next = *max_element(searches, [](const Search &x, const Search &y) {
      return x.priority() < y.priority();
    });
    // Leaves room for this trial, and for the last match, which is like one.
    double before = now();
    double meanTrial = (before - searchStart) / std::max(trials, 1);
    if (next.untried.empty() || before + (2 * meanTrial) > start + seconds)
      break;
    if (showProgress) {
      std::string bar(std::lround(barWidth * (before - start) / seconds), '#');
      bar.resize(barWidth, '.');
      errs() << formatv("\r[{0}] {1} plans, {2:F2}x", bar, trials, speedup);
    }
    tryNext(next);
    if (next.untried.empty())
      next.proposeRanked();
  }
  if (showProgress)
    errs() << "\r\033[K";
}

jit::Module Tuner::finish(raw_ostream &os) {
  auto [before, after] = race(leaders.front(), leaders.back(), kFinalTurns);
  bool improved = leaders.size() > 1 && after < before;
  os << formatv("tried {0} plans in {1:F1} s{2}\n", trials, now() - start,
                interrupted ? ", until interrupted" : "");
  os << "default: " << formatSeconds(before) << "\n";
  if (improved)
    os << formatv("tuned: {0} ({1:F3}x)\n", formatSeconds(after),
                  before / after);
  else
    os << "tuned: no plan is faster\n";

  // Unpinned, dynamic sizes get several plans and a choice at run time, which
  // no set of pins can spell.
  if (!improved && dynamic)
    return program.module.clone();
  for (Search &search : searches) {
    if (!improved)
      search.best = search.initial().plan;
    os << search.finding.heading() << " {" << search.best.spell() << "}\n";
  }
  return pinned();
}

void tune(const Program &program, const TuneRequest &request) {
  OutputFile output(request.output);
  // After the line above, which installs LLVM's own handlers.
  (void)std::signal(SIGINT, [](int) { interrupted = 1; });
  Tuner tuner(program, request);
  tuner.search();
  output.write(tuner.finish(request.output == "-" ? errs() : outs()).str());
}

} // namespace deeptile::tool
