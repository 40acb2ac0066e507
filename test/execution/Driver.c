//===- Driver.c - Calls compiled test programs from C ---------------------===//
//
// Link it with -rdynamic to a module of functions f0, f1 and so on. For each,
// standard input holds, in 64-bit words:
//
//   the number of results, and of arguments
//   for each result:    rank, bytes
//   for each argument:  rank, bytes, offset, sizes, strides, then those bytes
//
// Every argument gets a heap block of exactly its size. After the call, the
// bytes of each result and then of each argument go to standard output, and all
// of them are freed.
//
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMaxOperands = 16, kMaxRank = 16, kHeaderWords = 3 };

typedef union {
  int64_t number;
  char *pointer;
} Word;

typedef struct {
  // The words allocated, aligned, offset, sizes and strides.
  Word *descriptor;
  int64_t bytes;
} Operand;

// C's calling conventions let a function ignore the arguments past its own.
typedef void Function(Word *, Word *, Word *, Word *, Word *, Word *, Word *,
                      Word *, Word *, Word *, Word *, Word *, Word *, Word *,
                      Word *, Word *);

static void require(int holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "driver: expected %s\n", what);
  exit(1);
}

static void readBytes(void *to, size_t bytes) {
  require(fread(to, 1, bytes, stdin) == bytes, "more input");
}

static int64_t readCount(int64_t limit) {
  int64_t count = 0;
  readBytes(&count, sizeof count);
  require(count >= 0 && count <= limit, "a smaller count");
  return count;
}

static void call(Function *function) {
  int64_t results = readCount(kMaxOperands - 1);
  int64_t count = results + readCount(kMaxOperands - 1 - results);
  Word words[kMaxOperands * (kHeaderWords + 2 * kMaxRank)];
  Operand operands[kMaxOperands];
  // The results come back in one structure, which is the first argument.
  Word *p[kMaxOperands] = {words};
  Word **nextPointer = results ? p + 1 : p;
  Word *next = words;
  for (int64_t i = 0; i < count; ++i) {
    int64_t rank = readCount(kMaxRank);
    operands[i] = (Operand){next, readCount(INT32_MAX)};
    if (i >= results) {
      readBytes(next + 2, (1 + (2 * rank)) * sizeof(Word));
      next[0].pointer = next[1].pointer = malloc(operands[i].bytes);
      readBytes(next[0].pointer, operands[i].bytes);
      *nextPointer++ = next;
    }
    next += kHeaderWords + (2 * rank);
  }

  function(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10],
           p[11], p[12], p[13], p[14], p[15]);

  for (int64_t i = 0; i < count; ++i) {
    fwrite(operands[i].descriptor[1].pointer, 1, operands[i].bytes, stdout);
    free(operands[i].descriptor[0].pointer);
  }
}

int main(void) {
  int called = 0;
  for (;; ++called) {
    char name[32];
    snprintf(name, sizeof name, "_mlir_ciface_f%d", called);
    Function *function = (Function *)dlsym(RTLD_DEFAULT, name);
    if (!function)
      break;
    call(function);
  }
  require(called > 0 && getchar() == EOF, "a function for each input");
  return 0;
}
