/* The steps of a multigrid pass other than its sweeps, written plainly: the definition of what
 * pass_warp does in one kernel. */
#include "precision.h"

/* A point of one level, as it lies between two points of another, in that one's coordinates. */
typedef struct {
  int64_t below;
  real beyond;
} place;

static inline place place_of(int64_t index, int64_t first, double ratio, int64_t other_first) {
  double position = (double)(first + index) * ratio;
  int64_t below = (int64_t)position;
  below -= (double)below > position;
  return (place){below - other_first, (real)(position - (double)below)};
}

static inline double coarse_per_fine(axis_map map) {
  return (double)map.coarse / (double)map.fine;
}

void TYPED(prolong)(const sweep_task *task, const transfer *coarse, rect region) {
  real *u = task->to;
  const real *e = coarse->correction;
  int64_t pitch = task->pitch, coarse_pitch = coarse->pitch;
  axis_map mx = coarse->x, my = coarse->y;
  double ratio_x = coarse_per_fine(mx), ratio_y = coarse_per_fine(my);

#pragma omp target teams distribute parallel for collapse(2) device(task->device->id)              \
    is_device_ptr(u, e) firstprivate(region, mx, my)                                               \
    thread_limit(ferry_loop_threads(task->device, rect_area(region)))
  for (int64_t y = region.y0; y < region.y1; y++)
    for (int64_t x = region.x0; x < region.x1; x++) {
      place i = place_of(x, mx.fine_first, ratio_x, mx.coarse_first);
      place j = place_of(y, my.fine_first, ratio_y, my.coarse_first);
      const real *low = e + j.below * coarse_pitch + i.below, *high = low + coarse_pitch;
      real south = low[0] + i.beyond * (low[1] - low[0]),
           north = high[0] + i.beyond * (high[1] - high[0]);
      u[y * pitch + x] += south + j.beyond * (north - south);
    }
}

/* Like the sweeps, this works with the residual times the stencil's weight for the source. */
void TYPED(store_residual)(const sweep_task *task, rect region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  int64_t pitch = task->pitch;
  rect unknowns = task->unknowns;
  stencil k = stencil_of(task);

#pragma omp target teams distribute parallel for collapse(2) device(task->device->id)              \
    is_device_ptr(u, g, out) firstprivate(region, unknowns, k)                                     \
    thread_limit(ferry_loop_threads(task->device, rect_area(region)))
  for (int64_t y = region.y0; y < region.y1; y++)
    for (int64_t x = region.x0; x < region.x1; x++) {
      int64_t at = y * pitch + x;
      out[at] = rect_has(unknowns, x, y)
                    ? weighted_residual(k, u[at], u[at - 1], u[at + 1], u[at - pitch],
                                        u[at + pitch], k.source * g[at])
                    : 0;
    }
}

/* How much of a coarse point goes to the fine point `tap` after the one below it. */
static inline real hat(place centre, int tap, real ratio) {
  real distance = ratio * ((real)tap - centre.beyond);
  real height = 1 - (distance < 0 ? -distance : distance);
  return height > 0 ? height : 0;
}

/* Reads the residual from task->from. */
void TYPED(restrict_residual)(const sweep_task *task, const transfer *coarse) {
  const real *r = task->from;
  real *g = coarse->restricted;
  int64_t pitch = task->pitch, coarse_pitch = coarse->pitch;
  int64_t width = coarse->share.x1, height = coarse->share.y1;
  axis_map mx = coarse->x, my = coarse->y;
  real ratio_x = (real)coarse_per_fine(mx), ratio_y = (real)coarse_per_fine(my);
  real scale = ratio_x * ratio_y / stencil_of(task).source;
  double stretch_x = 1 / coarse_per_fine(mx), stretch_y = 1 / coarse_per_fine(my);

#pragma omp target teams distribute parallel for collapse(2) device(task->device->id)              \
    is_device_ptr(r, g) firstprivate(mx, my)                                                       \
    thread_limit(ferry_loop_threads(task->device, 4 * width * height))
  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++) {
      place i = place_of(x, mx.coarse_first, stretch_x, mx.fine_first);
      place j = place_of(y, my.coarse_first, stretch_y, my.fine_first);
      real sum = 0;
      for (int dy = -1; dy <= 2; dy++) {
        real row = 0;
        for (int dx = -1; dx <= 2; dx++)
          row += hat(i, dx, ratio_x) * r[(j.below + dy) * pitch + i.below + dx];
        sum += hat(j, dy, ratio_y) * row;
      }
      g[y * coarse_pitch + x] = scale * sum;
    }
}
