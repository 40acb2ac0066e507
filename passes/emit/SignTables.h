//===- SignTables.h - Exact sums of bytes from a saturating product -------===//
//
// vpmaddubsw multiplies unsigned bytes by signed ones, twice as many as any
// other AVX2 instruction, but saturates each pair's sum. It can't if the
// unsigned ones are at most 128, as the magnitudes of signed bytes are:
//
//   a0 b0 + a1 b1 = sign(a0) (|a0| b0 + |a1|  b1)       if the signs agree
//                 = sign(a0) (|a0| b0 + |a1| ~b1) - a1  if they differ
//
// The vpmaddwd that adds up two pairs multiplies by the signs for free. So a
// kernel keeps each step of the columns in four versions, one for each way that
// two pairs can agree, and each step of a row looks its version up. An unsigned
// factor is taken as 128 plus a signed one. What that and the a1s add depends
// on the row or on the column alone, and is where the sums start.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_EMIT_SIGNTABLES_H
#define DEEPTILE_PASSES_EMIT_SIGNTABLES_H

#include "passes/emit/Tile.h"

namespace deeptile {

class SignTables {
public:
  /// Whether the tile op has a shape that tables can be made for.
  static bool suit(TileContext &context);

  /// Allocates both tables, and fills that of the rows.
  explicit SignTables(TileContext &context);

  /// Fills the table of the columns with those of `tile`.
  void fillColumns(Tile &tile);
  /// The sums of `tile`, which is one row of those columns.
  Values multiply(Tile &tile);

private:
  /// Each has a word for each step of a row.
  enum Plane : uint8_t { Magnitudes, Signs, Versions, PlaneCount };

  void fillRow();
  Values loadColumns(Tile &tile, llvm::ArrayRef<Strip> strips, int64_t depth);
  void storeVersions(Index step, int64_t vector, mlir::Value bytes);
  void fillVectors(Tile &tile, int64_t first, int64_t count, int64_t depth);
  void prefetchColumns();
  mlir::Value noteSteps(const Piece &piece, mlir::Value start);
  Index inRow(Plane plane, Index step);
  Index inColumns(Index step, int64_t version, int64_t vector);
  mlir::Value load(mlir::Value table, Index at);
  void store(mlir::Value table, Index at, mlir::Value vector);
  mlir::Value words(uint32_t word);
  mlir::Value as(int64_t bits, mlir::Value vector);
  mlir::Value addPairs(mlir::Value sums, mlir::Value x, mlir::Value y);
  mlir::Value addProducts(mlir::Value sums, mlir::Value magnitudes,
                          mlir::Value bytes, mlir::Value signs);
  mlir::Value addBiasProducts(mlir::Value sums, mlir::Value bytes);
  bool isUnsigned(Axis axis) const;

  TileContext &c;
  IndexBuilder &b;
  int64_t rowLoop, k;
  /// The most steps along K, and the words in a vector, a plane and a version.
  int64_t steps, lanes, planeWords, versionWords;
  mlir::Value rows, columns;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_EMIT_SIGNTABLES_H
