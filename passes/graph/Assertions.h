//===- Assertions.h - Run-time checks on sizes ------------------*- C++ -*-===//
//
// Each size is traced to where it comes from, which is mostly an argument. The
// checks on such sizes then fold, merge, and move to the start of the function,
// so a bad call stops before it has written anything.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_GRAPH_ASSERTIONS_H
#define DEEPTILE_PASSES_GRAPH_ASSERTIONS_H

#include "passes/nest/IndexBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace deeptile {

struct Size {
  Index value;
  /// What a message calls it.
  std::string name;
};

/// Element `dim` of a tensor that holds a shape.
Index readShape(IndexBuilder &b, mlir::Value shape, int64_t dim);

class Assertions : mlir::OpBuilder::Listener {
public:
  explicit Assertions(mlir::Operation *root) : b(root, this) {}

  /// Moves on to `op`. Every op must be visited, in program order. Returns
  /// false if `op` only asked for a size, and is now of no use.
  bool visit(mlir::Operation *op);
  /// Drops what was built in vain, and moves each check as early as it can be.
  void finish();

  /// These build before the op that is being visited.
  IndexBuilder &builder() { return b; }
  Size size(mlir::OpOperand &operand, int64_t dim);
  Size constant(int64_t value) {
    return {b.index(value), std::to_string(value)};
  }
  mlir::Value either(mlir::Value x, mlir::Value y) {
    return b.createOrFold<mlir::arith::OrIOp>(b.loc, x, y);
  }
  /// `fault` completes a sentence whose subject is the op.
  void require(mlir::Value condition, const llvm::Twine &fault);
  void requireEqual(const Size &x, const Size &y);

private:
  void notifyOperationInserted(mlir::Operation *op,
                               mlir::OpBuilder::InsertPoint) override {
    built.push_back(op);
  }
  Index sizeOf(mlir::Value shaped, int64_t dim);
  Index deduce(mlir::OpResult result, int64_t dim);
  /// The traced size that `op` asks for, if it is a tensor.dim.
  Index answer(mlir::Operation *op);

  mlir::Operation *current = nullptr;
  IndexBuilder b;
  llvm::SmallVector<mlir::Operation *> built;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, Index> sizes;
  /// The pairs of sizes that a block has compared already.
  llvm::DenseSet<std::tuple<mlir::Block *, void *, void *>> compared;
  llvm::SetVector<mlir::Block *> checkedBlocks;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_GRAPH_ASSERTIONS_H
