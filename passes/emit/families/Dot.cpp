//===- Dot.cpp - Kernels with vectors along K -----------------------------===//

#include "passes/emit/Tile.h"

using namespace mlir;

namespace deeptile {
namespace {

class DotTile : public Tile {
  using Tile::Tile;

  Patch patchOf(const Strip &strip, Span depth) const override {
    return {c.at, depth, strip.span};
  }

  /// Each register becomes one element.
  SumPatches arrange(const Values &sums) override {
    int64_t width = countOf(columns);
    Span down = {c.spec.loop[c.grid.rowAxis], height},
         along = {c.spec.loop[c.grid.columnAxis], width};
    bool transposed =
        width == 1 || c.accessOf(Operand::C)->stride(down.loop) == 1;
    Patch patch =
        transposed ? Patch{c.at, down, along} : Patch{c.at, along, down};
    int64_t length = patch.lanes.size;
    Value all = sumRuns(
        b,
        llvm::map_to_vector(
            llvm::seq(countSums()),
            [&](int64_t i) {
              return sums[transposed ? i % length * width + i / length : i];
            }),
        lanes);
    return {{patch,
             llvm::map_to_vector(llvm::seq(patch.rows.size), [&](int64_t row) {
               return slice(b, all, row * length, length);
             })}};
  }
};

class DotCode : public FamilyCode {
  std::unique_ptr<Tile> makeTile(TileContext &c, const TileForm &form,
                                 const Piece &rows,
                                 const Piece &columns) override {
    return std::make_unique<DotTile>(c, form, rows, columns);
  }
};

} // namespace

std::unique_ptr<FamilyCode> makeDotCode(TileContext &) {
  return std::make_unique<DotCode>();
}

} // namespace deeptile
