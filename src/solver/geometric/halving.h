/* How a kernel finds its way between a level and the one that halves an axis of it. The coarse
 * point i is the fine point 2 i. */
#ifndef SOLVER_HALVING_H
#define SOLVER_HALVING_H

#include "levels.h"

typedef struct {
  weight_pair *weights;
  int64_t fine_y, fine_z, coarse_y, coarse_z; /* strides */
  int axis;
  int odd_start;          /* 1 if the fine subdomain starts between two coarse points */
  int last;               /* the fine grid's last point, counted from the subdomain */
  bool wraps_onto_itself; /* both coarse neighbours of a point are one */
} halving;

static inline bool is_periodic(const level *l) {
  return l->own.grid->decomposition.axes[l->stored.halved].low == FERRY_PERIODIC;
}

static inline halving halving_of(level *fine) {
  const level_fields *coarse = reached(fine + 1);
  int axis = fine->stored.halved;
  int64_t first = fine->own.grid->subdomain.low[axis];
  return (halving){.weights = fine->stored.weights,
                   .fine_y = fine->own.op.stride_y,
                   .fine_z = fine->own.op.stride_z,
                   .coarse_y = coarse->op.stride_y,
                   .coarse_z = coarse->op.stride_z,
                   .axis = axis,
                   .odd_start = (int)(first % 2),
                   .last = (int)(points_along(fine, axis) - 1 - first),
                   .wraps_onto_itself = is_periodic(fine) && points_along(fine, axis) == 2};
}

INLINE int64_t fine_step(const halving *h) {
  return h->axis == 0 ? 1 : h->axis == 1 ? h->fine_y : h->fine_z;
}

INLINE int64_t coarse_step(const halving *h) {
  return h->axis == 0 ? 1 : h->axis == 1 ? h->coarse_y : h->coarse_z;
}

INLINE int64_t coarse_at(const halving *h, run r) {
  return r.x + r.y * h->coarse_y + r.z * h->coarse_z;
}

INLINE int64_t fine_at(const halving *h, run r) {
  return r.x + r.y * h->fine_y + r.z * h->fine_z;
}

/* Where a coarse point lies in the fine fields. */
INLINE int64_t fine_of_coarse(const halving *h, run r) {
  return fine_at(h, r) + (index_along(r, h->axis) + h->odd_start) * fine_step(h);
}

/* Whether it is the last fine point too. Round a periodic axis, a coarse one then follows it. */
INLINE bool ends_fine_grid(const halving *h, int coarse_index) {
  return 2 * coarse_index + h->odd_start == h->last;
}

INLINE float fraction(uint16_t weight) {
  return (float)weight * (1.0F / WHOLE_WEIGHT);
}

#endif
