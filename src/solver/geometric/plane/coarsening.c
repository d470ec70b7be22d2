#include "plane.h"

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
static void coarsen_axis(level *l, int a, grid_axis *coarse, double target) {
  const grid_axis *fine = &l->own.grid->decomposition.axes[a];
  double h = l->plane.spacing[a];
  int64_t from = intervals_of(fine);
  int64_t to =
      target > 0 ? clamped(llround(h * (double)from / target), fewest_intervals(fine), from) : from;
  l->plane.intervals[a] = (int)from;
  l->plane.coarser_intervals[a] = (int)to;
  l[1].plane.spacing[a] = h * ((double)from / (double)to);
  coarse->points -= from - to;
  if (coarse->points == 1)
    coarse->low = coarse->high = FERRY_PERIODIC;
  for (int k = 0; k <= fine->ranks; k++)
    coarse->cuts[k] = groups_of(coarse->cuts[k] * to, from);
}

/* A GPU takes longer to launch the passes of small levels than to multiply large matrices. */
static bool is_solved_directly(const hierarchy *h, const grid_axis *axes) {
  int most = h->solver->queue->device->kind == FERRY_GPU ? MOST_DIRECT_POINTS : 65;
  return axes[0].points <= most && axes[1].points <= most;
}

/* Both axes aim at one spacing, because the smoother needs cells that are nearly square. A finest
 * grid that is small enough to solve directly is repeated as it is. */
static level_role coarsen(const hierarchy *h, level *fine, grid_decomposition *decomposition) {
  grid_axis *axes = decomposition->axes;
  double *spacing = fine->plane.spacing;
  if (fine == h->levels)
    spacing[0] = spacing[1] = 1;
  double target = is_solved_directly(h, axes) ? 0
                                              : fmin(widest_spacing(&axes[0], spacing[0]),
                                                     widest_spacing(&axes[1], spacing[1]));
  coarsen_axis(fine, 0, &axes[0], target);
  coarsen_axis(fine, 1, &axes[1], target);
  /* A GPU passes over so few points in less time than one exchange takes. */
  int64_t points = axes[0].points * axes[1].points;
  bool is_quicker_on_one_rank = h->launcher.kind == WARP_KERNEL && points <= 1 << 20 &&
                                points / axes[0].ranks / axes[1].ranks < 1 << 16;
  return is_solved_directly(h, axes) ? COARSEST : is_quicker_on_one_rank ? ON_ONE_RANK : IN_STAGES;
}

const level_kind plane_levels = {.halo = SMOOTHING + PASS_REACH,
                                 .coarsen = coarsen,
                                 .lay_out = direct_lay_out,
                                 .set_up = direct_set_up,
                                 .descend = descend_plane,
                                 .ascend = ascend_plane,
                                 .solve = direct_solve};
