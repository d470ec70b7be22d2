/* The equation on the finest grid, as a kernel sees it. It is the definition that every method must
 * solve, and is written to be read, not to be fast.
 *
 * A point's row is per unit of volume, and all is scaled so that the largest coefficient is near 1:
 *
 *   shift * u + sum over the axes of (low * (u - u_before) + high * (u - u_after)) = b
 *
 * The halo of u is 0 beyond a side, or has no weight. The side's values are in b. */
#ifndef POISSON_EQUATION_H
#define POISSON_EQUATION_H

#include "launch.h"

/* Indices count from the share's first point. */
typedef struct {
  int first, last;                 /* the grid's end points; far away if the axis is periodic */
  int first_unknown, last_unknown; /* one further in at a Dirichlet side of points */
  double end_weight;               /* 1 over an end point's volume */
  double coupling, leak[2];        /* for constant coefficients: of a face, and of the sides */
  int64_t stride;                  /* 0 for an axis that the grid lacks */
} equation_axis;

typedef struct {
  equation_axis axis[AXES];
  int axes;
  ferry_type type;
  double shift;

  /* NULL for constant coefficients. Otherwise fields, `length` apart, of coefficients times volume:
   * the shift, and for each axis the link from a point to the next, or to the side. A minus sign,
   * on zero too, marks the shift of a point that is fixed, and the link of a side that is closed to
   * that point. */
  void *stored;
  int64_t length;
} equation;

typedef struct {
  int64_t at;
  double low[AXES], high[AXES], shift, volume;
  bool is_unknown;
} equation_row;

INLINE void store_at(void *values, ferry_type type, int64_t index, double value) {
  if (type == FERRY_F32)
    ((float *)values)[index] = (float)value;
  else
    ((double *)values)[index] = value;
}

/* 1 over the volume along an axis. */
INLINE double weight_along(const equation_axis *a, int index) {
  return ((index == a->first) | (index == a->last)) ? a->end_weight : 1;
}

INLINE bool is_unknown_along(const equation_axis *a, int index) {
  return (index >= a->first_unknown) & (index <= a->last_unknown);
}

INLINE bool is_unknown_at(const equation *e, run point, int64_t at) {
  return e->stored
             ? !signbit(value_at(e->stored, e->type, at))
             : is_unknown_along(&e->axis[0], point.x) && is_unknown_along(&e->axis[1], point.y) &&
                   is_unknown_along(&e->axis[2], point.z);
}

INLINE int64_t stride_along(const equation *e, run r) {
  return r.up ? e->axis[1].stride : e->axis[2].stride;
}

INLINE int64_t link_index(const equation *e, int axis, int64_t at) {
  return (1 + axis) * e->length + at;
}

INLINE equation_row row_at(const equation *e, run point) {
  const int index[AXES] = {point.x, point.y, point.z};
  equation_row r = {.at = point.x + point.y * e->axis[1].stride + point.z * e->axis[2].stride,
                    .shift = e->shift,
                    .volume = 1,
                    .is_unknown = true};
  double weight = 1;
  UNROLLED(int a = 0; a < AXES; a++) {
    const equation_axis *axis = &e->axis[a];
    double along = weight_along(axis, index[a]);
    r.low[a] = along * (index[a] == axis->first ? axis->leak[0] : axis->coupling);
    r.high[a] = along * (index[a] == axis->last ? axis->leak[1] : axis->coupling);
    r.is_unknown &= is_unknown_along(axis, index[a]);
    r.volume *= along > 1 ? 0.5 : 1;
    weight *= along;
  }
  if (e->stored) {
    double shift = value_at(e->stored, e->type, r.at);
    r.shift = weight * fabs(shift);
    r.is_unknown = !signbit(shift);
    UNROLLED(int a = 0; a < AXES; a++) {
      int64_t link = link_index(e, a < e->axes ? a : 0, r.at);
      double has = a < e->axes ? weight : 0;
      r.low[a] = has * value_at(e->stored, e->type, link - e->axis[a].stride);
      r.high[a] = has * value_at(e->stored, e->type, link);
    }
  }
  return r;
}

INLINE void look_ahead_of_row(const equation *e, run r, int64_t at) {
  UNROLLED(int field = 0; field <= AXES; field++)
  if (e->stored && field <= e->axes)
    look_ahead(r, e->stored, e->type, at + field * e->length, stride_along(e, r));
}

/* What flows out of the point, which has the value `centre`, to neighbours that have theirs from u.
 * Differences come first: they are exact where u is smooth. */
INLINE double outflow(const equation *e, const equation_row *r, const void *u, double centre) {
  double sum = r->shift * centre;
  UNROLLED(int a = 0; a < AXES; a++)
  sum += r->low[a] * (centre - value_at(u, e->type, r->at - e->axis[a].stride)) +
         r->high[a] * (centre - value_at(u, e->type, r->at + e->axis[a].stride));
  return sum;
}

#endif
