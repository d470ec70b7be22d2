#include "triad.h"

typedef double pair __attribute__((vector_size(16), may_alias));

void triad_plain(const ferry_device *device, int64_t count, double *a, const double *b,
                 const double *c, double scale) {
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(a, b, c)
  for (int64_t i = 0; i < count; i++)
    a[i] = b[i] + scale * c[i];
}

/* One 16-byte access per thread and array, and as many teams as that takes. */
void triad_tuned(const ferry_device *device, int64_t count, double *a, const double *b,
                 const double *c, double scale) {
  int64_t pairs = count / 2;
  ferry_teams teams = ferry_device_teams(device, (pairs + 255) / 256, 256);
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(a, b, c)         \
    num_teams(teams.count) thread_limit(teams.size)
  for (int64_t i = 0; i < pairs; i++)
    ((pair *)a)[i] = ((const pair *)b)[i] + scale * ((const pair *)c)[i];
  if (count % 2)
    triad_plain(device, 1, a + count - 1, b + count - 1, c + count - 1, scale);
}
