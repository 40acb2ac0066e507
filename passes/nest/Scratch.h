//===- Scratch.h - Packed copies of operands --------------------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_SCRATCH_H
#define DEEPTILE_PASSES_NEST_SCRATCH_H

#include "analysis/model/Schedule.h"
#include "passes/nest/Cursor.h"

namespace deeptile {

/// A memref, and the map from the problem's dimensions to its own.
struct View {
  mlir::Value buffer;
  mlir::AffineMap map;
};

/// Where the elements of one box of an operand lie in a flat buffer.
///
/// An interleaved factor is [panel][others][K][lane][depth]: its tile dimension
/// is cut into panels of one innermost block, whose lanes are its elements, and
/// K's into groups of the instruction's depth. A factor in rows is
/// [others][tile dimension][K], and sums are [others][columns].
struct Layout {
  Layout(IndexBuilder &b, const Problem &problem, const Schedule &schedule,
         Operand operand, llvm::ArrayRef<Index> box);

  /// For each of the problem's dimensions; for K's, of a whole group.
  llvm::SmallVector<Index> strides;
  Index size;
  int panelDim, depthDim;
  /// Elements in a panel, 0 if there are no panels, and the distance of two.
  int64_t panelWidth = 0;
  Index panelStride;
  int64_t depth = 1;
  /// The dimension with the largest stride inside a panel.
  int outermostDim = 0;
};

/// A box of an operand in a flat buffer.
struct Scratch {
  /// Where in `buffer` the first element of `box` is.
  Index offsetOf(IndexBuilder &b, const Problem &problem, const Box &box) const;
  /// A view of `box`, which lies within one panel.
  View view(IndexBuilder &b, const Problem &problem, const Box &box) const;
  /// A view of `size` consecutive elements.
  mlir::Value range(IndexBuilder &b, Index offset, Index size) const;

  Operand operand;
  Layout layout;
  mlir::Value buffer;
  /// The box that it holds now, and where in `buffer` that is.
  Box origin;
  Index start;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_SCRATCH_H
