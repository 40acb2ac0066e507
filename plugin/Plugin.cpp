//===- Plugin.cpp - What mlir-opt looks for in libDeepTile.so -------------===//

#include "passes/Passes.h"
#include "plugin/BareFlags.h"

#include "mlir/Tools/Plugins/PassPlugin.h"

#include <mutex>

/// The entry point for --load-pass-plugin, which may name us more than once.
extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "DeepTile", DEEP_TILE_VERSION, [] {
            static std::once_flag once;
            std::call_once(once, [] {
              deeptile::registerPasses();
              deeptile::addBareFlags();
            });
          }};
}
