//===- BareFlags.h - A plugin's passes as mlir-opt flags --------*- C++ -*-===//

#ifndef DEEPTILE_PLUGIN_BAREFLAGS_H
#define DEEPTILE_PLUGIN_BAREFLAGS_H

namespace deeptile {

/// mlir-opt makes a flag for each pass before it loads plugins, so a plugin's
/// passes normally work only inside --pass-pipeline. This adds the flags of the
/// passes and pipelines registered since then, and lets
/// --mlir-print-ir-before and -after name them.
void addBareFlags();

} // namespace deeptile

#endif // DEEPTILE_PLUGIN_BAREFLAGS_H
