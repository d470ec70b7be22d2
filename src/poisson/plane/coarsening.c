#include "state.h"

/* Two points between mirrored ends are their own mirror images: a period of two, which can still be
 * halved, to a single point with no neighbours. Thin grids end up as lines in this way. */
static bool is_mirror_pair(const grid_axis *a) {
  return a->points == 2 && axis_is_floating(a);
}

static int64_t intervals_of(const grid_axis *a) {
  return is_mirror_pair(a) ? 2 : axis_intervals(a);
}

static int64_t fewest_intervals(const grid_axis *a) {
  return greater(groups_of(intervals_of(a), 2),
                 a->low == FERRY_FIXED && a->high == FERRY_FIXED ? 2 : 1);
}

/* The spacing that halving would give, or infinity if the axis is as coarse as it can be. */
static double widest_spacing(const grid_axis *a, double h) {
  return fewest_intervals(a) < intervals_of(a)
             ? h * (double)intervals_of(a) / (double)fewest_intervals(a)
             : INFINITY;
}

/* A coarse point goes to the rank that has the fine point at or just before it. */
static void coarsen_axis(const grid_axis *fine, grid_axis *coarse, double *h, double target,
                         axis_map *map) {
  map->fine = intervals_of(fine);
  map->coarse = target > 0 ? clamped(llround(*h * (double)map->fine / target),
                                     fewest_intervals(fine), map->fine)
                           : map->fine;
  *h *= (double)map->fine / (double)map->coarse;
  coarse->points -= map->fine - map->coarse;
  if (coarse->points == 1)
    coarse->low = coarse->high = FERRY_PERIODIC;
  for (int k = 0; k <= fine->ranks; k++)
    coarse->cuts[k] = groups_of(coarse->cuts[k] * map->coarse, map->fine);
}

/* Both axes aim at one spacing, because the smoother needs cells that are nearly square. */
ferry_grid *coarsen(const level *fine, spacings *h, transfer *t, ferry_error *error) {
  const ferry_grid *grid = fine->grid;
  double target = is_solved_directly(fine)
                      ? 0
                      : fmin(widest_spacing(fine->x, h->x), widest_spacing(fine->y, h->y));
  grid_division coarse;
  if (!copy_division(grid, &coarse, error))
    return NULL;
  coarsen_axis(fine->x, &coarse.axes[0], &h->x, target, &t->x);
  coarsen_axis(fine->y, &coarse.axes[1], &h->y, target, &t->y);
  return grid_on(grid, &coarse, LEVEL_HALO, error);
}

/* A GPU takes longer to launch the passes of small levels than to multiply large matrices. */
bool is_solved_directly(const level *l) {
  int most = ferry_job_device(l->grid->job, 0)->kind == FERRY_GPU ? MOST_DIRECT_POINTS : 65;
  return l->x->points <= most && l->y->points <= most;
}

coupling coupling_of(const level *l, spacings h) {
  return (coupling){l->x->points > 1 ? 1 / (h.x * h.x) : 0, l->y->points > 1 ? 1 / (h.y * h.y) : 0};
}
