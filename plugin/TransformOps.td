//===- TransformOps.td - Deep tiling in a schedule ---------*- tablegen -*-===//

#ifndef DEEPTILE_PLUGIN_TRANSFORMOPS_TD
#define DEEPTILE_PLUGIN_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def DeepTileContractionOp : Op<Transform_Dialect, "deep_tile.contraction", [
    FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface,
    DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let summary = "Plan each contraction of a handle and build its loop nest";
  let description = [{
    Does to each op of `target` what --deep-tile-contraction-op does, and takes
    the same settings, but packs no constant at compile time. It consumes
    `target`. `loops` gets the loops of the nests, outermost first, and `tiles`
    the linalg ops that compute one tile.

    If an op of `target` is not a contraction, or is empty, nothing changes and
    the failure is silenceable. A bad setting, or any other reason to decline,
    is a definite failure.
  }];

  let arguments = (ins
    TransformHandleTypeInterface:$target,
    DefaultValuedAttr<I64Attr, "0">:$threads,
    DefaultValuedStrAttr<StrAttr, "">:$cpu,
    DefaultValuedStrAttr<StrAttr, "">:$triple,
    DefaultValuedAttr<I64Attr, "0">:$l1_cache_size,
    DefaultValuedAttr<I64Attr, "0">:$l2_cache_size,
    DefaultValuedAttr<I64Attr, "0">:$l3_cache_size,
    DefaultValuedAttr<BoolAttr, "false">:$fast_math);
  let results = (outs
    TransformHandleTypeInterface:$loops,
    TransformHandleTypeInterface:$tiles);

  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

#endif // DEEPTILE_PLUGIN_TRANSFORMOPS_TD
