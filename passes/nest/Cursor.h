//===- Cursor.h - A linalg op on its way down a loop nest -------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_CURSOR_H
#define DEEPTILE_PASSES_NEST_CURSOR_H

#include "passes/nest/IndexBuilder.h"
#include "passes/nest/Tags.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace deeptile {

/// A part of an iteration space.
struct Box {
  llvm::SmallVector<Index> offsets, sizes;
  llvm::SmallVector<PossibleSizes> possibleSizes;
  /// The distance between its elements along each loop.
  llvm::SmallVector<Index> spacings;
};

/// Tiles an op on memrefs through TilingInterface, one loop at a time, and
/// keeps track of the part that is left. Tiling replaces the op, so the cursor
/// holds the only handle to it, and leaves the builder just before it.
class Cursor {
public:
  Cursor(IndexBuilder &b, mlir::linalg::LinalgOp op);

  /// Wraps the op in one scf.forall that cuts each loop into `steps`; 0 leaves
  /// a loop whole.
  mlir::scf::ForallOp distribute(llvm::ArrayRef<Index> steps);
  /// Wraps the op in an scf.for over `loop`.
  mlir::scf::ForOp split(unsigned loop, int64_t step);
  /// As split(), but each pass takes evenly spaced elements from the whole
  /// loop.
  mlir::scf::ForOp spread(unsigned loop, int64_t step);
  /// As split(), unless the loop never has more than one step to take.
  void splitIfLarger(unsigned loop, int64_t step);
  /// A cursor at a copy of the op, just before it.
  Cursor fork() const;

  mlir::linalg::LinalgOp op;
  Box box;

private:
  mlir::LoopLikeOpInterface tile(llvm::ArrayRef<Index> steps, bool parallel);

  IndexBuilder &b;
};

/// Makes an empty scf.execute_region that is marked with `tag`, and moves the
/// builder into it.
mlir::scf::ExecuteRegionOp beginRegion(IndexBuilder &b, llvm::StringRef tag);

/// Allocates where the builder is, and frees after `op`.
mlir::Value allocateAround(IndexBuilder &b, mlir::Operation *op, Index size,
                           mlir::Type element);

/// Runs `body` with the builder inside an scf.if on `condition`, or right here
/// if that is null. Returns the scf.if, if there is one.
mlir::scf::IfOp when(IndexBuilder &b, mlir::Value condition,
                     llvm::function_ref<void()> body);

/// Erases the ops in `region` that nothing needs, such as views of operands
/// that were tiled but then read from scratch.
void eraseDeadOps(mlir::RewriterBase &rewriter, mlir::Region &region);

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_CURSOR_H
