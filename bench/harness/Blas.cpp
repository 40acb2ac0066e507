//===- Blas.cpp - Steps that call a BLAS-like routine ---------------------===//
//
// Each multiplies one pair of matrices, so a batch is a loop around the call,
// shared among the threads.
//
//===----------------------------------------------------------------------===//

#include "bench/harness/Step.h"

#include <cblas.h>
#include <libxsmm.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

namespace deeptile::bench {
namespace {

/// A batch of matrices, in the terms of the BLAS.
struct Matrices {
  explicit Matrices(const jit::Buffer &buffer) : first(buffer.data<char>()) {
    jit::Index sizes = buffer.sizes();
    jit::Index strides = buffer.layout().strides;
    if (sizes.size() == 3) {
      count = sizes.consume_front();
      bytesApart = strides.consume_front() * buffer.type().bytes();
    }
    rows = static_cast<int>(sizes[0]);
    columns = static_cast<int>(sizes[1]);
    transposed = strides[1] != 1;
    leading = static_cast<int>(strides[transposed ? 1 : 0]);
  }

  template <typename T>
  T *at(int64_t index) const {
    return reinterpret_cast<T *>(first + (index * bytesApart));
  }
  CBLAS_TRANSPOSE flag() const {
    return transposed ? CblasTrans : CblasNoTrans;
  }
  int rowStride() const { return transposed ? 1 : leading; }
  int columnStride() const { return transposed ? leading : 1; }

  char *first;
  int64_t count = 1;
  int64_t bytesApart = 0;
  int rows;
  int columns;
  int leading;
  bool transposed;
};

struct Product {
  explicit Product(const Operands &operands)
      : a(operands["a"]), b(operands["b"]), c(operands["c"]) {}

  Matrices a;
  Matrices b;
  Matrices c;
};

/// The step that calls `multiply` with each index below `count`.
template <typename Multiply>
Step overBatch(int64_t count, Multiply multiply) {
  if (count == 1 || omp_get_max_threads() == 1) {
    return [=] {
      for (int64_t index = 0; index < count; ++index)
        multiply(index);
    };
  }
  return [=] {
#pragma omp parallel for default(none) shared(count, multiply)
    for (int64_t index = 0; index < count; ++index)
      multiply(index);
  };
}

/// `one` and `zero` are scalars as `gemm` takes them.
template <typename T, typename Gemm, typename Scalar>
Step gemmStep(const Product &p, Gemm gemm, Scalar one, Scalar zero) {
  return overBatch(p.c.count, [=](int64_t i) {
    gemm(CblasRowMajor, p.a.flag(), p.b.flag(), p.c.rows, p.c.columns,
         p.a.columns, one, p.a.at<T>(i), p.a.leading, p.b.at<T>(i), p.b.leading,
         zero, p.c.at<T>(i), p.c.leading);
  });
}

template <typename T, typename Gemm>
Step complexStep(const Product &p, Gemm gemm) {
  static const std::complex<T> one = 1;
  static const std::complex<T> zero = 0;
  return gemmStep<T>(p, gemm, &one, &zero);
}

/// Uses the faster matrix-vector routine where `c` is one row or one column.
template <typename T, typename Gemm, typename Gemv>
Step realStep(const Product &p, Gemm gemm, Gemv gemv) {
  if (p.c.rows > 1 && p.c.columns > 1)
    return gemmStep<T>(p, gemm, T(1), T(0));
  bool isColumn = p.c.columns == 1;
  Matrices matrix = isColumn ? p.a : p.b;
  Matrices vector = isColumn ? p.b : p.a;
  int inStride = isColumn ? p.b.rowStride() : p.a.columnStride();
  int outStride = isColumn ? p.c.rowStride() : 1;
  return overBatch(p.c.count, [=](int64_t i) {
    gemv(matrix.transposed ? CblasColMajor : CblasRowMajor,
         isColumn ? CblasNoTrans : CblasTrans, matrix.rows, matrix.columns, 1,
         matrix.at<T>(i), matrix.leading, vector.at<T>(i), inStride, 0,
         p.c.at<T>(i), outStride);
  });
}

/// libxsmm is column-major, where the same bytes read as `c' = b' * a'`.
template <typename T, typename Dispatch>
Step libxsmmStep(const Product &p, Dispatch dispatch) {
  T one = 1;
  T zero = 0;
  int flags = LIBXSMM_GEMM_FLAGS(p.b.transposed ? 'T' : 'N',
                                 p.a.transposed ? 'T' : 'N');
  int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  auto kernel =
      dispatch(p.c.columns, p.c.rows, p.a.columns, &p.b.leading, &p.a.leading,
               &p.c.leading, &one, &zero, &flags, &prefetch);
  if (!kernel)
    return nullptr;
  return overBatch(p.c.count, [=](int64_t i) {
    kernel(p.b.at<T>(i), p.a.at<T>(i), p.c.at<T>(i));
  });
}

} // namespace

Step openBlasProduct(const Operands &operands) {
  Product product(operands);
  jit::ElementType type = operands["c"].type();
  if (type == jit::kF32)
    return realStep<float>(product, cblas_sgemm, cblas_sgemv);
  if (type == jit::kF64)
    return realStep<double>(product, cblas_dgemm, cblas_dgemv);
  if (type == jit::kComplexF32)
    return complexStep<float>(product, cblas_cgemm);
  if (type == jit::kComplexF64)
    return complexStep<double>(product, cblas_zgemm);
  return nullptr;
}

Step oneDnnGemm(const Operands &operands) {
  const Product p(operands);
  return overBatch(p.c.count, [=](int64_t i) {
    dnnl_sgemm(p.a.transposed ? 'T' : 'N', p.b.transposed ? 'T' : 'N', p.c.rows,
               p.c.columns, p.a.columns, 1, p.a.at<float>(i), p.a.leading,
               p.b.at<float>(i), p.b.leading, 0, p.c.at<float>(i), p.c.leading);
  });
}

Step libxsmmProduct(const Operands &operands) {
  Product product(operands);
  jit::ElementType type = operands["c"].type();
  if (type == jit::kF32)
    return libxsmmStep<float>(product, libxsmm_smmdispatch);
  if (type == jit::kF64)
    return libxsmmStep<double>(product, libxsmm_dmmdispatch);
  return nullptr;
}

} // namespace deeptile::bench
