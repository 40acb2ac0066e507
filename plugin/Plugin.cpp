//===- Plugin.cpp - What mlir-opt looks for in libDeepTile.so -------------===//

#include "passes/Passes.h"
#include "plugin/BareFlags.h"
#include "plugin/TransformOps.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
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

/// The entry point for --load-dialect-plugin.
extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "DeepTile", DEEP_TILE_VERSION,
          [](mlir::DialectRegistry *registry) {
            deeptile::registerTransformOps(*registry);
          }};
}
