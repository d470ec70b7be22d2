/* The loops as one first writes them. The runtime chooses the teams. */
#include "base/real.h"
#include "kernels.h"

double TYPED(stream_plain)(const stream_arrays *arrays, stream_operation operation) {
  const real *x = arrays->x, *y = arrays->y, scale = STREAM_SCALE;
  real *out = arrays->out;
  int64_t count = arrays->count;
  int device = arrays->device->id;
  double sum = 0; /* an f32 sum stops growing at 2^24 */
  switch (operation) {
  case STREAM_COPY:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i];
    break;
  case STREAM_MUL:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x)
    for (int64_t i = 0; i < count; i++)
      out[i] = scale * x[i];
    break;
  case STREAM_ADD:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x, y)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i] + y[i];
    break;
  case STREAM_TRIAD:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(out, x, y)
    for (int64_t i = 0; i < count; i++)
      out[i] = x[i] + scale * y[i];
    break;
  default:
#pragma omp target teams distribute parallel for device(device) is_device_ptr(x, y)                \
    reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
      sum += (double)x[i] * y[i];
  }
  return sum;
}
