//===- TargetReader.h - Options, DLTI and the host --------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_TARGETREADER_H
#define DEEPTILE_ANALYSIS_READERS_TARGETREADER_H

#include "analysis/model/Target.h"

#include "mlir/IR/Operation.h"

#include <map>
#include <string>

namespace deeptile {

/// What a user says of the target. 0 and "" leave a setting unset.
struct TargetOptions {
  int64_t threads = 0;
  std::string cpu, triple;
  int64_t l1CacheSize = 0, l2CacheSize = 0, l3CacheSize = 0;
  bool fastMath = false;
};

/// The target of `op`. An option wins over the DLTI description of the nearest
/// enclosing op that has one, which wins over the host. The host's caches are
/// used only when compiling for its own CPU. Reports bad settings at `op`.
mlir::FailureOr<Target> readTarget(mlir::Operation *op,
                                   const TargetOptions &options);

/// Reads the target once for all the ops of a module.
class TargetCache {
public:
  explicit TargetCache(TargetOptions options) : options(std::move(options)) {}

  /// Null, after an error, if a setting is bad.
  const Target *lookup(mlir::Operation *op);

private:
  TargetOptions options;
  std::map<mlir::Operation *, Target> targets;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_TARGETREADER_H
