/* A kernel.c for the template: all of <ferry/random.h>, for rows of seed, index and draw. */
#include "loop.h"

#include <ferry/random.h>

typedef uint64_t arguments[3];

static void kernel(ferry_slice *slice) {
  const arguments *rows = slice->arrays[0];
  ferry_random_words *bits = slice->arrays[1];
  double *uniform = slice->arrays[2], *normal = slice->arrays[3];
  int64_t size = slice->size;
#pragma omp target teams distribute parallel for map(to : rows[0 : size])                          \
    map(from : bits[0 : size], uniform[0 : size], normal[0 : size])
  for (int64_t i = 0; i < size; i++) {
    bits[i] = ferry_random_bits(rows[i][0], rows[i][1], rows[i][2]);
    uniform[i] = ferry_random_uniform(rows[i][0], rows[i][1], rows[i][2]);
    normal[i] = ferry_random_normal(rows[i][0], rows[i][1], rows[i][2]);
  }
}

const ferry_pipeline loop = {.kernel = kernel,
                             .arrays = {{"rows", FERRY_IN, FERRY_U64, sizeof(arguments)},
                                        {"bits", FERRY_OUT, FERRY_U32, sizeof(ferry_random_words)},
                                        {"uniform", FERRY_OUT},
                                        {"normal", FERRY_OUT}}};

void make_up(int array, int64_t index, void *element) {
  (void)array;
  ((uint64_t *)element)[1] = (uint64_t)index;
}
