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

/// A packed layout with the strides that it has for one box.
struct Layout : PackedLayout {
  Layout(IndexBuilder &b, const PackedLayout &packed,
         llvm::ArrayRef<Index> box);

  /// Its dimensions, in the order in which views have them.
  llvm::SmallVector<unsigned> dims;
  /// For each of the problem's dimensions; for K's, of a whole group.
  llvm::SmallVector<Index> strides;
  Index size, panelStride;
  /// The dimension with the largest stride inside a panel.
  int outermostDim = 0;
};

/// A box of an operand in a flat buffer.
struct Scratch {
  /// Where in `buffer` the first element of `box` is.
  Index offsetOf(IndexBuilder &b, const Box &box) const;
  /// A view of `box`, which lies within one panel.
  View view(IndexBuilder &b, const Box &box) const;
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
