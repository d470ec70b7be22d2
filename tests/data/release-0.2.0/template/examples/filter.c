/* A filter with neighbours and a table: y[i] = sum over k of weights[k] * x[i + k - RADIUS], with
 * zeros beyond the ends. Copy this file over kernel.c.
 *
 *   ./loop --input signal.npy --input-weights taps.npy --output smooth.npy
 */
#include "loop.h"

enum { RADIUS = 8, TAPS = 2 * RADIUS + 1 };

static void kernel(ferry_slice *slice) {
  /* The neighbours lie before and after the slice, wherever they came from. */
  const double *x = (const double *)slice->arrays[0] - RADIUS, *weights = slice->arrays[1];
  double *y = slice->arrays[2];
  int64_t size = slice->size;

#pragma omp target teams distribute parallel for map(to : x[0 : size + TAPS - 1])                  \
    map(to : weights[0 : TAPS]) map(from : y[0 : size])
  for (int64_t i = 0; i < size; i++) {
    double sum = 0;
    for (int k = 0; k < TAPS; k++)
      sum += weights[k] * x[i + k];
    y[i] = sum;
  }
}

const ferry_pipeline loop = {.kernel = kernel,
                             .arrays = {{.name = "x", .use = FERRY_IN, .neighbours = RADIUS},
                                        {.name = "weights", .use = FERRY_TABLE, .table_size = TAPS},
                                        {.name = "y", .use = FERRY_OUT}}};

/* Noise, and a moving average. */
void make_up(int array, int64_t index, void *element) {
  *(double *)element = array == 0 ? noise(array, index) - 0.5 : 1.0 / TAPS;
}
