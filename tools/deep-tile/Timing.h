//===- Timing.h - How long a call takes -------------------------*- C++ -*-===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_TIMING_H
#define DEEPTILE_TOOLS_DEEP_TILE_TIMING_H

#include "tools/jit/Kernel.h"

namespace deeptile::tool {

/// Seconds since some fixed moment.
double now();

struct Timing {
  /// Seconds for one call.
  double best = 0, median = 0;
  int64_t calls = 0;
};

/// Calls `call` for about `seconds`, and at least twice; the first call only
/// warms the caches.
Timing timeCall(jit::Call &call, double seconds);

/// The clock rate of this core, as it runs now.
double measureCyclesPerSecond();

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_TIMING_H
