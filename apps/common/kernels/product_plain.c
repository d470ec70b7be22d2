/* A thread for each element of c. Every multiplication loads both its factors from memory. */
#include "base/real.h"
#include "kernels.h"

/* One team runs on one multiprocessor, and has at most 1024 threads. */
void TYPED(product_one_team)(const product *p) {
  const real *a = p->on_device.a, *b = p->on_device.b;
  real *c = p->on_device.c;
  int64_t m = p->m, n = p->n, k = p->k, depth = p->depth, pitch = p->pitch;
  ferry_teams teams = ferry_device_teams(p->device, 1, (int)(m * n));
#pragma omp target teams distribute parallel for collapse(2) device(p->device->id)                 \
    is_device_ptr(a, b, c) num_teams(1) thread_limit(teams.size)
  for (int64_t i = 0; i < m; i++)
    for (int64_t j = 0; j < n; j++) {
      real sum = 0;
      for (int64_t l = 0; l < k; l++)
        sum += a[i * depth + l] * b[l * pitch + j];
      c[i * pitch + j] = sum;
    }
}

/* The same loop, with the teams left to the runtime, fills the GPU. */
void TYPED(product_many_teams)(const product *p) {
  const real *a = p->on_device.a, *b = p->on_device.b;
  real *c = p->on_device.c;
  int64_t m = p->m, n = p->n, k = p->k, depth = p->depth, pitch = p->pitch;
#pragma omp target teams distribute parallel for collapse(2) device(p->device->id)                 \
    is_device_ptr(a, b, c)
  for (int64_t i = 0; i < m; i++)
    for (int64_t j = 0; j < n; j++) {
      real sum = 0;
      for (int64_t l = 0; l < k; l++)
        sum += a[i * depth + l] * b[l * pitch + j];
      c[i * pitch + j] = sum;
    }
}
