#include "hierarchy.h"

#include "coarsening.h"
#include "field.h"

/* Below this, messages cost more than one device takes for the whole level. */
enum { GATHERED_POINTS = 70000 };

static bool is_gathered(const coarse_level *c) {
  return c->spread.x.cuts != NULL;
}

static bool gather_if_small(coarse_level *c, const engine *e, ferry_error *error) {
  grid *g = &c->level.grid;
  if (g->x.parts * g->y.parts == 1 || g->x.points * g->y.points > GATHERED_POINTS)
    return true;
  c->spread = *g;
  g->x.parts = g->y.parts = 1;
  g->x.cuts = g->y.cuts = NULL;
  if (!axis_split_evenly(&g->x, error) || !axis_split_evenly(&g->y, error))
    return false;
  grid_lay_out(g, ferry_job_rank(e->job), LEVEL_HALO, e->kernels->size);
  return true;
}

bool hierarchy_plan(hierarchy *h, const engine *e, const grid *finest, ferry_error *error) {
  spacings spacing = {1, 1};
  const grid *fine = finest;
  do {
    coarse_level *c = &h->levels[h->count++];
    grid *g = &c->level.grid;
    transfer *t = &c->from_finer;
    if (!coarsen(fine, g, &spacing, t, error))
      return false;
    grid_lay_out(g, ferry_job_rank(e->job), LEVEL_HALO, e->kernels->size);
    t->x.fine_first = fine->left;
    t->y.fine_first = fine->bottom;
    t->x.coarse_first = g->left;
    t->y.coarse_first = g->bottom;
    t->pitch = g->pitch;
    t->share = grid_share(g);
    t->stored = box_grown(t->share, g->halo);
    c->coupling = coupling_of(g, spacing);
    if (!gather_if_small(c, e, error))
      return false;
    h->values += 3 * field_room(g) + 2 * field_room(&c->spread);
    fine = g;
  } while (!is_solved_directly(fine));
  return true;
}

bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error) {
  for (coarse_level *c = h->levels; c < h->levels + h->count && !error->status; c++) {
    level *l = &c->level;
    l->u = field_take(e, &l->grid, &next);
    l->spare = field_take(e, &l->grid, &next);
    l->source = field_take(e, &l->grid, &next);
    l->halos = exchange_create(e, &l->grid, &l->grid, error);
    if (is_gathered(c)) {
      c->spread_u = field_take(e, &c->spread, &next);
      c->spread_source = field_take(e, &c->spread, &next);
      c->gather = exchange_create(e, &c->spread, &l->grid, error);
      c->scatter = exchange_create(e, &l->grid, &c->spread, error);
    }
  }
  const coarse_level *last = &h->levels[h->count - 1];
  return !error->status && direct_create(&h->direct, e, &last->level.grid, last->coupling, error);
}

void hierarchy_destroy(hierarchy *h, const engine *e) {
  for (coarse_level *c = h->levels; c < h->levels + h->count; c++) {
    exchange_destroy(c->level.halos);
    exchange_destroy(c->gather);
    exchange_destroy(c->scatter);
    grid_destroy(&c->level.grid);
    grid_destroy(&c->spread);
  }
  if (h->direct.tables)
    direct_destroy(&h->direct, e);
}
