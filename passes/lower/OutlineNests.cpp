//===- OutlineNests.cpp - One function for each distinct nest -------------===//
//
// A model repeats its layers. Compiling each distinct nest once, apart from its
// callers, saves most of LLVM's time and much of the instruction cache.
//
//===----------------------------------------------------------------------===//

#include "analysis/readers/Contraction.h"
#include "passes/Passes.h"
#include "passes/lower/Outliner.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_OUTLINENESTSPASS
#include "passes/Passes.h.inc"

namespace {

struct OutlineNestsPass : impl::OutlineNestsPassBase<OutlineNestsPass> {
  void runOnOperation() override {
    SmallVector<scf::ExecuteRegionOp> nests;
    getOperation().walk([&](scf::ExecuteRegionOp op) {
      if (op->hasAttr(kNestAttr) && op.getRegion().hasOneBlock())
        nests.push_back(op);
    });
    // A lone nest gains nothing from a call, and a tiny one would notice it.
    if (nests.size() < 2)
      return;
    Outliner outliner(getOperation(), "deep_tile_nest");
    for (scf::ExecuteRegionOp nest : nests) {
      // Layers that differ only in their weights are then identical.
      nest.walk([&](memref::GetGlobalOp op) { op->moveBefore(nest); });
      outliner.replaceWithCall(nest);
    }
  }
};

} // namespace
} // namespace deeptile
