/* Several inputs and outputs: Black-Scholes prices of European options. Copy this file over
 * kernel.c.
 *
 *   ./loop --input-spot s.npy --input-strike k.npy --input-years t.npy --output-call c.npy
 */
#include "loop.h"

#include <math.h>

enum { SPOT, STRIKE, YEARS, CALL, PUT };

static double normal_below(double x) {
  return 0.5 * erfc(-x / sqrt(2));
}

static void kernel(ferry_slice *slice) {
  const double *spot = slice->arrays[SPOT], *strike = slice->arrays[STRIKE];
  const double *years = slice->arrays[YEARS], rate = 0.02, volatility = 0.3;
  double *call = slice->arrays[CALL], *put = slice->arrays[PUT];
  int64_t size = slice->size;

#pragma omp target teams distribute parallel for map(to : spot[0 : size], strike[0 : size])        \
    map(to : years[0 : size]) map(from : call[0 : size], put[0 : size])
  for (int64_t i = 0; i < size; i++) {
    double spread = volatility * sqrt(years[i]), discounted = strike[i] * exp(-rate * years[i]);
    double d1 = log(spot[i] / discounted) / spread + spread / 2, d2 = d1 - spread;
    call[i] = spot[i] * normal_below(d1) - discounted * normal_below(d2);
    put[i] = discounted * normal_below(-d2) - spot[i] * normal_below(-d1);
  }
}

const ferry_pipeline loop = {.kernel = kernel,
                             .arrays = {[SPOT] = {.name = "spot", .use = FERRY_IN},
                                        [STRIKE] = {.name = "strike", .use = FERRY_IN},
                                        [YEARS] = {.name = "years", .use = FERRY_IN},
                                        [CALL] = {.name = "call", .use = FERRY_OUT},
                                        [PUT] = {.name = "put", .use = FERRY_OUT}}};

void make_up(int array, int64_t index, void *element) {
  *(double *)element =
      array == YEARS ? 0.25 + 5 * noise(array, index) : 50 + 100 * noise(array, index);
}
