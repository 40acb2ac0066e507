//===- HostCaches.h - The caches of the machine we run on -------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_HOSTCACHES_H
#define DEEPTILE_ANALYSIS_READERS_HOSTCACHES_H

#include "analysis/model/Target.h"

namespace deeptile {

/// Sets each cache of `target` that the operating system describes.
void readHostCaches(Target &target);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_HOSTCACHES_H
