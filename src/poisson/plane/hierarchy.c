#include "state.h"

/* A GPU passes over so few points in less time than one exchange takes. */
static bool is_quicker_on_one_rank(const engine *e, const level *l) {
  int64_t points = l->x->points * l->y->points;
  return e->kind == WARP_KERNEL && points <= 1 << 20 &&
         points / l->x->ranks / l->y->ranks < 1 << 16;
}

bool hierarchy_plan(hierarchy *h, const engine *e, const level *finest, ferry_error *error) {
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
    ferry_grid *gathered =
        gathered_grid(grid, is_solved_directly(l) || is_quicker_on_one_rank(e, l), error);
    if (gathered) {
      c->spread = *l;
      *l = level_on(gathered);
    }
    h->values += 3 * l->length + 2 * c->spread.length;
    fine = l;
  } while (!is_solved_directly(fine) && !error->status);
  return !error->status;
}

bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error) {
  int size = e->kernels->size;
  for (coarse_level *c = h->levels; c < h->levels + h->count && !error->status; c++) {
    level *l = &c->level;
    l->u = take_fields(l->grid, 1, size, &next);
    l->spare = take_fields(l->grid, 1, size, &next);
    l->source = take_fields(l->grid, 1, size, &next);
    l->halos = ferry_exchange_create(l->grid, l->grid, size, error);
    if (c->spread.grid) {
      c->spread.u = take_fields(c->spread.grid, 1, size, &next);
      c->spread.source = take_fields(c->spread.grid, 1, size, &next);
      c->gather = ferry_exchange_create(c->spread.grid, l->grid, size, error);
      c->scatter = ferry_exchange_create(l->grid, c->spread.grid, size, error);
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
