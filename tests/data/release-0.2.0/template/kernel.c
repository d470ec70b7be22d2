/* Your loop goes here. This is the only file to edit; examples/ has more of its kind.
 *
 *   make && ./loop --n 1e8
 *   ./loop --input x.npy --output y.npy
 */
#include "loop.h"

/* 1. The loop, for one slice. Each array starts at the slice's first element, which is number
 *    slice->begin of all. The map clauses say what it reads (to) and what it writes (from). */
static void kernel(ferry_slice *slice) {
  const double *x = slice->arrays[0];
  double *y = slice->arrays[1];
  int64_t size = slice->size;

#pragma omp target teams distribute parallel for map(to : x[0 : size]) map(from : y[0 : size])
  for (int64_t i = 0; i < size; i++)
    y[i] = 3 * x[i] * x[i] + 1;
}

/* 2. Its arrays, in the order of slice->arrays. <ferry/pipeline.h> has all that they can be. */
const ferry_pipeline loop = {.kernel = kernel,
                             .arrays = {{.name = "x", .use = FERRY_IN, .type = FERRY_F64},
                                        {.name = "y", .use = FERRY_OUT, .type = FERRY_F64}}};

/* 3. Element `index` of each array that is read, for when no file gives it. */
void make_up(int array, int64_t index, void *element) {
  *(double *)element = noise(array, index);
}
