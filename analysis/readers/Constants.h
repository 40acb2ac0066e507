//===- Constants.h - The factors that are known at compile time -*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_CONSTANTS_H
#define DEEPTILE_ANALYSIS_READERS_CONSTANTS_H

#include "analysis/readers/Decisions.h"

#include "llvm/ADT/StringMap.h"

namespace deeptile {

/// The bytes of a global that is one of a contraction's `constants`.
llvm::ArrayRef<char> rawData(mlir::memref::GlobalOp global);

/// Keeps each constant stored once: it is packed only if all its uses are
/// factors that see it alike, and then they all share the first one's layout.
class ConstantUses {
public:
  /// Sets the `constants` of each match, if `root` is a module.
  ConstantUses(mlir::Operation *root,
               llvm::MutableArrayRef<Decision> decisions);

  /// `problem`, which is one of `match`, with what is known of its constants.
  Problem describe(const Contraction &match, Problem problem);
  /// Makes `problem` and `pins` keep to the layouts that are already chosen.
  void constrain(const Contraction &match, Problem &problem, Pins &pins);
  void record(const Contraction &match, const PlannedVariant &variant);

private:
  struct Constant {
    int64_t otherUses = 0;
    std::vector<int64_t> view;
    std::optional<Plan> first;
  };
  /// Null unless `global` may be packed.
  Constant *find(mlir::memref::GlobalOp global);

  llvm::StringMap<Constant> constants;
  /// Of the bf16 constants that have been searched.
  llvm::DenseMap<mlir::Operation *, Denormals> denormals;
  /// Of all that contractions read.
  double totalBytes = 0;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_CONSTANTS_H
