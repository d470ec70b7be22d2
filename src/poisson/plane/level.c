#include "state.h"

static const int64_t far = INT64_MAX / 4;

/* Beyond a mirrored end lies the image of the other end, which a deep halo may reach. */
static int64_t unknowns_beyond(const grid_axis *a, ferry_side end, ferry_side other) {
  return end == FERRY_FIXED                              ? -1
         : end == FERRY_MIRRORED && other == FERRY_FIXED ? a->points - 2
                                                         : far;
}

level level_on(ferry_grid *grid) {
  const grid_axis *x = &grid->division.axes[0], *y = &grid->division.axes[1];
  level l = {.grid = grid,
             .x = x,
             .y = y,
             .left = grid->share.low[0],
             .bottom = grid->share.low[1],
             .pitch = grid->part_count ? grid->parts[0].stride[1] : 0,
             .length = grid->part_count ? grid->parts[0].length : 0,
             .share = rect_of_size(box_size(grid->share, 0), box_size(grid->share, 1))};
  rect unknowns = {.x0 = -unknowns_beyond(x, x->low, x->high),
                   .x1 = x->points + unknowns_beyond(x, x->high, x->low),
                   .y0 = -unknowns_beyond(y, y->low, y->high),
                   .y1 = y->points + unknowns_beyond(y, y->high, y->low)};
  rect full_weight = {.x0 = x->low == FERRY_MIRRORED ? 1 : -far,
                      .x1 = x->high == FERRY_MIRRORED ? x->points - 1 : far,
                      .y0 = y->low == FERRY_MIRRORED ? 1 : -far,
                      .y1 = y->high == FERRY_MIRRORED ? y->points - 1 : far};
  l.unknowns = rect_shifted(unknowns, -l.left, -l.bottom);
  l.full_weight = rect_shifted(full_weight, -l.left, -l.bottom);
  return l;
}

void level_destroy(level *l) {
  ferry_exchange_destroy(l->halos);
  ferry_grid_destroy(l->grid);
}

void *level_point(const level *l, const engine *e, const void *field, int64_t x, int64_t y) {
  return (char *)field + (y * l->pitch + x) * e->kernels->size;
}
