/* The tuned kind of level, for -(u_xx + u_yy) = f on points with square cells. Every level is a
 * uniform grid over the same rectangle, with about half the intervals of the last. Its points need
 * not lie on finer ones, so any size works alike. */
#ifndef SOLVER_PLANE_H
#define SOLVER_PLANE_H

#include "kernels.h"
#include "solver/geometric/levels.h"

enum { MOST_DIRECT_POINTS = 257 }; /* along each axis of a level that is solved directly */

/* A level's equation is the sum over the axes of this times (2u - before - after) = g. */
static inline double coupling_along(const level *l, int axis) {
  return points_along(l, axis) > 1 ? 1 / (l->plane.spacing[axis] * l->plane.spacing[axis]) : 0;
}

static inline smoother_weights weights_of(const level *l) {
  double x = coupling_along(l, 0), y = coupling_along(l, 1);
  double subdomain = x + y > 0 ? 1 / (2 * x + 2 * y) : 0;
  return (smoother_weights){x * subdomain, y * subdomain, subdomain};
}

/* pass.c */
void descend_plane(hierarchy *h, level *l);
void ascend_plane(hierarchy *h, level *l, field_move correction);

/* direct.c. A singular level's constant is left out of b and of x. */
void direct_lay_out(hierarchy *h, level *l, layout *m);
void direct_set_up(hierarchy *h, ferry_error *error);
void direct_solve(hierarchy *h, level *l);

#endif
