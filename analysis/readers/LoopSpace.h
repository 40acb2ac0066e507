//===- LoopSpace.h - A contraction's loops, simplified ----------*- C++ -*-===//
//
// An op's loops become dimensions. Unit loops vanish, a loop that a map divides
// is split, and loops that are contiguous in every operand merge. In the
// result, each operand is an offset and one stride for each dimension, whatever
// transposes, broadcasts and blocking its map spelled.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_READERS_LOOPSPACE_H
#define DEEPTILE_ANALYSIS_READERS_LOOPSPACE_H

#include "analysis/readers/Body.h"

namespace deeptile {

/// An operand, and the indices at which the contraction's loops address it.
struct Addressed {
  mlir::Value value;
  mlir::AffineMap map;
};

/// The strides of a memref, or those that a tensor will have.
llvm::SmallVector<int64_t> stridesOf(mlir::ShapedType type);

/// The coefficients of `expr` for each of `rank` dimensions, then its constant
/// term. Empty unless it is linear.
llvm::SmallVector<int64_t> linearTerms(mlir::AffineExpr expr, unsigned rank);

class LoopSpace {
public:
  struct Dimension {
    Axis axis;
    /// The extent is `scale` times those of the op's `dynamicLoops`.
    int64_t scale;
    llvm::SmallVector<unsigned, 1> dynamicLoops;
    /// A linalg.index reads it, so it must keep its meaning.
    bool indexed = false;
  };

  /// Classifies the loops of `op`, which computes `body`.
  static llvm::Expected<LoopSpace> read(mlir::linalg::LinalgOp op,
                                        const Body &body);

  /// Drops and merges dimensions as far as all of `operands` allow, and makes
  /// sure that M, N and K each have one.
  void simplify(llvm::ArrayRef<Addressed> operands);
  /// Keeps the dimensions that `loop`, an expression of the op's loops, uses.
  void markIndexed(mlir::AffineExpr loop);
  void addDimension(Axis axis, int64_t extent);

  /// `expr`, an expression of the op's loops, in dimensions.
  mlir::AffineExpr rebase(mlir::AffineExpr expr) const;
  bool isLinear(mlir::AffineMap map) const;
  /// The stride of `operand` for each dimension, then its offset, when its own
  /// strides are `strides`. An entry is kDynamic if one of those that it uses
  /// is.
  llvm::SmallVector<int64_t> addressing(const Addressed &operand,
                                        llvm::ArrayRef<int64_t> strides) const;

  unsigned rank() const { return dims.size(); }
  llvm::SmallVector<Dimension> dims;

private:
  void splitDividedLoops(mlir::linalg::LinalgOp op);
  /// Removes dimension `dim`, taking it to be 0 in every address.
  void erase(unsigned dim);
  bool mergeOnePair(llvm::ArrayRef<Addressed> operands);

  /// For each loop, and each quotient and remainder of one that is split.
  llvm::DenseMap<mlir::AffineExpr, mlir::AffineExpr> replacements;
  mlir::MLIRContext *context = nullptr;
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_LOOPSPACE_H
