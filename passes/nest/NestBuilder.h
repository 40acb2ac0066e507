//===- NestBuilder.h - Builds the loop nest of one plan ---------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_NEST_NESTBUILDER_H
#define DEEPTILE_PASSES_NEST_NESTBUILDER_H

#include "analysis/readers/Decisions.h"
#include "passes/nest/ConstantPacker.h"
#include "passes/nest/DeepTiling.h"
#include "passes/nest/Finisher.h"

namespace deeptile {

/// Computes `product` by the plan of `variant`, at the builder's position, and
/// adds the loops and the tile op to `nest`. K must not be empty at run time.
void buildNest(IndexBuilder &b, const Product &product,
               const Finisher &finisher, const PlannedVariant &variant,
               ConstantPacker &constants, TiledNest &nest);

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_NESTBUILDER_H
