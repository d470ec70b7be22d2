/* Solves multigrid's coarsest level exactly: two small products take the source into the stencil's
 * eigenvectors, which are known waves, and two take the solution back. */
#include "state.h"

#include <stdlib.h>

/* Dense matrices, each in a slot of its own. Those before WORK come from the host. */
enum { INTO_X, OUT_OF_X, INTO_Y, OUT_OF_Y, INVERSE_EIGENVALUES, WORK, MORE_WORK, SLOTS };

static int64_t slot_bytes(const engine *e, const level *l) {
  int64_t longest = greater(axis_unknowns(l->x), axis_unknowns(l->y));
  return longest * longest * e->kernels->size;
}

/* Along y a table multiplies from the left, and along x from the right, so it is transposed. */
static void fill_waves(ferry_type type, void *into, void *out_of, const grid_axis *a,
                       bool from_left) {
  int64_t count = axis_unknowns(a), first = axis_first_unknown(a), period = 4 * axis_intervals(a);
  double one_wave[4 * MOST_DIRECT_POINTS];
  for (int64_t k = 0; k < period; k++)
    one_wave[k] = axis_wave(a, 2 * M_PI * (double)k / (double)period);
  for (int64_t mode = 0; mode < count; mode++) {
    double wave[MOST_DIRECT_POINTS], weighted[MOST_DIRECT_POINTS], norm = 0;
    int64_t step = axis_quarter_waves(a, mode), phase = first * step;
    for (int64_t i = 0; i < count; i++, phase += step - (phase + step < period ? 0 : period)) {
      bool is_edge = first + i == 0 || first + i == a->points - 1;
      wave[i] = one_wave[phase]; // NOLINT(clang-analyzer-core.uninitialized.Assign): below period
      weighted[i] = is_edge && a->low != FERRY_PERIODIC ? wave[i] / 2 : wave[i];
      norm += weighted[i] * wave[i];
    }
    for (int64_t i = 0; i < count; i++) {
      store_at(into, type, from_left ? mode * count + i : i * count + mode, weighted[i] / norm);
      store_at(out_of, type, from_left ? i * count + mode : mode * count + i, wave[i]);
    }
  }
}

static void fill_inverses(ferry_type type, void *table, const level *l, coupling c) {
  int64_t columns = axis_unknowns(l->x);
  double along_x[MOST_DIRECT_POINTS];
  for (int64_t i = 0; i < columns; i++)
    along_x[i] = c.x * axis_eigenvalue(l->x, i);
  for (int64_t j = 0; j < axis_unknowns(l->y); j++) {
    double along_y = c.y * axis_eigenvalue(l->y, j);
    for (int64_t i = 0; i < columns; i++)
      store_at(table, type, j * columns + i,
               along_x[i] + along_y > 0 ? 1 / (along_x[i] + along_y) : 0);
  }
}

bool direct_create(direct_solver *d, const engine *e, const level *l, coupling c,
                   ferry_error *error) {
  if (rect_is_empty(l->share))
    return true;
  int64_t slot = slot_bytes(e, l);
  ferry_type type = e->kernels->type;
  char *tables = ferry_allocate(WORK, (size_t)slot, error);
  d->tables = ferry_device_alloc(e->device, SLOTS * slot, error);
  if (tables && d->tables) {
    fill_waves(type, tables + INTO_X * slot, tables + OUT_OF_X * slot, l->x, false);
    fill_waves(type, tables + INTO_Y * slot, tables + OUT_OF_Y * slot, l->y, true);
    fill_inverses(type, tables + INVERSE_EIGENVALUES * slot, l, c);
    ferry_copy_to_device(e->device, d->tables, tables, WORK * slot, error);
  }
  free(tables);
  return !error->status;
}

void direct_destroy(direct_solver *d, const engine *e) {
  ferry_device_free(e->device, d->tables);
}

void direct_solve(const direct_solver *d, const engine *e, const level *l) {
  if (!d->tables)
    return;
  int64_t x = axis_first_unknown(l->x), y = axis_first_unknown(l->y), slot = slot_bytes(e, l);
  wave_task task = {.source = level_point(l, e, l->source, x, y),
                    .u = level_point(l, e, l->u, x, y),
                    .into_x = d->tables + INTO_X * slot,
                    .into_y = d->tables + INTO_Y * slot,
                    .factors = d->tables + INVERSE_EIGENVALUES * slot,
                    .out_of_x = d->tables + OUT_OF_X * slot,
                    .out_of_y = d->tables + OUT_OF_Y * slot,
                    .work = d->tables + WORK * slot,
                    .waves = d->tables + MORE_WORK * slot,
                    .pitch = l->pitch,
                    .rows = (int)axis_unknowns(l->y),
                    .columns = (int)axis_unknowns(l->x)};
  e->kernels->solve_in_waves(e->device, &task);
}
