//===- Cpus.cpp - CPUs that between them have every instruction -----------===//

#include "test/execution/support/Cpus.h"

#include "analysis/readers/TargetReader.h"

#include "mlir/IR/BuiltinOps.h"

using namespace llvm;

namespace deeptile::test {

jit::Options Cpu::select(jit::Options options) const {
  options.triple = triple;
  options.cpu = name;
  return options;
}

bool Cpu::runsOnHost() const {
  return all_of(instructionTable(), [&](const Instruction &row) {
    return !row.runsOn(target) || *row.feature == '\0' ||
           allCpus().front().target.has(row.feature);
  });
}

ArrayRef<Cpu> allCpus() {
  static const std::vector<Cpu> cpus = [] {
    jit::Module module = cantFail(jit::Module::parse(""));
    std::vector<Cpu> list;
    auto add = [&](const char *triple, ArrayRef<const char *> names) {
      for (const char *name : names) {
        TargetOptions options;
        options.triple = triple;
        options.cpu = name;
        list.push_back({triple, name, *readTarget(module.op(), options)});
      }
    };
    add("", {""});
    add("x86_64-linux-gnu",
        {"x86-64", "sandybridge", "x86-64-v3", "alderlake", "skylake-avx512",
         "cascadelake", "znver4", "znver5", "sapphirerapids", "arrowlake"});
    add(kArmTriple,
        {"cortex-a53", "neoverse-n1", "neoverse-v1", "neoverse-v2"});
    add("riscv64-linux-gnu", {"generic-rv64"});
    return list;
  }();
  return cpus;
}

const Cpu &findCpu(StringRef name) {
  for (const Cpu &cpu : allCpus())
    if (cpu.name == name)
      return cpu;
  reportFatalUsageError("the tests know no CPU called '" + name + "'");
}

static std::string spell(Element element) {
  const char *prefix = element.kind == Element::Float    ? "f"
                       : element.kind == Element::BFloat ? "bf"
                       : element.kind == Element::Signed ? "i"
                                                         : "u";
  return prefix + std::to_string(element.bits);
}

std::string typesOf(const Instruction &row) {
  return spell(row.lhs) + " " + spell(row.rhs) + " " + spell(row.sum);
}

} // namespace deeptile::test
