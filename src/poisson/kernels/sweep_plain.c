/* One Jacobi sweep, written plainly: the definition that every other sweep kernel must match. */
#include "precision.h"

void TYPED(sweep_plain)(const sweep_task *task, rect region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  int64_t pitch = task->pitch;
  rect unknowns = task->unknowns;
  stencil k = stencil_of(task);
  real weight = smoothing_weight(task->stage);

#pragma omp target teams distribute parallel for collapse(2) device(task->device->id)              \
    is_device_ptr(u, g, out) firstprivate(region, unknowns, k)                                     \
    thread_limit(ferry_loop_threads(task->device, rect_area(region)))
  for (int64_t y = region.y0; y < region.y1; y++)
    for (int64_t x = region.x0; x < region.x1; x++) {
      int64_t at = y * pitch + x;
      out[at] = rect_has(unknowns, x, y) ? swept_point(k, weight, u[at], u[at - 1], u[at + 1],
                                                       u[at - pitch], u[at + pitch], g[at])
                                         : u[at];
    }
}
