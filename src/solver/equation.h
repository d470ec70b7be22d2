/* The equation on the finest grid, as a kernel sees it. It is the definition that every method must
 * solve, and is written to be read, not to be fast.
 *
 * A point's row is per unit of volume, and all is scaled so that the largest coefficient is near 1:
 *
 *   shift * u + sum over the axes of (low * (u - u_before) + high * (u - u_after)) = b
 *
 * The halo of u is 0 beyond a side, or has no weight. The side's values are in b.
 *
 * On a stretched grid that volume is the one that the point would have with even spacings. So a row
 * and its b are the physical ones times the point's stretch. */
#ifndef SOLVER_EQUATION_H
#define SOLVER_EQUATION_H

#include "walk.h"

/* A point of a stretched axis, in mean spacings: its width, before any halving at an end; and 1
 * over the distances to its neighbours, or at a side, over that width. */
typedef struct {
  double width, closeness[2];
  double inverse_width;
} point_metric;

/* Indices count from the subdomain's first point. */
typedef struct {
  int first, last;                 /* the grid's end points; far away if the axis is periodic */
  int first_unknown, last_unknown; /* one further in at a Dirichlet side of points */
  double end_weight;               /* 1 over an end point's volume */
  double coupling, leak[2];        /* for constant coefficients: of a face, and of the sides */
  int64_t stride;                  /* 0 for an axis that the grid lacks */
  const point_metric *metric;      /* NULL if it is even */
} equation_axis;

typedef struct {
  equation_axis axis[AXES];
  int axes;
  ferry_type type;
  bool is_stretched;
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

INLINE int index_along(run r, int axis) {
  return axis == 0 ? r.x : axis == 1 ? r.y : r.z;
}

INLINE int64_t offset_of(const equation *e, run r) {
  return r.x + r.y * e->axis[1].stride + r.z * e->axis[2].stride;
}

INLINE run point_at(const equation *e, int64_t at) {
  int64_t z = e->axes == 3 ? at / e->axis[2].stride : 0, rest = at - z * e->axis[2].stride;
  return (run){(int)(rest % e->axis[1].stride), (int)(rest / e->axis[1].stride), (int)z};
}

/* 1 over the volume along an axis. */
INLINE double weight_along(const equation_axis *a, int index) {
  return ((index == a->first) | (index == a->last)) ? a->end_weight : 1;
}

INLINE point_metric metric_at(const equation_axis *a, int index) {
  return a->metric ? a->metric[index] : (point_metric){1, {1, 1}, 1};
}

/* The product of the point's widths: along all axes, or but for one, which gives a face's. */
enum { NO_AXIS = -1 };
INLINE double stretch_at(const equation *e, run point, int but) {
  double stretch = 1;
  UNROLLED (int a = 0; a < AXES; a++)
    if (e->is_stretched && a != but)
      stretch *= metric_at(&e->axis[a], index_along(point, a)).width;
  return stretch;
}

INLINE bool is_unknown_along(const equation_axis *a, int index) {
  return (index >= a->first_unknown) & (index <= a->last_unknown);
}

/* How many of the sides hold the point. */
INLINE int holding_sides(const equation *e, run point) {
  return !is_unknown_along(&e->axis[0], point.x) + !is_unknown_along(&e->axis[1], point.y) +
         !is_unknown_along(&e->axis[2], point.z);
}

INLINE bool is_unknown_at(const equation *e, run point, int64_t at) {
  return e->stored ? !signbit(value_at(e->stored, e->type, at)) : !holding_sides(e, point);
}

/* Whether a kernel that has nothing to do at a fixed point may leave now. Most of a porous sample
 * is fixed. A GPU's other loads would wait for this one, so it goes on. */
INLINE bool can_skip(const equation *e, run point) {
  return !FERRY_ON_GPU && e->stored && !is_unknown_at(e, point, offset_of(e, point));
}

INLINE int64_t stride_along(const equation *e, run r) {
  return r.up ? e->axis[1].stride : e->axis[2].stride;
}

INLINE int64_t link_index(const equation *e, int axis, int64_t at) {
  return (1 + axis) * e->length + at;
}

INLINE batch batch_of_field(const equation *e, run r, const void *field, ferry_type type) {
  return batch_at(r, field, type, offset_of(e, r), stride_along(e, r));
}

/* A bit for each of a batch's points that is an unknown. */
INLINE unsigned unknowns_of_batch(const equation *e, run r) {
  unsigned unknowns = 0;
  if (e->stored) {
    const batch shifts = batch_of_field(e, r, e->stored, e->type);
    UNROLLED (int k = 0; k < BATCH; k++)
      unknowns |= (unsigned)!signbit(shifts.values[k]) << k;
  } else {
    UNROLLED (int k = 0; k < BATCH; k++, NEXT_STEP(r))
      unknowns |= (unsigned)!holding_sides(e, r) << k;
  }
  return unknowns;
}

/* A point's weights, for kernels that need no more of its row. They are products over the axes. */
typedef struct {
  double volume, stretch, inverse_stretch;
} cell_weights;

INLINE cell_weights cell_along(const equation_axis *a, int index, cell_weights of_others) {
  point_metric metric = metric_at(a, index);
  return (cell_weights){weight_along(a, index) > 1 ? of_others.volume / 2 : of_others.volume,
                        of_others.stretch * metric.width,
                        of_others.inverse_stretch * metric.inverse_width};
}

/* What all the cells of a run share. */
typedef struct {
  equation_axis axis; /* along which it goes */
  cell_weights of_others;
} section;

INLINE section section_of(const equation *e, run r) {
  cell_weights across = cell_along(&e->axis[0], r.x, (cell_weights){1, 1, 1});
  return r.up ? (section){e->axis[1], across}
              : (section){e->axis[2], cell_along(&e->axis[1], r.y, across)};
}

INLINE cell_weights cell_at(const section *s, run point) {
  return cell_along(&s->axis, point.up ? point.y : point.z, s->of_others);
}

/* Along one axis. A side's leak has its closeness already. */
INLINE void stretch_row(const equation_axis *axis, int along, int index, equation_row *r) {
  point_metric metric = metric_at(axis, index);
  r->shift *= metric.width;
  UNROLLED (int a = 0; a < AXES; a++) {
    r->low[a] *= a != along ? metric.width : index == axis->first ? 1 : metric.closeness[0];
    r->high[a] *= a != along ? metric.width : index == axis->last ? 1 : metric.closeness[1];
  }
}

INLINE equation_row row_at(const equation *e, run point) {
  const int index[AXES] = {point.x, point.y, point.z};
  equation_row r = {.at = offset_of(e, point), .shift = e->shift, .volume = 1, .is_unknown = true};
  double weight = 1;
  UNROLLED (int a = 0; a < AXES; a++) {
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
    UNROLLED (int a = 0; a < AXES; a++) {
      int64_t link = link_index(e, a < e->axes ? a : 0, r.at);
      double has = a < e->axes ? weight : 0;
      r.low[a] = has * value_at(e->stored, e->type, link - e->axis[a].stride);
      r.high[a] = has * value_at(e->stored, e->type, link);
    }
  } else if (e->is_stretched) {
    UNROLLED (int a = 0; a < AXES; a++)
      stretch_row(&e->axis[a], a, index[a], &r);
  }
  return r;
}

/* The sum of the sizes in a row, as the finest level of the cycle has it: per unit of volume, and
 * for a stored operator with a side taken for a neighbour. */
INLINE double size_of_row(const equation *e, const equation_row *point, run r) {
  const int index[AXES] = {r.x, r.y, r.z};
  double size = point->shift;
  UNROLLED (int a = 0; a < AXES; a++) {
    const equation_axis *axis = &e->axis[a];
    bool is_first = !e->stored && index[a] == axis->first_unknown;
    bool is_last = !e->stored && index[a] == axis->last_unknown;
    double own = (is_first ? 1 : 2) * point->low[a] + (is_last ? 1 : 2) * point->high[a];
    double inner = e->stored || e->is_stretched || (is_first && is_last) ? 0 : 4 * axis->coupling;
    size += own > inner ? own : inner;
  }
  return size;
}

/* The row's coefficient for what lies beyond the side. */
INLINE double outward(const equation_row *r, int side) {
  double link = 0;
  UNROLLED (int a = 0; a < AXES; a++)
    link = side / 2 != a ? link : side % 2 ? r->high[a] : r->low[a];
  return link;
}

/* They bring the largest link along each axis to 1, so that flat cells are no contrast. */
typedef struct {
  double along[AXES];
} link_units;

typedef struct {
  double weakest, strongest; /* of a row's links and its shift, but for those that are 0 */
} link_range;

INLINE link_range link_range_of(const equation_row *r, const link_units *units) {
  link_range range = {r->shift > 0 ? r->shift : INFINITY, r->shift};
  UNROLLED (int side = 0; side < 2 * AXES; side++) {
    double link = units->along[side / 2] * (side % 2 ? r->high[side / 2] : r->low[side / 2]);
    range.weakest = link > 0 && link < range.weakest ? link : range.weakest;
    range.strongest = link > range.strongest ? link : range.strongest;
  }
  return range;
}

INLINE void look_ahead_of_row(const equation *e, run r, int64_t at) {
  UNROLLED (int field = 0; field <= AXES; field++)
    if (e->stored && field <= e->axes)
      look_ahead(r, e->stored, e->type, at + field * e->length, stride_along(e, r));
}

/* What flows out of the point, which has the value `centre`, to neighbours that have theirs from u.
 * Differences come first: they are exact where u is smooth. */
INLINE double outflow(const equation *e, const equation_row *r, const void *u, double centre) {
  double sum = r->shift * centre;
  UNROLLED (int a = 0; a < AXES; a++)
    sum += r->low[a] * (centre - value_at(u, e->type, r->at - e->axis[a].stride)) +
           r->high[a] * (centre - value_at(u, e->type, r->at + e->axis[a].stride));
  return sum;
}

#endif
