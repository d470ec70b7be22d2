/* Random numbers, and a total that is an array: n walkers take a normal step each time, and are
 * counted in bins of width 1 about 0. Copy this file over kernel.c.
 *
 *   ./loop --n 1e8 --steps 50 --output-counts counts.npy
 */
#include "loop.h"

#include <ferry/random.h>

enum { X, COUNTS };
enum { BINS = 64, SEED = 2024 };

static int64_t current_step;

static void kernel(ferry_slice *slice) {
  double *x = slice->arrays[X];
  int64_t *counts = slice->arrays[COUNTS], copies = slice->copies[COUNTS];
  int64_t begin = slice->begin, size = slice->size, step = current_step;

#pragma omp target teams distribute parallel for map(tofrom : x[0 : size],                         \
                                                         counts[0 : copies * BINS])
  for (int64_t i = 0; i < size; i++) {
    x[i] += ferry_random_normal(SEED, begin + i, step);
    double bin = x[i] + 0.5 * BINS;
    if (bin >= 0 && bin < BINS) {
      int64_t *mine = counts + ferry_own_copy(copies) * BINS;
#pragma omp atomic
      mine[(int)bin] += 1;
    }
  }
}

const ferry_pipeline loop = {
    .kernel = kernel,
    .n = 100000,
    .arrays = {[X] = {"x", FERRY_IN_OUT, FERRY_F64, .resident = true},
               [COUNTS] = {"counts", FERRY_TOTAL, FERRY_I64, .table_size = BINS}}};

const loop_hook_set loop_hooks = {.steps = 10, .step = &current_step};

/* All start at 0. */
void make_up(int array, int64_t index, void *element) {
  (void)array, (void)index;
  *(double *)element = 0;
}
