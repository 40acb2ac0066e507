//===- BareFlags.cpp - A plugin's passes as mlir-opt flags ----------------===//
//
// A *pass list* is a command-line option whose literals are the names of
// passes. mlir-opt's pass flags are the literals of a pass list with no name.
// The type of a pass list is private to MLIR's PassRegistry.cpp, so this file
// mirrors its layout, and changes a list only if a known pass reads back as
// itself through the mirror.
//
//===----------------------------------------------------------------------===//

#include "plugin/BareFlags.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/CommandLine.h"

namespace cl = llvm::cl;
using llvm::StringRef;

namespace {
/// What a literal of a pass list stands for.
struct PassArgument {
  const mlir::PassRegistryEntry *entry = nullptr;
  StringRef options;
};
} // namespace

template <>
struct llvm::cl::OptionValue<PassArgument> final
    : OptionValueBase<PassArgument, /*isClass=*/true> {
  OptionValue() = default;
  OptionValue(const PassArgument &value) : value(value) {}

  bool hasValue() const { return true; }
  const PassArgument &getValue() const { return value; }
  void setValue(const PassArgument &newValue) { value = newValue; }

private:
  void anchor() override {}

  PassArgument value;
};

namespace {
/// MLIR's parser is a subclass, so the mirror ends with the parser's own
/// fields.
using PassList = cl::list<PassArgument, bool, cl::parser<PassArgument>>;
} // namespace

/// The pass or pipeline that `name` stands for in `list`, which has it.
static const mlir::PassRegistryEntry *readLiteral(PassList &list,
                                                  StringRef name) {
  PassArgument argument;
  list.getParser().parse(list, name, name, argument);
  return argument.entry;
}

static constexpr llvm::StringLiteral knownPass = "canonicalize";

/// The pass list that handles `flag`, or null if the host has no such list.
static PassList *findPassList(StringRef flag) {
  auto *list = static_cast<PassList *>(cl::getRegisteredOptions().lookup(flag));
  const mlir::PassInfo *known = mlir::PassInfo::lookup(knownPass);
  return list && known && readLiteral(*list, knownPass) == known ? list
                                                                 : nullptr;
}

static void addMissingLiterals(PassList &from, PassList &to) {
  cl::parser<PassArgument> &source = from.getParser(), &sink = to.getParser();
  for (unsigned i : llvm::seq(source.getNumOptions())) {
    StringRef name = source.getOption(i);
    if (sink.findOption(name) == sink.getNumOptions())
      sink.addLiteralOption(name, PassArgument{readLiteral(from, name), {}},
                            source.getDescription(i));
  }
}

void deeptile::addBareFlags() {
  // MLIR cannot enumerate its registry, but a new pass list holds all of it.
  constexpr llvm::StringLiteral scratchFlag = "deep-tile-registered-passes";
  mlir::PassNameCLParser scratch(scratchFlag, "");
  PassList *registered = findPassList(scratchFlag);
  cl::getRegisteredOptions().lookup(scratchFlag)->removeArgument();
  if (!registered)
    return;

  for (StringRef flag : std::initializer_list<StringRef>{
           knownPass, "mlir-print-ir-before", "mlir-print-ir-after"})
    if (PassList *list = findPassList(flag))
      addMissingLiterals(*registered, *list);
}
