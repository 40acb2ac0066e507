//===- Tile.h - One register tile of a kernel -------------------*- C++ -*-===//
//
// A tile has a static size. It knows which register holds which sum, and so how
// to load the factors for a step along K, and where the sums go in the end.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_TILE_H
#define DEEPTILE_PASSES_EMIT_TILE_H

#include "analysis/model/RegisterTile.h"
#include "passes/emit/Cover.h"
#include "passes/emit/Evaluator.h"
#include "passes/nest/Cursor.h"

namespace deeptile {

/// What all tiles of one tile op share.
struct TileContext {
  TileContext(mlir::linalg::LinalgOp op, Body body, const TileTag &tag,
              const Target &target, bool expand);

  /// The access of `operand`, or of a factor's first input; null for a scalar.
  Access *accessOf(Operand operand);
  /// The factor on `axis` over `patch`, in the instruction's type.
  Values loadFactor(Axis axis, const Patch &patch);

  IndexBuilder b;
  mlir::linalg::LinalgOp op;
  Body body;
  const TileTag &tag;
  const Instruction &instruction;
  RegisterGrid grid;
  /// The elements along each axis that one pass of the loops covers.
  PerAxis<int64_t> size;
  /// Whether intrinsics are spelled out in portable ops.
  bool expand;
  Accesses accesses;
  Box box;
  /// The position of the code that is being emitted.
  llvm::SmallVector<Index> at;
};

/// Patches of C, each with one vector of sums for each of its rows.
using SumPatches = llvm::SmallVector<std::pair<Patch, Values>>;

/// The part of the tile's height or width that one register covers.
struct Strip {
  Span span;
  mlir::Value limit;
  /// Of its registers, if it is a column.
  int64_t lanes;
};

class Tile {
public:
  Tile(TileContext &context, const Piece &rows, const Piece &columns);

  /// Narrows the tile to `elements` rows from the context's position.
  void setHeight(int64_t elements);

  /// The registers of one set of sums.
  int64_t countSums() const { return countOf(rows) * form.vectors; }
  /// All sets of sums, before the first step.
  Values zeros();

  /// The register that the factor on `axis` gives to one instruction.
  mlir::Value loadOperand(Axis axis, Strip strip, Span depth);
  /// Adds the products of one step to `sums`, whose sets take turns.
  void addProducts(Span depth, llvm::MutableArrayRef<mlir::Value> sums);
  /// Prefetches as much of each factor as `depth` elements of K consume.
  void prefetchFactors(int64_t depth);
  /// Adds all sets of sums up into one.
  Values merge(Values sums);
  /// Takes one set of sums.
  SumPatches arrange(const Values &sums);

  const TileForm form;
  llvm::SmallVector<Strip> rows, columns;

private:
  llvm::SmallVector<Strip> cutIntoStrips(Axis axis, const Piece &piece,
                                         int64_t unit) const;

  void multiplyAdd(mlir::Value &sum, mlir::Value row, mlir::Value column);

  void addStackedProducts(Span depth, llvm::MutableArrayRef<mlir::Value> sums);
  void addPairedProducts(Span depth, llvm::MutableArrayRef<mlir::Value> sums);
  llvm::MutableArrayRef<mlir::Value>
  setFor(int64_t k, llvm::MutableArrayRef<mlir::Value> sums) const;
  SumPatches arrangeDots(const Values &sums);

  TileContext &c;
  IndexBuilder &b;
  int64_t height = 0;
  /// Lanes of a register of sums, and of a segment of one.
  int64_t lanes, segment;
  /// The columns' operands that a block has already, by their place along K.
  llvm::DenseMap<std::pair<mlir::Block *, void *>, Values> pairedSteps;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_TILE_H
