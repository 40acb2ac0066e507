//===- TileOps.h - The linalg ops at the leaves of a nest -------*- C++ -*-===//
//
// All of them derive from the product, tiled down to the box that they cover.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_NEST_TILEOPS_H
#define DEEPTILE_PASSES_NEST_TILEOPS_H

#include "passes/nest/Scratch.h"

namespace deeptile {

using Scratches = PerOperand<std::optional<Scratch>>;

/// Copies the cursor's box of a factor into `scratch`, evaluating the factor on
/// the way. Leaves the cursor's op as it is.
void buildPacking(IndexBuilder &b, const Problem &problem, const Schedule &s,
                  const Cursor &from, const Scratch &scratch);

/// Whether the cursor's box of a bf16 factor has a denormal. `cell` is one i16
/// of scratch.
mlir::Value buildSearch(IndexBuilder &b, const Problem &problem,
                        const Cursor &cursor, Operand factor, mlir::Value cell);

/// Sums the cursor's box of a factor along K into `sums`.
void buildFactorSums(IndexBuilder &b, const Problem &problem, const Schedule &s,
                     const Cursor &cursor, const Scratch &sums);

/// Replaces the cursor's op by a tile op that reads each operand from its
/// scratch, if it has one. If `start` is not null, the sums start as that
/// whenever `first` holds. `scan`, unless it is null, is what the scans found.
mlir::linalg::LinalgOp buildTileOp(IndexBuilder &b, const Problem &problem,
                                   const KernelSpec &spec, const Cursor &cursor,
                                   const Scratches &scratches,
                                   const PerOperand<Packing> &packing,
                                   mlir::Value start, mlir::Value first,
                                   const View &scan);

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_TILEOPS_H
