//===- Check.h - What an untiled run says the outputs are -------*- C++ -*-===//
//
// Tiling may reorder a float sum and approximate a math function, so a right
// result need not have the untiled one's bits. How far off it may be depends on
// the whole program and on the data, and is found by experiment: the untiled
// program runs a second time, with every such operation erring away from the
// exact value by its full error bound, always upwards. Twice the largest change
// in an output is that output's tolerance. A program on integers gets none.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_CHECK_H
#define DEEPTILE_TOOLS_DEEP_TILE_CHECK_H

#include "tools/deep-tile/Commands.h"
#include "tools/jit/Compare.h"

namespace deeptile::tool {

struct Expectation {
  jit::Buffer buffer;
  jit::Tolerance tolerance;
};

/// One for each output, in order.
std::vector<Expectation> runUntiled(const Program &program,
                                    const std::vector<jit::Buffer> &arguments);

/// The largest finite magnitude in `buffer`, or in its difference from
/// `origin`.
double largestMagnitude(const jit::Buffer &buffer,
                        const jit::Buffer *origin = nullptr);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_CHECK_H
