//===- TransformOps.cpp - Deep tiling in a schedule -----------------------===//

#include "plugin/TransformOps.h"

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"
#include "passes/nest/DeepTiling.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "plugin/TransformOps.h.inc"
#define GET_OP_CLASSES
#include "plugin/TransformOps.cpp.inc"

#ifndef NDEBUG
/// MLIR's headers call this when we have assertions, but its libraries define
/// it only when they have them too.
[[gnu::weak]] void
transform::detail::checkImplementsTransformOpInterface(StringRef,
                                                       MLIRContext *) {}
#endif

/// A misspelt setting would otherwise pass as a discardable attribute.
LogicalResult transform::DeepTileContractionOp::verify() {
  for (NamedAttribute attribute : (*this)->getDiscardableAttrs())
    if (!attribute.getNameDialect())
      return emitOpError() << "has no setting " << attribute.getName();
  return success();
}

DiagnosedSilenceableFailure
transform::DeepTileContractionOp::apply(TransformRewriter &rewriter,
                                        TransformResults &results,
                                        TransformState &state) {
  auto targets = llvm::to_vector(state.getPayloadOps(getTarget()));
  for (Operation *target : targets) {
    auto op = dyn_cast<linalg::LinalgOp>(target);
    if (!op || !deeptile::isContraction(op)) {
      DiagnosedSilenceableFailure failure = emitSilenceableError();
      failure << "expects contractions";
      failure.attachNote(target->getLoc()) << "this op is not one";
      return failure;
    }
  }

  const deeptile::TargetOptions options{int64_t(getThreads()),
                                        getCpu().str(),
                                        getTriple().str(),
                                        int64_t(getL1CacheSize()),
                                        int64_t(getL2CacheSize()),
                                        int64_t(getL3CacheSize()),
                                        getFastMath()};
  SmallVector<Operation *> loops, tiles;
  for (Operation *target : targets) {
    FailureOr<deeptile::TiledNest> nest =
        deeptile::tileContractions(target, options, rewriter.getListener());
    if (failed(nest))
      return DiagnosedSilenceableFailure::definiteFailure();
    llvm::append_range(loops, nest->loops);
    llvm::append_range(tiles, nest->tileOps);
  }
  results.set(cast<OpResult>(getLoops()), loops);
  results.set(cast<OpResult>(getTiles()), tiles);
  return DiagnosedSilenceableFailure::success();
}

namespace {
struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  Extension() { registerTransformOps<transform::DeepTileContractionOp>(); }
};
} // namespace

void deeptile::registerTransformOps(DialectRegistry &registry) {
  registry.addExtensions<Extension>();
  // The op builds what the pass builds.
  registry.addExtension(
      +[](MLIRContext *context, transform::TransformDialect *) {
        DialectRegistry built;
        createContractionOpPass()->getDependentDialects(built);
        context->appendDialectRegistry(built);
        for (StringRef name : built.getDialectNames())
          context->getOrLoadDialect(name);
      });
}
