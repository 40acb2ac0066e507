//===- Callers.c - Calls one kernel from several threads at once ----------===//
//
// Link it to a module from kernels/. All callers share one input, and must get
// the same bits.
//
//===----------------------------------------------------------------------===//

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { Rows = 95, Columns = 601, Callers = 3 };

typedef struct {
  float *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

void _mlir_ciface_f0(Matrix *result, Matrix *argument);

static float input[Rows * Columns];
static pthread_barrier_t together;

static void *call(void *result) {
  Matrix argument = {input, input, 0, {Rows, Columns}, {Columns, 1}};
  pthread_barrier_wait(&together);
  _mlir_ciface_f0(result, &argument);
  // TSan may forget the accesses of a thread that has ended.
  pthread_barrier_wait(&together);
  return NULL;
}

int main(void) {
  for (int i = 0; i < Rows * Columns; ++i)
    input[i] = (float)rand() / (float)RAND_MAX;

  pthread_t threads[Callers];
  Matrix results[Callers];
  pthread_barrier_init(&together, NULL, Callers);
  for (int i = 0; i < Callers; ++i)
    if (pthread_create(&threads[i], NULL, call, &results[i]))
      abort();
  for (int i = 0; i < Callers; ++i)
    pthread_join(threads[i], NULL);

  for (int i = 1; i < Callers; ++i) {
    if (memcmp(results[0].aligned, results[i].aligned, sizeof input) != 0) {
      fprintf(stderr, "caller %d got another result\n", i);
      return 1;
    }
  }
}
