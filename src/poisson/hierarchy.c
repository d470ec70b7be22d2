#include "state.h"

/* Below this, messages cost more than one device takes for the whole level. */
enum { GATHERED_POINTS = 70000 };

static bool gather_if_small(coarse_level *c, ferry_error *error) {
  const ferry_grid *spread = c->level.grid;
  if (c->level.x->ranks * c->level.y->ranks == 1 ||
      c->level.x->points * c->level.y->points > GATHERED_POINTS)
    return true;
  grid_division whole = {0};
  for (int a = 0; a < AXES; a++) {
    whole.axes[a] = spread->division.axes[a];
    whole.axes[a].ranks = 1;
    whole.axes[a].cuts = NULL;
  }
  ferry_take_cell(&whole, ferry_job_rank(spread->job));
  ferry_grid *gathered =
      ferry_grid_on(spread->job, spread->axes, &whole, LEVEL_HALO, spread->options.path, error);
  if (gathered) {
    c->spread = c->level;
    c->level = level_on(gathered);
  }
  return gathered != NULL;
}

bool hierarchy_plan(hierarchy *h, const level *finest, ferry_error *error) {
  spacings spacing = {1, 1};
  const level *fine = finest;
  do {
    coarse_level *c = &h->levels[h->count++];
    level *l = &c->level;
    transfer *t = &c->from_finer;
    ferry_grid *grid = coarsen(fine, &spacing, t, error);
    if (!grid)
      return false;
    *l = level_on(grid);
    t->x.fine_first = fine->left;
    t->y.fine_first = fine->bottom;
    t->x.coarse_first = l->left;
    t->y.coarse_first = l->bottom;
    t->pitch = l->pitch;
    t->share = l->share;
    t->stored = rect_grown(l->share, LEVEL_HALO);
    c->coupling = coupling_of(l, spacing);
    if (!gather_if_small(c, error))
      return false;
    h->values += 3 * l->length + 2 * c->spread.length;
    fine = l;
  } while (!is_solved_directly(fine));
  return true;
}

bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error) {
  for (coarse_level *c = h->levels; c < h->levels + h->count && !error->status; c++) {
    level_set_up(&c->level, e, &next, error);
    if (c->spread.grid) {
      c->spread.u = level_take_field(&c->spread, e, &next);
      c->spread.source = level_take_field(&c->spread, e, &next);
      c->gather = ferry_exchange_create(c->spread.grid, c->level.grid, e->kernels->size, error);
      c->scatter = ferry_exchange_create(c->level.grid, c->spread.grid, e->kernels->size, error);
    }
  }
  const coarse_level *last = &h->levels[h->count - 1];
  return !error->status && direct_create(&h->direct, e, &last->level, last->coupling, error);
}

void hierarchy_destroy(hierarchy *h, const engine *e) {
  for (coarse_level *c = h->levels; c < h->levels + h->count; c++) {
    ferry_exchange_destroy(c->gather);
    ferry_exchange_destroy(c->scatter);
    level_destroy(&c->level);
    level_destroy(&c->spread);
  }
  direct_destroy(&h->direct, e);
}
