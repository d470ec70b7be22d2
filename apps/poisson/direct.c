#include "direct.h"

#include "base/base.h"
#include "coarsening.h"
#include "ferry/buffer.h"
#include "field.h"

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
static void fill_waves(const engine *e, void *tables, const axis *a, int into, bool from_left) {
  int64_t count = axis_unknowns(a), first = axis_first_unknown(a);
  for (int64_t mode = 0; mode < count; mode++) {
    double wave[DIRECT_POINTS], weighted[DIRECT_POINTS], norm = 0;
    for (int64_t i = 0; i < count; i++) {
      bool is_edge = first + i == 0 || first + i == a->points - 1;
      wave[i] = axis_wave(a, mode, first + i);
      weighted[i] = is_edge && a->low != PERIODIC ? wave[i] / 2 : wave[i];
      norm += weighted[i] * wave[i];
    }
    for (int64_t i = 0; i < count; i++) {
      put(e, tables, into, from_left ? mode * count + i : i * count + mode, weighted[i] / norm);
      put(e, tables, into + 1, from_left ? i * count + mode : mode * count + i, wave[i]);
    }
  }
}

bool direct_create(direct_solver *d, const engine *e, const grid *g, coupling c,
                   ferry_error *error) {
  if (box_is_empty(grid_share(g)))
    return true;
  int64_t bytes = (int64_t)SLOTS * SLOT * e->kernels->size, columns = axis_unknowns(&g->x);
  void *tables = ferry_allocate(bytes, 1, error);
  d->tables = ferry_device_alloc(e->device, bytes, error);
  if (tables && d->tables) {
    fill_waves(e, tables, &g->x, INTO_X, false);
    fill_waves(e, tables, &g->y, INTO_Y, true);
    for (int64_t j = 0; j < axis_unknowns(&g->y); j++)
      for (int64_t i = 0; i < columns; i++) {
        double eigenvalue = c.x * axis_eigenvalue(&g->x, i) + c.y * axis_eigenvalue(&g->y, j);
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

void direct_solve(const direct_solver *d, const engine *e, const grid *g, const void *source,
                  void *u) {
  if (!d->tables)
    return;
  void *table[SLOTS];
  for (int slot = 0; slot < SLOTS; slot++)
    table[slot] = (char *)d->tables + (int64_t)slot * SLOT * e->kernels->size;
  int m = (int)axis_unknowns(&g->y), n = (int)axis_unknowns(&g->x);
  int64_t x = axis_first_unknown(&g->x), y = axis_first_unknown(&g->y);
  const small_product steps[] = {
      {table[WORK], table[INTO_Y], field_at(e, g, source, x, y), NULL, n, m, g->pitch, m, n, m},
      {table[MORE_WORK], table[WORK], table[INTO_X], table[INVERSE_EIGENVALUES], n, n, n, m, n, n},
      {table[WORK], table[MORE_WORK], table[OUT_OF_X], NULL, n, n, n, m, n, n},
      {field_at(e, g, u, x, y), table[OUT_OF_Y], table[WORK], NULL, g->pitch, m, n, m, n, m}};
  for (size_t k = 0; k < sizeof steps / sizeof *steps; k++)
    e->kernels->multiply(e->device, &steps[k]);
}
