/* Solves multigrid's coarsest level exactly, in four launches: two small products take the source
 * into the stencil's eigenvectors, which are known waves, and two take the solution back. */
#include "state.h"

#include <stdlib.h>

/* Dense matrices, each in a slot of its own. */
enum { INTO_X, OUT_OF_X, INTO_Y, OUT_OF_Y, INVERSE_EIGENVALUES, WORK, MORE_WORK, SLOTS };
enum { SLOT = DIRECT_POINTS * DIRECT_POINTS };

static void put(const engine *e, void *tables, int slot, int64_t index, double value) {
  if (e->kernels->type == FERRY_F32)
    ((float *)tables)[(int64_t)slot * SLOT + index] = (float)value;
  else
    ((double *)tables)[(int64_t)slot * SLOT + index] = value;
}

/* Along y a table multiplies from the left, and along x from the right, so it is transposed. */
static void fill_waves(const engine *e, void *tables, const grid_axis *a, int into,
                       bool from_left) {
  int64_t count = axis_unknowns(a), first = axis_first_unknown(a);
  for (int64_t mode = 0; mode < count; mode++) {
    double wave[DIRECT_POINTS], weighted[DIRECT_POINTS], norm = 0;
    for (int64_t i = 0; i < count; i++) {
      bool is_edge = first + i == 0 || first + i == a->points - 1;
      wave[i] = axis_wave(a, mode, first + i);
      weighted[i] = is_edge && a->low != FERRY_PERIODIC ? wave[i] / 2 : wave[i];
      norm += weighted[i] * wave[i];
    }
    for (int64_t i = 0; i < count; i++) {
      put(e, tables, into, from_left ? mode * count + i : i * count + mode, weighted[i] / norm);
      put(e, tables, into + 1, from_left ? i * count + mode : mode * count + i, wave[i]);
    }
  }
}

bool direct_create(direct_solver *d, const engine *e, const level *l, coupling c,
                   ferry_error *error) {
  if (rect_is_empty(l->share))
    return true;
  int64_t bytes = (int64_t)SLOTS * SLOT * e->kernels->size, columns = axis_unknowns(l->x);
  void *tables = ferry_allocate(bytes, 1, error);
  d->tables = ferry_device_alloc(e->device, bytes, error);
  if (tables && d->tables) {
    fill_waves(e, tables, l->x, INTO_X, false);
    fill_waves(e, tables, l->y, INTO_Y, true);
    for (int64_t j = 0; j < axis_unknowns(l->y); j++)
      for (int64_t i = 0; i < columns; i++) {
        double eigenvalue = c.x * axis_eigenvalue(l->x, i) + c.y * axis_eigenvalue(l->y, j);
        put(e, tables, INVERSE_EIGENVALUES, j * columns + i, eigenvalue > 0 ? 1 / eigenvalue : 0);
      }
    ferry_copy_to_device(e->device, d->tables, tables, bytes, error);
  }
  free(tables);
  return !error->status;
}

void direct_destroy(direct_solver *d, const engine *e) {
  ferry_device_free(e->device, d->tables);
}

static matrix table(const direct_solver *d, const engine *e, int slot, int columns) {
  return (matrix){(char *)d->tables + (int64_t)slot * SLOT * e->kernels->size, columns};
}

void direct_solve(const direct_solver *d, const engine *e, const level *l) {
  if (!d->tables)
    return;
  int m = (int)axis_unknowns(l->y), n = (int)axis_unknowns(l->x);
  int64_t x = axis_first_unknown(l->x), y = axis_first_unknown(l->y);
  matrix source = {level_point(l, e, l->source, x, y), l->pitch};
  matrix u = {level_point(l, e, l->u, x, y), l->pitch};
  matrix work = table(d, e, WORK, n), waves = table(d, e, MORE_WORK, n);
  const small_product steps[] = {
      {.out = work, .a = table(d, e, INTO_Y, m), .b = source, .inner = m},
      {.out = waves,
       .a = work,
       .b = table(d, e, INTO_X, n),
       .inner = n,
       .factors = table(d, e, INVERSE_EIGENVALUES, n).values},
      {.out = work, .a = waves, .b = table(d, e, OUT_OF_X, n), .inner = n},
      {.out = u, .a = table(d, e, OUT_OF_Y, m), .b = work, .inner = m}};
  for (size_t k = 0; k < sizeof steps / sizeof *steps; k++)
    e->kernels->multiply(e->device, &steps[k], m, n);
}
