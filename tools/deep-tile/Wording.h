//===- Wording.h - How reports spell problems and sizes ---------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_WORDING_H
#define DEEPTILE_TOOLS_DEEP_TILE_WORDING_H

#include "tools/deep-tile/Survey.h"

namespace deeptile::tool {

using deeptile::nameOf;
const char *nameOf(Operand operand);

/// "M", or "M2" if the axis has several dimensions.
std::string nameOfDim(const Problem &problem, int dim);
/// "M=? N=128 K=4x64"; or with the extents that were planned for.
std::string formatExtents(const Problem &problem, bool showDynamic = true);
/// "i8 x i8 -> i32".
std::string formatTypes(const Problem &problem);

/// The axes of the rows and the columns of `operand`, seen as a matrix.
std::pair<Axis, Axis> axesOf(Operand operand);
/// The number of elements that `box` has along `axis`.
double extentOf(const Problem &problem, const Sizes &box, Axis axis);
/// The part of `operand` within `box`: "6 x 256".
std::string formatBox(const Problem &problem, const Sizes &box,
                      Operand operand);

/// "21.4 ms".
std::string formatSeconds(double seconds);
/// "1.5 MiB".
std::string formatBytes(double bytes);
/// The working set for a cache (0 is L1) against a thread's share of that
/// cache: "22 KiB of 32 KiB".
std::string formatOccupancy(const Choice &choice, int level);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_WORDING_H
