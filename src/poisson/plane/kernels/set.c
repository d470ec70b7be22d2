#include "precision.h"

void TYPED(set)(const ferry_device *device, void *field, int64_t pitch, rect region, double value) {
  real *corner = (real *)field + region.y0 * pitch + region.x0;
  int64_t width = region.x1 - region.x0, height = region.y1 - region.y0;
#pragma omp target teams distribute parallel for collapse(2) device(device->id)                    \
    is_device_ptr(corner) thread_limit(ferry_loop_threads(device, width *height))
  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++)
      corner[y * pitch + x] = (real)value;
}
