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

void *level_take_field(const level *l, const engine *e, char **next) {
  void *field = *next + (l->length ? l->grid->parts[0].origin : 0) * e->kernels->size;
  *next += l->length * e->kernels->size;
  return field;
}

void level_set_up(level *l, const engine *e, char **next, ferry_error *error) {
  l->u = level_take_field(l, e, next);
  l->spare = level_take_field(l, e, next);
  l->source = level_take_field(l, e, next);
  l->halos = ferry_exchange_create(l->grid, l->grid, e->kernels->size, error);
}

void *level_point(const level *l, const engine *e, const void *field, int64_t x, int64_t y) {
  return (char *)field + (y * l->pitch + x) * e->kernels->size;
}

void exchange(const engine *e, ferry_exchange *x, const void *from, void *to, ferry_error *error) {
  const ferry_field *sent = &(ferry_field){.type = e->kernels->type, .values = (void **)&from};
  const ferry_field *received = &(ferry_field){.type = e->kernels->type, .values = &to};
  ferry_exchange_start(x, &sent, 1, error);
  ferry_exchange_finish(x, &received, 1, error);
}
