//===- Survey.h - What the pipeline will decide -----------------*- C++ -*-===//
//
// Runs the pipeline up to the pass that plans, and asks that pass's own
// analyses what they make of each op.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_SURVEY_H
#define DEEPTILE_TOOLS_DEEP_TILE_SURVEY_H

#include "analysis/model/Cost.h"
#include "tools/jit/Module.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace deeptile::tool {

struct Choice {
  /// The run-time sizes that it serves; empty if it is the only one.
  std::string condition;
  /// With typical extents in place of dynamic ones.
  Problem problem;
  /// With only the threads that this plan may use.
  Target target;
  Plan plan;
  Estimate estimate;
};

/// A contraction, or an op that looks like one.
struct Finding {
  /// Empty and 0 if the op's location has none.
  std::string file;
  unsigned line = 0;
  /// The op's name in the source.
  std::string name;
  /// Its position in listSources(), unless the pipeline made it.
  std::optional<int64_t> source;

  /// Why it stays as it is. If this is set, nothing below is.
  std::string declined;
  Problem problem;
  Pins pins = {};
  std::vector<std::string> fused;
  std::vector<Choice> choices;

  /// "matmul.mlir:8: linalg.matmul".
  std::string heading() const;
};

struct Survey {
  Target target;
  std::vector<Finding> findings;

  /// What the target's threads could do in a cycle on this mix of types, or 0.
  double peakOperationsPerCycle() const;
};

Survey survey(const jit::Module &module, const jit::Options &options);

/// The ops that a finding may stem from, in a fixed order.
std::vector<mlir::Operation *> listSources(const jit::Module &module);
/// Marks each of them with its position and name, in attributes that outlast
/// inlining and fusion. Locations would too, but ops may share one. survey()
/// marks the ops that have no mark yet.
void numberSources(jit::Module &module);

/// Fails if the target has instructions that this machine lacks.
void requireHostCanRun(const jit::Module &module, const jit::Options &options);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_SURVEY_H
