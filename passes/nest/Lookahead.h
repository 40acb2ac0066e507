//===- Lookahead.h - Fetches what the next tiles will read ------*- C++ -*-===//
//
// Hardware prefetchers follow a few long runs. A block of a transposed or wide
// operand is many short ones, and whoever reads it first waits for each. So the
// tile ops that work on one block each prefetch a share of the next.
//
// A share is a loop of memref.prefetch, tagged kAheadAttr, before the tile op.
// The emitter deals its passes out over the kernel's steps along K.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_NEST_LOOKAHEAD_H
#define DEEPTILE_PASSES_NEST_LOOKAHEAD_H

#include "passes/nest/Product.h"
#include "passes/nest/Scratch.h"

namespace deeptile {

class Lookahead {
public:
  Lookahead(IndexBuilder &b, const Product &product, const Problem &problem,
            const Schedule &schedule, const Cursor &cursor)
      : b(b), product(product), problem(problem), s(schedule), cursor(cursor) {}

  /// Lists where the lines of a block of `operand` lie, in memory that
  /// `allocate` gives. Must come before the first loop.
  void prepare(Operand operand,
               llvm::function_ref<mlir::Value(int64_t)> allocate);
  /// Notes that the cursor has moved into `loop`.
  void enter(mlir::scf::ForOp loop) { loops.push_back(loop); }
  /// Builds the shares of the prepared operands, for the cursor's tile op.
  void prefetchBlocks();
  /// Likewise for the next panel of a constant, which comes from memory.
  void prefetchPanel(const Scratch &constant);

private:
  /// The offsets of a block's lines from its first element in `view`. The table
  /// is null if they follow each other.
  struct Lines {
    mlir::Value view, table;
    int64_t count = 0;
  };
  llvm::SmallVector<Index> blockOffsets(int position, bool next);
  void buildShare(int position, int64_t lines,
                  llvm::function_ref<void(mlir::Value)> prefetch);

  IndexBuilder &b;
  const Product &product;
  const Problem &problem;
  const Schedule &s;
  const Cursor &cursor;
  llvm::SmallVector<mlir::scf::ForOp> loops;
  PerOperand<Lines> prepared;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_LOOKAHEAD_H
