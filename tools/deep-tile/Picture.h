//===- Picture.h - The tiles of a plan, drawn -------------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_PICTURE_H
#define DEEPTILE_TOOLS_DEEP_TILE_PICTURE_H

#include "tools/deep-tile/Survey.h"

namespace deeptile::tool {

/// An SVG image with a row of panels for each planned contraction.
std::string drawTiles(const Survey &found);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_PICTURE_H
