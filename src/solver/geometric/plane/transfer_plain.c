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

INLINE void prolong_run(const pass_task *t, run r, double *totals) {
  real *u = t->out;
  place i = place_of(r.x, t->x.fine_first, coarse_per_fine(t->x), t->x.coarse_first);
  ALONG (r) {
    place j = place_of(r.y, t->y.fine_first, coarse_per_fine(t->y), t->y.coarse_first);
    const real *low = (const real *)t->correction + j.below * t->coarse_pitch + i.below;
    const real *high = low + t->coarse_pitch;
    real south = low[0] + i.beyond * (low[1] - low[0]),
         north = high[0] + i.beyond * (high[1] - high[0]);
    u[r.y * t->pitch + r.x] += south + j.beyond * (north - south);
  }
  (void)totals;
}

DEFINE_KERNEL(TYPED(prolong), pass_task, prolong_run, "")

/* Like the sweeps, this works with the residual times the stencil's weight for the source. */
INLINE void residual_run(const pass_task *t, run r, double *totals) {
  const real *u = t->u, *g = t->g;
  stencil k = stencil_of(t);
  ALONG (r) {
    int64_t at = r.y * t->pitch + r.x;
    ((real *)t->out)[at] = rect_has(t->unknowns, r.x, r.y)
                               ? weighted_residual(k, u[at], u[at - 1], u[at + 1], u[at - t->pitch],
                                                   u[at + t->pitch], k.source * g[at])
                               : 0;
  }
  (void)totals;
}

DEFINE_KERNEL(TYPED(store_residual), pass_task, residual_run, "")

/* How much of a coarse point goes to the fine point `tap` after the one below it. */
static inline real hat(place centre, int tap, real ratio) {
  real distance = ratio * ((real)tap - centre.beyond);
  real height = 1 - (distance < 0 ? -distance : distance);
  return height > 0 ? height : 0;
}

INLINE void restrict_run(const pass_task *t, run r, double *totals) {
  const real *residual = t->out;
  real ratio_x = (real)coarse_per_fine(t->x), ratio_y = (real)coarse_per_fine(t->y);
  real scale = ratio_x * ratio_y / stencil_of(t).source;
  place i = place_of(r.x, t->x.coarse_first, 1 / coarse_per_fine(t->x), t->x.fine_first);
  ALONG (r) {
    place j = place_of(r.y, t->y.coarse_first, 1 / coarse_per_fine(t->y), t->y.fine_first);
    real sum = 0;
    for (int dy = -1; dy <= 2; dy++) {
      real row = 0;
      for (int dx = -1; dx <= 2; dx++)
        row += hat(i, dx, ratio_x) * residual[(j.below + dy) * t->pitch + i.below + dx];
      sum += hat(j, dy, ratio_y) * row;
    }
    ((real *)t->restricted)[r.y * t->coarse_pitch + r.x] = scale * sum;
  }
  (void)totals;
}

DEFINE_KERNEL(TYPED(restrict_residual), pass_task, restrict_run, "")

const kernel_set TYPED(kernels) = {.smoother = &TYPED(smoother_stencil),
                                   .prolong = TYPED(prolong),
                                   .store_residual = TYPED(store_residual),
                                   .restrict_residual = TYPED(restrict_residual),
#if FERRY_NVPTX || defined WARP_MODEL
                                   .pass_warp = TYPED(pass_warp),
#endif
                                   .solve_in_waves = TYPED(solve_in_waves)};
