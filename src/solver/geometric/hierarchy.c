/* The levels' grids and memory, and the cycle over them.
 *
 * A level with few points for each rank joins pairs of ranks along each axis, so that no rank
 * hears from more than eight. On GPUs, a small level of the plane goes to one rank at once,
 * since a pass over it takes less time than an exchange. */
#include "levels.h"

void hierarchy_release(hierarchy *h) {
  for (level *l = h->levels + 1; l < h->levels + h->count; l++) {
    ferry_exchange_destroy(l->gather);
    ferry_exchange_destroy(l->scatter);
    ferry_exchange_destroy(l->own.halos);
    ferry_exchange_destroy(l->spread.halos);
    ferry_grid_destroy(l->own.grid);
    ferry_grid_destroy(l->spread.grid);
  }
  h->count = 0;
}

/* Returns whether a further level should follow. */
static bool add_level(hierarchy *h, ferry_error *error) {
  level *fine = &h->levels[h->count - 1], *l = fine + 1;
  grid_decomposition decomposition;
  if (!copy_decomposition(fine->own.grid, &decomposition, error))
    return false;
  level_role role = h->kind->coarsen(h, fine, &decomposition);
  ferry_grid *grid = grid_on(fine->own.grid, &decomposition, h->kind->halo, error);
  if (!grid)
    return false;
  ferry_grid *gathered = gathered_grid(grid, role != IN_STAGES, error);
  if (gathered)
    l->spread = fields_on(grid);
  l->own = fields_on(gathered ? gathered : grid);
  h->count++;
  return role != COARSEST && !error->status;
}

bool hierarchy_plan(hierarchy *h, ferry_error *error) {
  hierarchy next = {h->solver, h->kind, h->type, h->launcher, .count = 1};
  next.levels[0].own = fields_on(h->solver->fine.grid);
  while (add_level(&next, error))
    continue;
  bool is_same = ferry_job_agree(h->solver->job, error) && next.count == h->count;
  for (int n = 0; is_same && n < h->count * AXES; n++)
    is_same = points_along(&next.levels[n / AXES], n % AXES) ==
              points_along(&h->levels[n / AXES], n % AXES);
  hierarchy_release(is_same ? &next : h);
  if (!is_same)
    *h = next;
  if (error->status)
    hierarchy_release(h);
  h->solver->facts.levels = h->count;
  return is_same;
}

void hierarchy_lay_out(hierarchy *h, layout *m) {
  int size = value_bytes(h->type);
  for (level *l = h->levels; l < h->levels + h->count; l++) {
    if (l > h->levels) {
      l->own.b = take_fields(m, l->own.grid, 1, size);
      l->own.x = take_fields(m, l->own.grid, 1, size);
      l->own.spare = take_fields(m, l->own.grid, 1, size);
    }
    if (l->spread.grid) {
      l->spread.b = take_fields(m, l->spread.grid, 1, size);
      l->spread.x = take_fields(m, l->spread.grid, 1, size);
    }
    h->kind->lay_out(h, l, m);
  }
}

void hierarchy_set_up(hierarchy *h, ferry_error *error) {
  int size = value_bytes(h->type);
  h->levels[0].own.halos = h->solver->fine.halos;
  for (level *l = h->levels + 1; l < h->levels + h->count && !l->own.halos; l++) {
    ferry_grid *own = l->own.grid, *spread = l->spread.grid;
    l->own.halos = ferry_exchange_create(own, own, size, error);
    if (spread) {
      l->gather = ferry_exchange_create(spread, own, size, error);
      l->scatter = ferry_exchange_create(own, spread, size, error);
    }
    if (spread && l->own.op.is_stored)
      l->spread.halos = ferry_exchange_create(spread, spread, size, error);
  }
  if (!error->status)
    h->kind->set_up(h, error);
}

/* The coarse levels' launches are the same in every cycle, and mostly short. */
void apply_cycle(hierarchy *h, double *total, ferry_error *error) {
  level *finest = h->levels, *coarsest = finest + h->count - 1;
  h->total = total;
  h->error = error;
  for (level *l = finest, *next = l + 1; l < coarsest; l++, next++) {
    h->kind->descend(h, l);
    ferry_queue_record(h->solver->queue);
    if (next->gather)
      exchange(h->solver, (field_move){next->gather, h->type, next->spread.b, next->own.b});
  }
  if (coarsest->own.grid->part_count)
    h->kind->solve(h, coarsest);
  for (level *next = coarsest; next > finest; next--) {
    if (next - 1 == finest)
      ferry_queue_replay(h->solver->queue);
    ferry_exchange *bringer = next->scatter ? next->scatter : next->own.halos;
    h->kind->ascend(h, next - 1, (field_move){bringer, h->type, next->own.x, reached(next)->x});
  }
}
