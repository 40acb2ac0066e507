//===- demo.c - Checks and times examples/matmul.mlir ---------------------===//

#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { Size = 1024, TimedRuns = 20 };

/// How MLIR passes a two-dimensional memref or tensor.
typedef struct {
  float *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

void _mlir_ciface_matmul(Matrix *c, Matrix *a, Matrix *b);

static _Alignas(64) float aData[Size * Size], bData[Size * Size];

/// Small integers sum exactly in any order, so a right result is an exact one.
static Matrix fillWithSmallIntegers(float *data) {
  for (int i = 0; i < Size * Size; ++i)
    data[i] = (float)(rand() % 17 - 8);
  return (Matrix){data, data, 0, {Size, Size}, {Size, 1}};
}

static void checkRow(const Matrix *c, int i) {
  float expected[Size] = {0};
  for (int k = 0; k < Size; ++k)
    for (int j = 0; j < Size; ++j)
      expected[j] += aData[i * Size + k] * bData[k * Size + j];
  for (int j = 0; j < Size; ++j) {
    float actual = c->aligned[c->offset + i * c->strides[0] + j];
    if (actual != expected[j]) {
      fprintf(stderr, "C[%d][%d] is %g, not %g\n", i, j, actual, expected[j]);
      exit(1);
    }
  }
}

int main(void) {
  Matrix a = fillWithSmallIntegers(aData), b = fillWithSmallIntegers(bData), c;
  _mlir_ciface_matmul(&c, &a, &b);
  for (int i = 0; i < Size; ++i)
    checkRow(&c, i);
  free(c.allocated);

  double best = INFINITY;
  for (int run = 0; run < TimedRuns; ++run) {
    double start = omp_get_wtime();
    _mlir_ciface_matmul(&c, &a, &b);
    best = fmin(best, omp_get_wtime() - start);
    free(c.allocated);
  }
  printf("%dx%dx%d f32 matmul: every element is right; %.2f ms, %.1f GFLOP/s "
         "(best of %d)\n",
         Size, Size, Size, best * 1e3, 2e-9 * Size * Size * Size / best,
         TimedRuns);
}
