//===- Access.h - Loads and stores of small patches -------------*- C++ -*-===//
//
// Kernels, packing and epilogues all touch memory through this. Given a patch
// of the iteration space, it picks the best way that an operand's strides
// allow: whole vectors, a broadcast, a transposition in registers, or single
// elements. It never touches an element outside the patch.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_ACCESS_H
#define DEEPTILE_PASSES_EMIT_ACCESS_H

#include "passes/emit/Shuffles.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace deeptile {

/// Consecutive iterations of one loop.
struct Span {
  /// -1 for the one iteration of no loop.
  int64_t loop = -1;
  int64_t size = 1;
  /// How far past the patch's position it starts.
  int64_t shift = 0;
  /// For lanes: if not null, how much further they start at run time.
  mlir::Value extraShift = nullptr;
};

/// `rows.size` vectors of `lanes.size` elements.
struct Patch {
  /// A position in each loop.
  llvm::ArrayRef<Index> at;
  Span lanes, rows;
  /// If not null, only this many lanes exist, and at least one does.
  mlir::Value limit = nullptr;
  /// The rows are interleaved into one vector.
  bool interleaved = false;
};

class Access {
public:
  /// Whether `operand` is strided, with a linear map. In a nest, one loop may
  /// also be cut into groups, as interleaved panels have it.
  static bool supports(mlir::linalg::LinalgOp op, mlir::OpOperand &operand);

  Access(IndexBuilder &b, mlir::linalg::LinalgOp op, mlir::OpOperand &operand);

  /// The elements between neighbours in `loop`, or kDynamic.
  int64_t stride(int64_t loop) const;
  /// The loop that is cut into groups, or -1, and the size of a group.
  int64_t groupedLoop = -1, group = 1;
  /// The type of an element in memory: an integer where LLVM handles the real
  /// one badly in vectors.
  mlir::Type stored;

  /// Each row as a vector, or as one scalar if its lanes are all the same. An
  /// element type that no vector holds gives a scalar for each lane of each
  /// row.
  Values load(const Patch &patch);
  /// Takes rows in any form that load() gives.
  void store(const Patch &patch, llvm::ArrayRef<mlir::Value> rows);
  /// Prefetches `bytes`, starting `ahead` bytes past the first element of a
  /// row.
  void prefetch(const Patch &patch, int64_t row, int64_t ahead, int64_t bytes);

  bool holdsVectors() const;

private:
  Index distance(int64_t loop, Index steps);
  mlir::Value address(const Patch &patch, int64_t row, int64_t lane);
  bool isContiguous(const Span &span) const;
  mlir::Value makeMask(int64_t lanes, Index count);
  mlir::Value loadRun(mlir::Value address, int64_t size,
                      mlir::Value limit = nullptr);
  void storeRun(mlir::Value address, mlir::Value vector);
  void storeUpToLimit(const Patch &patch, Values rows);
  Values loadRows(const Patch &patch);
  mlir::Value loadInterleaved(const Patch &patch);
  void storeRows(Patch patch, llvm::ArrayRef<mlir::Value> rows);
  mlir::Value reinterpret(mlir::Value value, mlir::Type to);

  IndexBuilder &b;
  mlir::Type element;
  /// The operand's whole buffer, as one dimension.
  mlir::Value flat;
  Index offset, groupStride;
  llvm::SmallVector<Index> strides;
  /// The last position whose address was computed, where, and to what.
  llvm::SmallVector<Index> cachedAt;
  mlir::Block *cachedIn = nullptr;
  Index cachedAddress;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_ACCESS_H
