#include "coarsening.h"

#include "base/base.h"

#include <math.h>

/* Two points between Neumann ends are their own mirror images: a period of two, which can still be
 * halved, to a single point with no neighbours. Thin grids end up as lines in this way. */
static bool is_mirror_pair(const axis *a) {
  return a->points == 2 && axis_is_floating(a);
}

static int64_t intervals_of(const axis *a) {
  return is_mirror_pair(a) ? 2 : axis_intervals(a);
}

static int64_t fewest_intervals(const axis *a) {
  return greater(groups_of(intervals_of(a), 2),
                 a->low == DIRICHLET && a->high == DIRICHLET ? 2 : 1);
}

/* The spacing that halving would give, or infinity if the axis is as coarse as it can be. */
static double widest_spacing(const axis *a, double h) {
  return fewest_intervals(a) < intervals_of(a)
             ? h * (double)intervals_of(a) / (double)fewest_intervals(a)
             : INFINITY;
}

/* A coarse point goes to the rank that has the fine point at or just before it. */
static bool coarsen_axis(const axis *fine, axis *coarse, double *h, double target, axis_map *map,
                         ferry_error *error) {
  map->fine = intervals_of(fine);
  map->coarse = target > 0 ? clamped(llround(*h * (double)map->fine / target),
                                     fewest_intervals(fine), map->fine)
                           : map->fine;
  *h *= (double)map->fine / (double)map->coarse;
  *coarse = *fine;
  coarse->points -= map->fine - map->coarse;
  if (coarse->points == 1)
    coarse->low = coarse->high = PERIODIC;
  coarse->cuts = ferry_allocate(fine->parts + 1, sizeof *coarse->cuts, error);
  for (int part = 0; coarse->cuts && part <= fine->parts; part++)
    coarse->cuts[part] = groups_of(fine->cuts[part] * map->coarse, map->fine);
  return coarse->cuts != NULL;
}

/* Both axes aim at one spacing, because the smoother needs cells that are nearly square. */
bool coarsen(const grid *fine, grid *coarse, spacings *h, transfer *t, ferry_error *error) {
  double target = is_solved_directly(fine)
                      ? 0
                      : fmin(widest_spacing(&fine->x, h->x), widest_spacing(&fine->y, h->y));
  return coarsen_axis(&fine->x, &coarse->x, &h->x, target, &t->x, error) &&
         coarsen_axis(&fine->y, &coarse->y, &h->y, target, &t->y, error);
}

bool is_solved_directly(const grid *g) {
  return g->x.points <= DIRECT_POINTS && g->y.points <= DIRECT_POINTS;
}

coupling coupling_of(const grid *g, spacings h) {
  return (coupling){g->x.points > 1 ? 1 / (h.x * h.x) : 0, g->y.points > 1 ? 1 / (h.y * h.y) : 0};
}
