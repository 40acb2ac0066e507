//===- Variants.h - Plans to choose from at run time ------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_MODEL_VARIANTS_H
#define DEEPTILE_ANALYSIS_MODEL_VARIANTS_H

#include "analysis/model/Problem.h"

#include <optional>
#include <vector>

namespace deeptile {

/// A class of run-time sizes that one plan serves.
struct Variant {
  /// When it applies, such as "if M <= 12" or "otherwise".
  std::string describe() const;

  /// The class: sizes whose extents on `axes` multiply to at most `limit`. With
  /// no axes, it is every size that no earlier variant took.
  std::vector<Axis> axes;
  int64_t limit = 0;
  /// The problem with its dynamic extents set to typical ones of the class.
  Problem problem;
  /// Too small to be worth waking a thread.
  bool serial = false;
  /// Instead, the class is any size with zero points too large for the others.
  bool largeScalars = false;
};

/// The variants of `problem` in the order in which they are tried. The last is
/// the general one, and a static problem has no other.
std::vector<Variant> listVariants(const Problem &problem);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_VARIANTS_H
