/* Prolongation and restriction for a warp that walks up a strip, a row at a time. The grids need
 * not be nested, so positions are exact fractions: fine point i lies at coarse i * coarse / fine.
 */
#ifndef SOLVER_WARP_TRANSFER_H
#define SOLVER_WARP_TRANSFER_H

#include "warp_strip.h"

/* A fine point lies at the coarse point `below`, plus remainder / fine. */
typedef struct {
  int below, remainder;
} fraction;

INLINE fraction fraction_of(axis_map map, int64_t index) {
  int64_t numerator = (map.fine_first + index) * map.coarse, below = numerator / map.fine;
  below -= below * map.fine > numerator;
  return (fraction){(int)(below - map.coarse_first), (int)(numerator - below * map.fine)};
}

/* Moves on by one fine point. True if that passes a coarse one. */
INLINE bool step_on(fraction *f, axis_map map) {
  f->remainder += map.coarse;
  bool passed = f->remainder >= map.fine;
  f->remainder -= passed ? map.fine : 0;
  f->below += passed;
  return passed;
}

/* The coarse rows below and above the fine one, already interpolated along x, and the next. */
typedef struct {
  fraction y;
  int column[VECTOR];
  vector beyond, low, high, next_west, next_east;
} prolonger;

enum { COARSE_ROWS_PREFETCHED = 4 };

INLINE void fetch_coarse_row(prolonger *p, const pass_task *t, int row) {
  const real *values = t->correction;
  int last = (int)t->coarse_stored.y1 - 1, later = row + COARSE_ROWS_PREFETCHED;
  p->low = p->high;
  p->high = p->next_west + p->beyond * (p->next_east - p->next_west);
#pragma unroll
  for (int c = 0; c < VECTOR; c++) {
    const real *west = values + (row < last ? row : last) * t->coarse_pitch + p->column[c];
    p->next_west[c] = west[0];
    p->next_east[c] = west[1];
  }
  ferry_prefetch(values + (later < last ? later : last) * t->coarse_pitch + p->column[0]);
}

/* Lanes beyond the stored columns compute nothing that is used, but must read within bounds. */
INLINE prolonger prolonger_start(const pass_task *t, int64_t x, int64_t y) {
  prolonger p = {.y = fraction_of(t->y, y)};
  fraction at = fraction_of(t->x, x);
#pragma unroll
  for (int c = 0; c < VECTOR; c++, step_on(&at, t->x)) {
    p.column[c] = (int)clamped(at.below, t->coarse_stored.x0, t->coarse_stored.x1 - 2);
    p.beyond[c] = (real)at.remainder / (real)t->x.fine;
  }
#pragma unroll
  for (int k = 0; k < 3; k++)
    fetch_coarse_row(&p, t, p.y.below + k);
  return p;
}

/* The correction for the current row; moves on to the next. */
INLINE vector prolong_row(prolonger *p, const pass_task *t, real per_fine_y) {
  vector correction = p->low + (real)p->y.remainder * per_fine_y * (p->high - p->low);
  if (step_on(&p->y, t->y))
    fetch_coarse_row(p, t, p->y.below + 2);
  return correction;
}

/* Rows are summed into the coarse rows below and above them. A finished one is then summed along
 * x. Each coarse point belongs to the fine point at or just before it, and so to one lane. */
typedef struct {
  fraction y;
  int first_row, end_row; /* the coarse rows of this strip */
  int column[VECTOR];     /* the coarse point that each column has, or -1 */
  vector taps[4], low, high;
} restrictor;

INLINE int first_coarse_from(fraction f) {
  return f.below + (f.remainder > 0);
}

/* `result` is the strip's part of the subdomain, and `scale` multiplies all that is stored. */
INLINE restrictor restrictor_start(const pass_task *t, int64_t x, int64_t y, rect result,
                                   real scale) {
  restrictor r = {.y = fraction_of(t->y, y),
                  .first_row = first_coarse_from(fraction_of(t->y, result.y0)),
                  .end_row = first_coarse_from(fraction_of(t->y, result.y1))};
  fraction at = fraction_of(t->x, x);
#pragma unroll
  for (int c = 0; c < VECTOR; c++, step_on(&at, t->x)) {
    int64_t gap = at.remainder ? t->x.fine - at.remainder : 0; /* to the next coarse point */
    bool has_point = (gap < t->x.coarse) & (x + c >= result.x0) & (x + c < result.x1);
    r.column[c] = has_point ? first_coarse_from(at) : -1;
#pragma unroll
    for (int tap = 0; tap < 4; tap++) {
      int64_t distance = (int64_t)(tap - 1) * t->x.coarse - gap;
      r.taps[tap][c] =
          scale / (real)t->x.fine * (real)greater(t->x.fine - greater(distance, -distance), 0);
    }
  }
  return r;
}

INLINE void store_coarse_row(const restrictor *r, const pass_task *t, int row) {
  real around[VECTOR + 3];
  around[0] = ferry_from_lane(r->low[VECTOR - 1], -1);
  around[VECTOR + 1] = ferry_from_lane(r->low[0], 1);
  around[VECTOR + 2] = ferry_from_lane(r->low[1], 1);
#pragma unroll
  for (int c = 0; c < VECTOR; c++)
    around[c + 1] = r->low[c];
#pragma unroll
  for (int c = 0; c < VECTOR; c++) {
    real sum = (r->taps[0][c] * around[c] + r->taps[1][c] * around[c + 1]) +
               (r->taps[2][c] * around[c + 2] + r->taps[3][c] * around[c + 3]);
    if (r->column[c] >= 0)
      ((real *)t->restricted)[row * t->coarse_pitch + r->column[c]] = sum;
  }
}

INLINE void restrict_row(restrictor *r, const pass_task *t, real per_fine_y, vector residual) {
  vector upper = (real)r->y.remainder * per_fine_y * residual;
  int row = r->y.below;
  r->low += residual - upper;
  r->high += upper;
  if (step_on(&r->y, t->y)) {
    if (row >= r->first_row && row < r->end_row)
      store_coarse_row(r, t, row);
    r->low = r->high;
    r->high = (vector){0};
  }
}

#endif
