//===- Main.cpp - The command line of deep-tile ---------------------------===//

#include "tools/deep-tile/Commands.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Files.h"
#include "tools/deep-tile/Shapes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

namespace deeptile::tool {

namespace {
struct CommandLine {
  cl::SubCommand run{"run", "Compile a function in memory and call it"};
  cl::SubCommand compile{"compile",
                         "Write a library or an object, and a C header"};
  cl::SubCommand explain{"explain", "Show the plan for each contraction"};
  cl::SubCommand tune{"tune", "Time many plans and pin the fastest"};
  cl::SubCommandGroup all{&run, &compile, &explain, &tune};
  cl::SubCommandGroup running{&run, &tune};
  cl::SubCommandGroup writing{&compile, &tune};
  cl::SubCommandGroup generating{&run, &compile, &tune};
  cl::OptionCategory own{"Options"};
  cl::OptionCategory target{
      "Target options",
      "Each overrides the module's DLTI description, which overrides the host"};

  cl::opt<std::string> file{
      cl::Positional, cl::Required, cl::sub(all),
      cl::desc("<MLIR text or bytecode; - for standard input>")};
  cl::opt<std::string> entry{
      "entry", cl::sub(all), cl::cat(own), cl::value_desc("name"),
      cl::desc("The function to use, if the file has several")};
  cl::opt<unsigned> optLevel{"O",
                             cl::Prefix,
                             cl::init(3),
                             cl::sub(generating),
                             cl::cat(own),
                             cl::value_desc("0..3"),
                             cl::desc("LLVM's optimization level (default 3)")};
  cl::opt<bool> fastMath{
      "fast-math", cl::sub(all), cl::cat(own),
      cl::desc("Allow the looser arithmetic that docs/reference.md lists")};

  cl::opt<int64_t> threads{"threads", cl::sub(all), cl::cat(target),
                           cl::value_desc("count"),
                           cl::desc("The number of threads")};
  cl::opt<std::string> cpu{"cpu", cl::sub(all), cl::cat(target),
                           cl::value_desc("name"),
                           cl::desc("LLVM's name of the CPU, such as znver3")};
  cl::opt<std::string> triple{
      "triple", cl::sub(all), cl::cat(target), cl::value_desc("name"),
      cl::desc("The target triple, such as aarch64-linux-gnu")};
  cl::opt<int64_t> l1{"l1-cache-size", cl::sub(all), cl::cat(target),
                      cl::value_desc("bytes"),
                      cl::desc("The size of the L1 data cache")};
  cl::opt<int64_t> l2{"l2-cache-size", cl::sub(all), cl::cat(target),
                      cl::value_desc("bytes"),
                      cl::desc("The size of the L2 cache")};
  cl::opt<int64_t> l3{"l3-cache-size", cl::sub(all), cl::cat(target),
                      cl::value_desc("bytes"),
                      cl::desc("The size of the L3 cache")};

  cl::list<std::string> inputs{
      "input", cl::sub(running), cl::cat(own), cl::value_desc("value"),
      cl::desc("The next argument: a .npy file, a shape such as 64x128,\n"
               "a number for a scalar, or 'random' (the default)")};
  cl::opt<uint64_t> seed{"seed", cl::sub(running), cl::cat(own),
                         cl::value_desc("number"),
                         cl::desc("The seed of the random data (default 0)")};
  cl::list<std::string> outputs{
      "output", cl::sub(run), cl::cat(own), cl::value_desc("file.npy"),
      cl::desc("Where the next output goes: the results, then the\n"
               "memrefs that the function writes")};
  cl::opt<bool> check{
      "check", cl::sub(run), cl::cat(own),
      cl::desc("Fail unless an untiled run gives the same outputs")};
  cl::opt<bool> bench{"bench", cl::sub(run), cl::cat(own),
                      cl::desc("Print the time, GFLOP/s and share of peak")};

  cl::opt<std::string> output{
      "o",
      cl::Required,
      cl::sub(writing),
      cl::cat(own),
      cl::value_desc("file"),
      cl::desc("What to write: .so, .o, .s or .ll for compile; MLIR for tune")};
  cl::opt<std::string> header{"header", cl::sub(compile), cl::cat(own),
                              cl::value_desc("file.h"),
                              cl::desc("Also write a header for C and C++")};
  cl::opt<std::string> name{
      "name", cl::sub(compile), cl::cat(own), cl::value_desc("name"),
      cl::desc("The C function's name (default: the MLIR function's)")};
  cl::opt<bool> json{"json", cl::sub(explain), cl::cat(own),
                     cl::desc("Print JSON, for scripts")};
  cl::opt<std::string> svg{"svg", cl::sub(explain), cl::cat(own),
                           cl::value_desc("file.svg"),
                           cl::desc("Also draw the tiles of A, B and C")};
  cl::opt<double> seconds{"seconds",
                          cl::init(30),
                          cl::sub(tune),
                          cl::cat(own),
                          cl::value_desc("time"),
                          cl::desc("How long to search (default 30)")};
};
} // namespace

static void parse(CommandLine &flags, int argc, char **argv) {
  for (cl::SubCommand *command : cl::getRegisteredSubcommands())
    cl::HideUnrelatedOptions({&flags.own, &flags.target}, *command);
  cl::SetVersionPrinter([](raw_ostream &os) {
    os << "deep-tile " DEEP_TILE_VERSION "\nLLVM and MLIR " LLVM_VERSION_STRING
       << "\nHost: " << sys::getProcessTriple() << ", " << sys::getHostCPUName()
       << "\n";
  });
  cl::ParseCommandLineOptions(
      argc, argv, "compiles MLIR's linalg contractions to fast CPU code\n");
  if (!flags.run && !flags.compile && !flags.explain && !flags.tune)
    fail("choose a command: run, compile, explain or tune. See --help");
  if (flags.optLevel > 3)
    fail("-O must be 0, 1, 2 or 3");
  if (!std::isfinite(flags.seconds) || flags.seconds <= 0)
    fail("--seconds must be a positive number");
  for (cl::opt<int64_t> *flag :
       {&flags.threads, &flags.l1, &flags.l2, &flags.l3})
    if (flag->getNumOccurrences() > 0 && *flag <= 0)
      fail("--" + flag->ArgStr + " must be positive");
  // These go into the text of a pass pipeline.
  for (cl::opt<std::string> *flag : {&flags.cpu, &flags.triple})
    if (!all_of(*flag, [](char c) {
          return isAlnum(c) || StringRef("-_.").contains(c);
        }))
      fail("unknown " + flag->ArgStr + " '" + *flag + "'");
}

static jit::Module load(const std::string &path) {
  std::unique_ptr<MemoryBuffer> file = readFile(path);
  BlameInput blame("MLIR can't read the input: it nests too deeply, or it is "
                   "damaged bytecode");
  return orFail(jit::Module::parse(std::move(file)));
}

static void dispatch(int argc, char **argv) {
  CommandLine flags;
  parse(flags, argc, argv);
  Program program{
      load(flags.file), {}, StringRef(flags.entry).ltrim('@').str()};
  program.options.optLevel = flags.optLevel;
  program.options.fastMath = flags.fastMath;
  program.options.threads = flags.threads;
  program.options.cpu = flags.cpu;
  program.options.triple = flags.triple;
  program.options.l1CacheSize = flags.l1;
  program.options.l2CacheSize = flags.l2;
  program.options.l3CacheSize = flags.l3;
  // tune writes the whole module back, and may do so in place.
  if (!flags.tune)
    protectInput(flags.file);
  if (!program.entry.empty() && !flags.tune)
    keepOnly(program.module,
             orFail(program.module.signature(program.entry)).name);

  Inputs inputs{flags.inputs, flags.seed};
  if (flags.run)
    run(program, {inputs, flags.outputs, flags.check, flags.bench});
  else if (flags.explain)
    explain(program, {flags.json, flags.svg});
  else if (flags.tune)
    tune(program, {inputs, flags.output, flags.seconds});
  else
    compile(std::move(program), {flags.output, flags.header, flags.name});
}

} // namespace deeptile::tool

int main(int argc, char **argv) {
  deeptile::tool::installFailureHandlers();
  InitLLVM llvm(argc, argv);
  setBugReportMsg("This is a fault in deep-tile. Please report it, with the "
                  "input and the trace below.\n");
  deeptile::tool::dispatch(argc, argv);
}
