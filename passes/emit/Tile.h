//===- Tile.h - One register tile of a kernel -------------------*- C++ -*-===//
//
// A tile has a static size. It knows which register holds which sum, and so how
// to load the factors for a step along K, and where the sums go in the end.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_TILE_H
#define DEEPTILE_PASSES_EMIT_TILE_H

#include "analysis/model/KernelFamily.h"
#include "passes/emit/Cover.h"
#include "passes/emit/Evaluator.h"
#include "passes/nest/Cursor.h"

#include <memory>

namespace deeptile {

/// What all tiles of one tile op share.
struct TileContext {
  TileContext(mlir::linalg::LinalgOp op, Body body, const KernelSpec &spec,
              const Target &target, bool expand);

  /// The access of `operand`, or of a factor's first input; null for a scalar.
  Access *accessOf(Operand operand);
  /// The factor on `axis` over `patch`, in the instruction's type.
  Values loadFactor(Axis axis, const Patch &patch);
  TileForm formOf(const Piece &rows, const Piece &columns) const {
    return spec.family().formOf(
        spec, grid, {rows.size, columns.size, columns.limit != nullptr});
  }

  IndexBuilder b;
  mlir::linalg::LinalgOp op;
  Body body;
  const KernelSpec &spec;
  const Instruction &instruction;
  RegisterGrid grid;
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

/// As it is, a tile with vectors along its columns. Families override the rest.
class Tile {
public:
  Tile(TileContext &context, const TileForm &form, const Piece &rows,
       const Piece &columns);
  virtual ~Tile() = default;

  /// Narrows the tile to `elements` rows from the context's position.
  void setHeight(int64_t elements);

  /// The registers of one set of sums.
  int64_t countSums() const { return countOf(rows) * form.vectors; }
  /// All sets of sums, before the first step.
  Values zeros();

  /// The register that the factor on `axis` gives to one instruction.
  mlir::Value loadOperand(Axis axis, Strip strip, Span depth);
  /// Adds the products of one step to `sums`, whose sets take turns.
  virtual void addProducts(Span depth, llvm::MutableArrayRef<mlir::Value> sums);
  /// Prefetches as much of each factor as `depth` elements of K consume.
  void prefetchFactors(int64_t depth);
  /// Adds all sets of sums up into one.
  virtual Values merge(Values sums);
  /// Takes one set of sums.
  virtual SumPatches arrange(const Values &sums);

  const TileForm form;
  llvm::SmallVector<Strip> rows, columns;
  /// Unless it is null, addProducts() keeps in it the least denormalKey() of
  /// the factor that the kernel searches.
  mlir::Value leastKey;

protected:
  /// What one instruction reads of a factor.
  virtual Patch patchOf(const Strip &strip, Span depth) const;
  void multiplyAdd(mlir::Value &sum, mlir::Value row, mlir::Value column);
  llvm::MutableArrayRef<mlir::Value>
  setFor(int64_t k, llvm::MutableArrayRef<mlir::Value> sums) const;

  TileContext &c;
  IndexBuilder &b;
  int64_t height = 0;
  /// Lanes of a register of sums.
  int64_t lanes;

private:
  llvm::SmallVector<Strip> cutIntoStrips(Axis axis, const Piece &piece,
                                         int64_t unit) const;
};

/// The code of a kernel family, for one tile op.
class FamilyCode {
public:
  virtual ~FamilyCode() = default;

  virtual std::unique_ptr<Tile> makeTile(TileContext &context,
                                         const TileForm &form,
                                         const Piece &rows,
                                         const Piece &columns) {
    return std::make_unique<Tile>(context, form, rows, columns);
  }
  /// Comes before the tiles that share a piece of the outer axis.
  virtual void beginOuter(const Piece &outer) {}
  /// The sums of `tile`, if the family has its own loop along K.
  virtual std::optional<Values> multiply(Tile &tile) { return std::nullopt; }
};

/// Each is null if the tile op does not suit the family.
std::unique_ptr<FamilyCode> makeBroadcastCode(TileContext &context);
std::unique_ptr<FamilyCode> makeDotCode(TileContext &context);
std::unique_ptr<FamilyCode> makeSignTablesCode(TileContext &context);

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_TILE_H
