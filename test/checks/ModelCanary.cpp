//===- ModelCanary.cpp - A fault that the model might have ----------------===//
//
// Built with the unit tests' flags. The unset field passes through the standard
// library and GoogleTest before anything depends on it.
//
//===----------------------------------------------------------------------===//

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace {
struct Tile {
  int rows, columns;
};
} // namespace

TEST(Canary, ReadsAnUnsetField) {
  std::unique_ptr<Tile> tile(new Tile);
  tile->rows = 6;
  std::vector<Tile> tiles(3, *tile);
  EXPECT_NE(tiles.back().columns, 16);
}
