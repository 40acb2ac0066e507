//===- ConstantsTest.cpp - The memory of packed constants -----------------===//

#include "passes/nest/ConstantPacker.h"
#include "test/execution/Checks.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace deeptile::test {
namespace {

constexpr const char *kModule = R"(
  memref.global "private" constant @once : memref<2x1xi32> = dense_resource<once>
  memref.global "private" constant @twice : memref<2x1xi32> = dense_resource<twice>
  memref.global constant @again : memref<2xi32> = dense_resource<twice>
  func.func @f(%a: memref<4x2xi32>, %c: memref<4x1xi32>) {
    %once = memref.get_global @once : memref<2x1xi32>
    %twice = memref.get_global @twice : memref<2x1xi32>
    linalg.matmul {packB = 4} ins(%a, %once : memref<4x2xi32>, memref<2x1xi32>)
        outs(%c : memref<4x1xi32>)
    linalg.matmul {packB = 4} ins(%a, %twice : memref<4x2xi32>, memref<2x1xi32>)
        outs(%c : memref<4x1xi32>)
    return
  }
  {-# dialect_resources: {builtin: {once: "0x040000000100000002000000",
                                    twice: "0x040000000300000004000000"}} #-}
)";

TEST(Constants, AreFreedOncePackedIfNothingElseCanUseThem) {
  for (bool owned : {false, true}) {
    jit::Module module = cantFail(jit::Module::parse(kModule));
    jit::Module observer = module.clone();
    if (owned)
      module.op()->setAttr(kOwnsResourcesAttr,
                           mlir::UnitAttr::get(module.op().getContext()));
    ASSERT_TRUE(succeeds(module.runPasses("deep-tile-contraction-op")));
    for (auto global : observer.op().getOps<mlir::memref::GlobalOp>())
      EXPECT_EQ(llvm::cast<mlir::DenseResourceElementsAttr>(
                    global.getInitialValueAttr())
                    .getData()
                    .empty(),
                owned && global.getSymName() == "once");
  }
}

} // namespace
} // namespace deeptile::test
