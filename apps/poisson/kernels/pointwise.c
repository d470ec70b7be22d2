/* Kernels that treat each point alone. */
#include "precision.h"

void TYPED(clear)(const ferry_device *device, void *field, int64_t pitch, box region) {
  real *corner = (real *)field + region.y0 * pitch + region.x0;
  int64_t width = region.x1 - region.x0, height = region.y1 - region.y0;
#pragma omp target teams distribute parallel for collapse(2) device(device->id)                    \
    is_device_ptr(corner) thread_limit(threads_for(device, width *height))
  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++)
      corner[y * pitch + x] = 0;
}

void TYPED(clear_all)(const ferry_device *device, void *storage, int64_t values) {
  vector *vectors = storage;
  int64_t count = values / VECTOR;
  ferry_teams teams = ferry_device_teams(device, groups_of(count, 1024), 256);
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(vectors)         \
    num_teams(teams.count) thread_limit(teams.size)
  for (int64_t k = 0; k < count; k++)
    vectors[k] = (vector){0};
}

void TYPED(add)(const ferry_device *device, void *field, int64_t pitch, box region, double value) {
  real *corner = (real *)field + region.y0 * pitch + region.x0;
  int64_t width = region.x1 - region.x0, height = region.y1 - region.y0;
#pragma omp target teams distribute parallel for collapse(2) device(device->id)                    \
    is_device_ptr(corner) thread_limit(threads_for(device, width *height))
  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++)
      corner[y * pitch + x] = (real)(corner[y * pitch + x] + value);
}
