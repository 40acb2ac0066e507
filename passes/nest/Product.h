//===- Product.h - A contraction in the form that gets tiled ----*- C++ -*-===//
//
// Whatever the op was, its product is a linalg.generic on memrefs whose loops
// are the problem's dimensions. Each operand is a strided view with one
// dimension for each that indexes it, and the body is real: out + a * b, in the
// type of the sums.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_PASSES_NEST_PRODUCT_H
#define DEEPTILE_PASSES_NEST_PRODUCT_H

#include "analysis/readers/Contraction.h"
#include "passes/nest/IndexBuilder.h"

#include "mlir/IR/IRMapping.h"

namespace deeptile {

/// The dimensions that index `operand`, in the order in which views have them.
llvm::SmallVector<unsigned> dimsOf(const Problem &problem, Operand operand);
mlir::AffineMap mapOf(const Problem &problem, Operand operand,
                      mlir::MLIRContext *context);

template <typename T>
llvm::SmallVector<T> pick(const llvm::SmallVectorImpl<T> &all,
                          llvm::ArrayRef<unsigned> dims) {
  return llvm::map_to_vector(dims, [&](unsigned d) { return all[d]; });
}

/// Makes a linalg.generic whose `body` returns the values to yield.
mlir::linalg::GenericOp makeGeneric(
    IndexBuilder &b, mlir::ValueRange inputs, mlir::ValueRange outputs,
    llvm::ArrayRef<mlir::AffineMap> maps,
    llvm::ArrayRef<mlir::utils::IteratorType> iterators,
    llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::ValueRange)> body);

/// Copies `ops` of one linalg body into another, in which `indexOf` gives the
/// value of each linalg.index.
void cloneBody(IndexBuilder &b, llvm::ArrayRef<mlir::Operation *> ops,
               mlir::IRMapping &mapping,
               llvm::function_ref<mlir::Value(unsigned)> indexOf);

/// Widens or narrows `value`, or a vector of them, to elements of `type`.
mlir::Value convert(IndexBuilder &b, mlir::Value value, mlir::Type type,
                    bool isUnsigned = false);
/// `factor` before it was widened from `type`, or else `factor` itself.
mlir::Value beforeWidening(mlir::Value factor, mlir::Type type);
/// Whether adding `start` to sums that began as zeros is sure to change
/// nothing.
bool isZeroStart(mlir::Value start);
mlir::Value makeSum(IndexBuilder &b, mlir::Value x, mlir::Value y);
mlir::Value makeProduct(IndexBuilder &b, mlir::Value x, mlir::Value y);

/// For a bf16, or a vector of them, an i16 that is smallest for denormals.
mlir::Value denormalKey(IndexBuilder &b, mlir::Value value);
mlir::Value isDenormalKey(IndexBuilder &b, mlir::Value key);

/// `base`, a memref of rank 0, with elements of another type.
mlir::Value punElements(IndexBuilder &b, mlir::Value base, mlir::Type element);

class Product {
public:
  /// Makes the views. `buffers` gives the memref for each tensor operand.
  Product(IndexBuilder &b, const Contraction &match,
          const mlir::IRMapping &buffers);

  mlir::linalg::GenericOp build() const;
  /// A view of `operand` with the dimensions of `role`.
  mlir::Value view(const Addressed &operand, Operand role) const;
  /// The value of the op's loop expression `loop`, from those of dimensions.
  mlir::Value
  evaluate(mlir::AffineExpr loop,
           llvm::function_ref<mlir::Value(unsigned)> dimension) const;

  const Contraction &match;
  llvm::SmallVector<Index> extents;
  /// What C starts as, or null.
  mlir::Value fill;
  PerOperand<llvm::SmallVector<mlir::Value>> views;

private:
  Index extentOf(unsigned loop) const;
  mlir::Value buildFactor(Operand factor, mlir::ValueRange elements) const;

  IndexBuilder &b;
  const mlir::IRMapping &buffers;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_NEST_PRODUCT_H
