/* The products of multigrid's coarsest level, whose matrices are too small to be worth tiling. */
#include "precision.h"

void TYPED(multiply)(const ferry_device *device, const small_product *product, int rows,
                     int columns) {
  const real *a = product->a.values, *b = product->b.values, *factors = product->factors;
  real *out = product->out.values;
  int64_t out_pitch = product->out.pitch, a_pitch = product->a.pitch, b_pitch = product->b.pitch;
  int inner = product->inner;

#pragma omp target teams distribute parallel for device(device->id)                                \
    is_device_ptr(a, b, factors, out)                                                              \
    thread_limit(ferry_loop_threads(device, (int64_t)rows *columns))
  for (int at = 0; at < rows * columns; at++) {
    int row = at / columns, column = at % columns;
    double sum = 0;
    for (int k = 0; k < inner; k++)
      sum += (double)a[row * a_pitch + k] * b[k * b_pitch + column];
    out[row * out_pitch + column] = (real)(factors ? factors[at] * sum : sum);
  }
}
