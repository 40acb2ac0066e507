//===- Commands.h - The tool's four commands --------------------*- C++ -*-===//
//
// Each returns once its job is done, or exits with a message. docs/tool.md is
// the manual.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_COMMANDS_H
#define DEEPTILE_TOOLS_DEEP_TILE_COMMANDS_H

#include "tools/deep-tile/Arguments.h"
#include "tools/jit/Module.h"

namespace deeptile::tool {

/// What every command starts from.
struct Program {
  jit::Module module;
  jit::Options options;
  /// Empty if the user named none.
  std::string entry;
};

struct RunRequest {
  Inputs inputs;
  std::vector<std::string> outputs;
  bool check = false;
  bool bench = false;
};
void run(const Program &program, const RunRequest &request);

struct CompileRequest {
  std::string output;
  /// Either may be empty.
  std::string header, name;
};
void compile(Program program, const CompileRequest &request);

struct ExplainRequest {
  bool json = false;
  /// May be empty.
  std::string svg;
};
void explain(const Program &program, const ExplainRequest &request);

struct TuneRequest {
  Inputs inputs;
  std::string output;
  double seconds = 0;
};
void tune(const Program &program, const TuneRequest &request);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_COMMANDS_H
