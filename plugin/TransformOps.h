//===- TransformOps.h - Deep tiling in a schedule ---------------*- C++ -*-===//

#ifndef DEEPTILE_PLUGIN_TRANSFORMOPS_H
#define DEEPTILE_PLUGIN_TRANSFORMOPS_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace deeptile {

/// Adds transform.deep_tile.contraction to the transform dialect.
void registerTransformOps(mlir::DialectRegistry &registry);

} // namespace deeptile

#endif // DEEPTILE_PLUGIN_TRANSFORMOPS_H
