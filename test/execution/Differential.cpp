//===- Differential.cpp - Random cases against the reference --------------===//
//
// Case number i depends on the seed and on i alone. Neighbouring cases share a
// target and a module, since that compiles faster. Each module runs in a child
// process, so that a crash is reported like any other failure.
//
//===----------------------------------------------------------------------===//

#include "test/execution/support/Process.h"
#include "test/execution/support/RandomGraph.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace deeptile;
using namespace deeptile::test;

static cl::OptionCategory category("Differential tester");
static cl::opt<uint64_t> seed("seed", cl::desc("Names the series of cases"),
                              cl::init(1), cl::cat(category));
static cl::opt<uint64_t> first("first", cl::desc("Number of the first case"),
                               cl::init(0), cl::cat(category));
static cl::opt<uint64_t> cases("cases", cl::desc("How many cases to run"),
                               cl::init(10000), cl::cat(category));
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

static bool passes(ArrayRef<Program> programs, const jit::Options &options,
                   bool quiet) {
  outs().flush();
  pid_t child = fork();
  if (child == 0) {
    if (quiet)
      close(STDERR_FILENO);
    alarm(kTimeoutSeconds);
    Error error = check(programs, options);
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
                   const jit::Options &options) {
  bool isPipeline = options.lowering == jit::Lowering::Pipeline;
  std::string path = formatv("failure-{0}-{1}.mlir", seed.getValue(), number);
  writeFile(path, formatv("// deep-tile-differential --seed={0} --first={1} "
                          "--cases={2}\n// --deep-tile-{3}=\"{4}{5}\" at -O{6}"
                          "\n{7}",
                          seed.getValue(), number, programs.size(),
                          isPipeline ? "pipeline" : "contraction-op",
                          formatTargetOptions(options),
                          isPipeline && options.expandInstructions
                              ? " expand-instructions"
                              : "",
                          options.optLevel, moduleText(programs))
                      .str());
  errs() << "FAILED: " << path << "\n";
}

/// Runs the cases from `number` on, and returns how many failures it reported.
static uint64_t run(uint64_t number, ArrayRef<Program> programs,
                    const jit::Options &options) {
  if (programs.size() > 1 && passes(programs, options, /*quiet=*/true))
    return 0;
  uint64_t failures = 0;
  for (auto [offset, program] : enumerate(programs)) {
    if (passes(program, options, /*quiet=*/false))
      continue;
    report(number + offset, program, options);
    ++failures;
  }
  if (failures > 0 || programs.size() == 1)
    return failures;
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

static const Cpu &findCpu(StringRef name) {
  for (const Cpu &cpu : allCpus())
    if (cpu.name == name)
      return cpu;
  reportFatalUsageError("the tests know no CPU called '" + name + "'");
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Runs random contractions, plans and targets against a reference, and "
      "writes each one that fails to failure-<seed>-<number>.mlir\n");
  bool dumps = !dumpFolder.empty();
  uint64_t failures = 0, end = first + cases;
  for (uint64_t number = first; number < end;) {
    uint64_t module = number / kCasesPerModule, start = number;
    Random forModule({seed, module, 0});
    Cpu cpu = dumps                ? findCpu(dumpCpu)
              : forModule.oneIn(2) ? allCpus().front()
                                   : forModule.pick(allCpus());
    jit::Options options = drawOptions(forModule, cpu);
    std::vector<Program> programs;
    for (; number < end && number / kCasesPerModule == module; ++number) {
      Random forCase({seed, number, 1});
      programs.push_back(number % kCasesPerModule == 0
                             ? drawGraph(forCase, cpu.target)
                             : drawCase(forCase, cpu.target));
    }
    if (dumps)
      dump(module, programs, options);
    else
      failures += run(start, programs, options);
    if (!dumps && (number % 1000 == 0 || number == end))
      outs() << number - first << " cases, " << failures << " failures\n";
  }
  return failures > 0;
}
