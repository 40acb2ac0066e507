//===- Decisions.h - The plans for all contractions in some IR --*- C++ -*-===//
//
// The pass carries these decisions out, and `deep-tile explain` prints them.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_READERS_DECISIONS_H
#define DEEPTILE_ANALYSIS_READERS_DECISIONS_H

#include "analysis/model/Plan.h"
#include "analysis/model/Variants.h"
#include "analysis/readers/Contraction.h"
#include "analysis/readers/TargetReader.h"

namespace deeptile {

struct PlannedVariant : Variant {
  /// The op's target, with one thread where more would not help or not nest.
  Target target;
  /// As it runs, which is not as it is pinned if a pin can't apply.
  Plan plan;
  /// The user fixed how threads divide the work.
  bool pinsThreads = false;
};

struct Decision {
  mlir::linalg::LinalgOp op;
  /// Empty if the op stays as it is, and then `reason` says why.
  std::optional<Contraction> match;
  std::string reason;
  /// What the op's own attributes fix.
  Pins pins = {};
  /// In the order in which they are tried; the last is the general one.
  std::vector<PlannedVariant> variants;
};

/// One decision for each linalg op at or in `root` that is a contraction or
/// reduces over several inputs, except those in finished nests. Fails, with an
/// error, on a bad setting. Constants are packed only if `root` is a module.
mlir::FailureOr<std::vector<Decision>> decide(mlir::Operation *root,
                                              const TargetOptions &options);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_DECISIONS_H
