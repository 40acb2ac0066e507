//===- ExposeCopies.cpp - Copies that the emitter can vectorize -----------===//
//
// Stock lowering calls MLIR's runner library for a strided memref.copy.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"

using namespace mlir;

namespace deeptile {

#define GEN_PASS_DEF_EXPOSECOPIESPASS
#include "passes/Passes.h.inc"

namespace {

struct ExposeCopiesPass : impl::ExposeCopiesPassBase<ExposeCopiesPass> {
  void runOnOperation() override {
    getOperation()->walk([&](memref::CopyOp copy) {
      if (!llvm::all_of(copy.getOperandTypes(), llvm::IsaPred<MemRefType>)) {
        copy.emitError("DeepTile cannot copy a buffer of unknown rank");
        return signalPassFailure();
      }
      OpBuilder builder(copy);
      linalg::CopyOp::create(builder, copy.getLoc(), copy.getSource(),
                             copy.getTarget());
      copy.erase();
    });
  }
};

} // namespace
} // namespace deeptile
