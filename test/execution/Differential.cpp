//===- Differential.cpp - Random cases against the reference --------------===//
//
// Case number i depends on the seed and on i alone. Neighbouring cases share a
// target and a module, since that compiles faster. Each module runs in a child
// process, so that a crash is reported like any other failure.
//
//===----------------------------------------------------------------------===//

#include "test/execution/support/Process.h"
#include "test/execution/support/RandomGraph.h"
#include "test/execution/support/RandomProgram.h"

#include "llvm/ADT/StableHashing.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace deeptile;
using namespace deeptile::test;

namespace {
enum class Kind : uint8_t { Both, Contractions, Programs };
} // namespace

static cl::OptionCategory category("Differential tester");
static cl::opt<uint64_t> seed("seed", cl::desc("Names the series of cases"),
                              cl::init(1), cl::cat(category));
static cl::opt<uint64_t> first("first", cl::desc("Number of the first case"),
                               cl::init(0), cl::cat(category));
static cl::opt<uint64_t> cases("cases", cl::desc("How many cases to run"),
                               cl::init(10000), cl::cat(category));
static cl::opt<Kind>
    only("only", cl::desc("Draw one kind of case"),
         cl::values(clEnumValN(Kind::Contractions, "contractions",
                               "Contractions, with pinned plans"),
                    clEnumValN(Kind::Programs, "programs", "Whole programs")),
         cl::cat(category));
static cl::list<unsigned>
    keptSteps("steps", cl::desc("Keep only these steps of a whole program"),
              cl::CommaSeparated, cl::cat(category));
static cl::opt<bool> backEnds(
    "back-ends",
    cl::desc("Run nothing, and compile at -O3 for one x86 or Arm CPU after "
             "another (default: as many cases as reach them all)"),
    cl::cat(category));
static cl::opt<std::string>
    dumpFolder("dump",
               cl::desc("Run nothing, and write modules, their "
                        "options and Driver.c's input to this folder"),
               cl::cat(category));
static cl::opt<std::string>
    dumpCpu("dump-cpu", cl::desc("The CPU to dump for (default: the host)"),
            cl::cat(category));

static constexpr uint64_t kCasesPerModule = 8;
/// A module that takes longer than this counts as hanging.
static constexpr unsigned kTimeoutSeconds = 300;

static const ExitOnError exitOnError("deep-tile-differential: ");

static void writeFile(const std::string &path, StringRef contents) {
  exitOnError(writeToOutput(path, [&](raw_ostream &os) {
    os << contents;
    return Error::success();
  }));
}

static std::vector<Cpu> backEndCpus() {
  std::vector<Cpu> cpus;
  for (const Cpu &cpu : allCpus())
    if (StringRef(cpu.triple).starts_with("x86_64") || cpu.triple == kArmTriple)
      cpus.push_back(cpu);
  return cpus;
}

static bool hasPrograms(uint64_t module) {
  return only == Kind::Both ? module % 2 == 1 : only == Kind::Programs;
}

static uint64_t programSeed(uint64_t number) {
  return stable_hash_combine(seed, number);
}

static std::vector<unsigned> stepsOf(uint64_t number) {
  return keptSteps.empty() ? allSteps(programSeed(number)) : keptSteps;
}

static bool passes(ArrayRef<Program> programs, const jit::Options &options,
                   bool quiet) {
  outs().flush();
  pid_t child = fork();
  if (child == 0) {
    if (quiet)
      close(STDERR_FILENO);
    alarm(kTimeoutSeconds);
    Error error = (backEnds ? checkObject : check)(programs, options);
    bool failed = static_cast<bool>(error);
    logAllUnhandledErrors(std::move(error), errs());
    _exit(failed);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    exitOnError(errorCodeToError(errnoAsErrorCode()));
  if (WIFSIGNALED(status) && !quiet)
    errs() << programs.front().title << ": " << strsignal(WTERMSIG(status))
           << "\n";
  return status == 0;
}

static void report(uint64_t number, ArrayRef<Program> programs,
                   const jit::Options &options, ArrayRef<unsigned> steps = {}) {
  bool isPipeline = options.lowering == jit::Lowering::Pipeline;
  std::string path = formatv("failure-{0}-{1}.mlir", seed.getValue(), number);
  std::string command = formatv(
      "deep-tile-differential --seed={0} --first={1} --cases={2} --only={3}{4}",
      seed.getValue(), number, programs.size(),
      hasPrograms(number / kCasesPerModule) ? "programs" : "contractions",
      backEnds ? " --back-ends" : "");
  if (!steps.empty())
    command += formatv(" --steps={0:$[,]}", iterator_range(steps));
  writeFile(path,
            formatv("// {0}\n// --deep-tile-{1}=\"{2}{3}\" at -O{4}{5}\n{6}",
                    command, isPipeline ? "pipeline" : "contraction-op",
                    formatTargetOptions(options),
                    isPipeline && options.expandInstructions
                        ? " expand-instructions"
                        : "",
                    options.optLevel,
                    options.throughC ? ", through the C function" : "",
                    moduleText(programs))
                .str());
  errs() << "FAILED: " << path << "\n";
}

/// Leaves out each step without which the program still fails.
static void shrinkAndReport(uint64_t number, const jit::Options &options) {
  std::vector<unsigned> steps = stepsOf(number);
  for (size_t position = steps.size(); position > 0 && steps.size() > 1;) {
    std::vector<unsigned> fewer = steps;
    fewer.erase(fewer.begin() + static_cast<int64_t>(--position));
    if (!passes(drawProgram(programSeed(number), fewer), options,
                /*quiet=*/true))
      steps = fewer;
  }
  Program program = drawProgram(programSeed(number), steps);
  passes(program, options, /*quiet=*/false);
  report(number, program, options, steps);
}

/// Runs the cases from `number` on, and returns how many failures it reported.
static uint64_t run(uint64_t number, ArrayRef<Program> programs,
                    const jit::Options &options) {
  if (programs.size() > 1 && passes(programs, options, /*quiet=*/true))
    return 0;
  uint64_t failures = 0;
  for (auto [offset, program] : enumerate(programs)) {
    bool shrinks = hasPrograms(number / kCasesPerModule);
    if (passes(program, options, /*quiet=*/shrinks))
      continue;
    if (shrinks)
      shrinkAndReport(number + offset, options);
    else
      report(number + offset, program, options);
    ++failures;
  }
  if (failures > 0 || programs.size() == 1)
    return failures;
  passes(programs, options, /*quiet=*/false);
  errs() << "these cases fail together, and pass one by one\n";
  report(number, programs, options);
  return 1;
}

static void dump(uint64_t module, ArrayRef<Program> programs,
                 const jit::Options &options) {
  exitOnError(errorCodeToError(sys::fs::create_directories(dumpFolder)));
  std::string stem = dumpFolder + "/" + std::to_string(module);
  writeFile(stem + ".mlir", driverModule(programs));
  writeFile(stem + ".options", formatTargetOptions(options));
  writeFile(stem + ".in", driverInput(programs));
}

static Cpu drawCpu(Random &random, uint64_t module) {
  if (!dumpFolder.empty())
    return findCpu(dumpCpu);
  if (backEnds)
    return backEndCpus()[module % backEndCpus().size()];
  return random.oneIn(4) ? allCpus().front() : random.pick(allCpus());
}

static jit::Options drawModuleOptions(Random &random, const Cpu &cpu,
                                      uint64_t module) {
  jit::Options options = drawOptions(random, cpu);
  if (hasPrograms(module) || backEnds) {
    options.lowering = jit::Lowering::Pipeline;
    options.throughC = random.oneIn(2);
    // This is the level that `deep-tile compile` ships.
    if (random.oneIn(3))
      options.optLevel = 3;
  }
  if (backEnds) {
    options.optLevel = 3;
    options.expandInstructions = false;
  }
  return options;
}

static Program draw(uint64_t number, const Target &target) {
  if (hasPrograms(number / kCasesPerModule))
    return drawProgram(programSeed(number), stepsOf(number));
  Random random({seed, number, 1});
  if (number % kCasesPerModule == 0)
    return drawGraph(random, target);
  return drawCase(random, target);
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Runs random contractions and whole programs against a reference, and "
      "writes each one that fails to failure-<seed>-<number>.mlir\n");
  // Teams may have more threads than the host has cores.
  setenv("OMP_WAIT_POLICY", "passive", /*overwrite=*/0);
  if (backEnds && cases.getNumOccurrences() == 0)
    cases = backEndCpus().size() * kCasesPerModule;
  bool dumps = !dumpFolder.empty();
  uint64_t failures = 0, end = first + cases;
  for (uint64_t number = first; number < end;) {
    uint64_t module = number / kCasesPerModule, start = number;
    Random forModule({seed, module, 0});
    Cpu cpu = drawCpu(forModule, module);
    jit::Options options = drawModuleOptions(forModule, cpu, module);
    std::vector<Program> programs;
    for (; number < end && number / kCasesPerModule == module; ++number)
      programs.push_back(draw(number, cpu.target));
    if (dumps)
      dump(module, programs, options);
    else
      failures += run(start, programs, options);
    if (!dumps && (number % 1000 == 0 || number == end))
      outs() << number - first << " cases, " << failures << " failures\n";
  }
  return failures > 0;
}
