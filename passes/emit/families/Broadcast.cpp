//===- Broadcast.cpp - Kernels with vectors along M or N ------------------===//

#include "passes/emit/Tile.h"

using namespace mlir;

namespace deeptile {
namespace {

/// Each segment holds a stretch of one row along K, and broadcasts its elements
/// one after another.
class StackedTile : public Tile {
  using Tile::Tile;

  void addProducts(Span depth, MutableArrayRef<Value> sums) override {
    int64_t segment = form.stepDepth;
    Values steps =
        c.loadFactor(c.grid.columnAxis, {c.at, columns[0].span, depth});
    for (Value &step : steps)
      step = repeat(b, step, lanes);
    for (auto [r, strip] : llvm::enumerate(rows)) {
      Values stretches =
          c.loadFactor(c.grid.rowAxis, {c.at, depth, strip.span});
      for (Value &stretch : stretches)
        stretch = pad(b, stretch, segment);
      stretches.resize(form.stack, Value(stretches.back()));
      Value all = concat(b, stretches);
      for (int64_t k = 0; k < depth.size; ++k)
        multiplyAdd(
            setFor(depth.shift + k, sums)[r],
            shuffle(b, all, all, lanes,
                    [&](int64_t i) { return i / segment * segment + k; }),
            steps[k]);
    }
  }
};

/// Even lanes multiply by the first of two steps, and odd lanes by the second.
/// Each lane does that for its own column, and then for its neighbour's.
class PairedTile : public Tile {
  using Tile::Tile;

  void addProducts(Span depth, MutableArrayRef<Value> sums) override {
    if (depth.size != 2)
      return Tile::addProducts(depth, sums);
    Index k = b.add(c.at[depth.loop], b.index(depth.shift));
    Values &steps = pairedSteps[{b.getInsertionBlock(), k.getOpaqueValue()}];
    if (steps.empty()) {
      Values loaded =
          c.loadFactor(c.grid.columnAxis, {c.at, columns[0].span, depth});
      for (int64_t set : {0, 1})
        steps.push_back(shuffle(b, loaded[0], loaded[1], lanes, [&](int64_t i) {
          return (i ^ set) + i % 2 * lanes;
        }));
    }
    for (auto [r, strip] : llvm::enumerate(rows)) {
      Value pair = repeat(
          b, c.loadFactor(c.grid.rowAxis, {c.at, depth, strip.span})[0], lanes);
      for (int64_t set : {1, 0})
        multiplyAdd(sums[set * rows.size() + r], pair, steps[set]);
    }
  }

  Values merge(Values sums) override {
    for (Value &sum : llvm::drop_begin(sums, countSums()))
      sum = shuffle(b, sum, sum, lanes, [](int64_t lane) { return lane ^ 1; });
    return Tile::merge(sums);
  }

  /// The columns' operands that a block has already, by their place along K.
  llvm::DenseMap<std::pair<Block *, void *>, Values> pairedSteps;
};

class BroadcastCode : public FamilyCode {
  std::unique_ptr<Tile> makeTile(TileContext &c, const TileForm &form,
                                 const Piece &rows,
                                 const Piece &columns) override {
    if (form.stack > 1)
      return std::make_unique<StackedTile>(c, form, rows, columns);
    if (form.paired)
      return std::make_unique<PairedTile>(c, form, rows, columns);
    return FamilyCode::makeTile(c, form, rows, columns);
  }
};

} // namespace

std::unique_ptr<FamilyCode> makeBroadcastCode(TileContext &) {
  return std::make_unique<BroadcastCode>();
}

} // namespace deeptile
