/* The inputs, and what must come of them. Checks work from the seeds, not from x and y. */
#include "base/real.h"
#include "common/common.h"
#include "kernels.h"

static inline real x_at(int64_t i) {
  return (real)(0.5 + noise_fraction(1, i));
}

static inline real y_at(int64_t i) {
  return (real)(0.5 + noise_fraction(2, i));
}

void TYPED(stream_fill)(const stream_arrays *arrays) {
  real *x = arrays->x, *y = arrays->y, *out = arrays->out;
  int64_t count = arrays->count, padded = (count + VECTOR - 1) / VECTOR * VECTOR;
#pragma omp target teams distribute parallel for device(arrays->device->id) is_device_ptr(x, y, out)
  for (int64_t i = 0; i < padded; i++) {
    x[i] = i < count ? x_at(i) : 0;
    y[i] = i < count ? y_at(i) : 0;
    out[i] = -1;
  }
}

/* Counts the good elements, so that a kernel that does not run cannot pass. */
int64_t TYPED(stream_faults)(const stream_arrays *arrays, stream_operation operation) {
  const real *out = arrays->out;
  const real x_weight = operation == STREAM_MUL ? STREAM_SCALE : 1;
  const real y_weight = operation == STREAM_TRIAD ? STREAM_SCALE : operation == STREAM_ADD ? 1 : 0;
  int64_t count = arrays->count, good = 0;
#pragma omp target teams distribute parallel for device(arrays->device->id) is_device_ptr(out)     \
    reduction(+ : good)
  for (int64_t i = 0; i < count; i++)
    good += out[i] == x_weight * x_at(i) + y_weight * y_at(i);
  return count - good;
}

double TYPED(stream_reference_dot)(int64_t count) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int64_t i = 0; i < count; i++)
    sum += (double)x_at(i) * y_at(i);
  return sum;
}
