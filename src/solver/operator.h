/* A level's operator, and the kernels that apply it. They work in f32 whatever the precision of u,
 * on four points at a time.
 *
 * With D the sum of the sizes in a row, a level holds its right side as s = r / D. One sweep from
 * zero is then just a multiple of s, and needs no pass over memory. */
#ifndef SOLVER_OPERATOR_H
#define SOLVER_OPERATOR_H

#include "state.h"

typedef float floats __attribute__((vector_size(LANES * sizeof(float)), may_alias));
#ifndef __clang__ /* GCC 12 takes the setting of one lane for a use of the others */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
typedef int lane_mask __attribute__((vector_size(LANES * sizeof(int)), may_alias));

/* Constant coefficients, per unit of volume, along an axis. Indices count from the subdomain. */
typedef struct {
  int first, last;   /* the unknowns at the ends */
  float coupling;    /* to a neighbour */
  float leak[2];     /* from an end to the zero beyond it */
  bool is_halved[2]; /* that end's volume */
} uniform_axis;

/* A grid's rows run along the second axis here, and its layers along the last. */
typedef struct {
  uniform_axis x, row, layer;
  float shift;
} uniform_operator;

/* Offsets to neighbours are numbered (dx + 1) + 3 (dy + 1) + 9 (dz + 1). */
enum { CENTRE = 13, OFFSETS = 27 };

/* Fields, `length` apart: the row sums, and the links to those offsets beyond CENTRE that are
 * present. Then (A x) = sum * x + links * (x - neighbours), which holds a constant exactly. */
typedef struct {
  float *fields;
  int64_t length;
  unsigned present; /* bit k is for the offset CENTRE + 1 + k */
  bool marks_fixed; /* by a minus sign on the row sum */
} stored_operator;

typedef struct {
  int64_t stride_y, stride_z;
  int width; /* of the subdomain */
  bool is_stored;
  union {
    uniform_operator uniform;
    stored_operator stored;
  };
} level_operator;

INLINE floats load(const float *values) {
  return *(const floats *)values;
}

/* The four values from values[by] on, where `by` is -1, 0 or 1. A GPU loads only whole vectors. */
INLINE floats load_shifted(const float *values, int by) {
  floats own = load(values);
  if (by && !FERRY_ON_GPU)
    memcpy(&own, values + by, sizeof own);
  return !by || !FERRY_ON_GPU ? own
         : by < 0             ? (floats){values[-1], own[0], own[1], own[2]}
                              : (floats){own[1], own[2], own[3], values[LANES]};
}

INLINE floats where(lane_mask mask, floats values) {
  return (floats)(mask & (lane_mask)values);
}

INLINE lane_mask lanes_below(int x, int end) {
  return (lane_mask){0, 1, 2, 3} < end - x;
}

/* A row that is all zeros, or too small to invert, is left out of the cycle. */
INLINE floats inverse_of(floats sizes) {
  return where(sizes > 1e-36F, 1 / sizes);
}

/* One point's coefficients along an axis. */
typedef struct {
  float low, high, size, volume;
} axis_row;

/* Near a side the size is at least that of the inner points, whose mirror images they are. */
INLINE axis_row axis_row_at(const uniform_axis *a, int index) {
  bool is_first = index == a->first, is_last = index == a->last;
  bool is_halved = (is_first & a->is_halved[0]) | (is_last & a->is_halved[1]);
  float weight = is_halved ? 2 : 1;
  axis_row r = {.low = weight * (is_first ? a->leak[0] : a->coupling),
                .high = weight * (is_last ? a->leak[1] : a->coupling),
                .volume = index < a->first || index > a->last ? 0
                          : is_halved                         ? 0.5F
                                                              : 1};
  float own = (is_first ? r.low : 2 * r.low) + (is_last ? r.high : 2 * r.high);
  float inner = (is_first & is_last) ? 0 : 4 * a->coupling;
  r.size = own > inner ? own : inner;
  return r;
}

/* The field of the link to an offset beyond CENTRE, or NULL. */
INLINE float *link_field(const stored_operator *op, int offset) {
  unsigned bit = 1U << (offset - CENTRE - 1);
  return op->present & bit
             ? op->fields + op->length * (1 + __builtin_popcount(op->present & (bit - 1)))
             : NULL;
}

INLINE int offset_along(int offset, int axis) {
  return (axis == 0 ? offset : axis == 1 ? offset / 3 : offset / 9) % 3 - 1;
}

INLINE int64_t offset_in_memory(const level_operator *op, int offset) {
  return offset_along(offset, 0) + offset_along(offset, 1) * op->stride_y +
         offset_along(offset, 2) * op->stride_z;
}

/* A grid's fields, for an iteration or for a level of a cycle. */
typedef struct {
  ferry_grid *grid;
  ferry_exchange *halos;
  level_operator op;
  void *b, *x, *spare; /* b is s, where the operator is applied as here */
  float *inverse;      /* of D, for a stored operator on the grid that a restriction reaches */
} level_fields;

static inline level_fields fields_on(ferry_grid *grid) {
  const int64_t *stride = grid->part_count ? grid->parts[0].stride : (int64_t[AXES]){0};
  return (level_fields){grid, .op = {stride[1], stride[2], (int)box_size(grid->subdomain, 0)}};
}

static inline field_move halos_of(ferry_exchange *halos, const void *floats_field) {
  return (field_move){halos, FERRY_F32, floats_field, (void *)floats_field};
}

/* operator.c */

typedef enum {
  SWEEP,     /* out = of_x * x + of_s * s - weight * A x / D */
  SWEEP_DOT, /* the same, and the total is out . r */
  RESIDUAL,  /* out = r - weight * A x */
  ENERGY,    /* the totals are x . A x, and x . x */
  ADVANCE,   /* s -= weight * A x / D; the totals are r . r, and r . x */
  INVERSE    /* out = 1 / D */
} operation;

typedef struct {
  level_operator op;
  const float *x;
  float *s;
  float *out;
  float of_x, of_s, weight;
  const float *found_weight; /* for ADVANCE: on the device, or NULL for 0 */
} operator_task;

/* Collective. It sets the task's operator. The halos of x come first, unless `halos` is NULL. The
 * totals are this rank's, and are queued. */
void apply_operator(ferry_poisson *s, const level_fields *f, operation what, operator_task task,
                    ferry_exchange *halos, double *totals);

/* The stored equation in f32. The second fills it in. */
void lay_out_finest(const ferry_poisson *s, level_fields *f, layout *m);
void round_finest(const ferry_poisson *s, const stored_operator *op);

static inline unsigned finest_links(const ferry_poisson *s) {
  return s->axes == 2 ? 0x005 : 0x105; /* the offsets 14 and 16, and 22 */
}

/* vectors.c. A `factor` lies on the device. */

typedef struct {
  const float *values;
  float factor;
} multiple;

void fill_vector(ferry_poisson *s, const level_fields *f, float *to, float value);
void add_vector(ferry_poisson *s, const level_fields *f, float *to, const float *factor,
                const float *values);

/* u += (factor * values + further) / scale. `values` may be NULL. */
void step_along(ferry_poisson *s, const level_fields *f, const float *factor, const float *values,
                multiple further);

#endif
