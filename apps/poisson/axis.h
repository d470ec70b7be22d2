/* One direction of a grid: its points, its two boundaries, and its division among ranks. */
#ifndef POISSON_AXIS_H
#define POISSON_AXIS_H

#include "ferry/error.h"

#include <stdint.h>

typedef enum { DIRICHLET, NEUMANN, PERIODIC } boundary;

typedef struct {
  int64_t points;
  boundary low, high;
  int parts;
  int64_t *cuts; /* part p owns the points from cuts[p] up to cuts[p + 1] */
} axis;

/* The distance from end to end, in grid spacings; for a periodic axis, its period. */
int64_t axis_intervals(const axis *a);

/* The points from `first` on that are not fixed. */
int64_t axis_first_unknown(const axis *a);
int64_t axis_unknowns(const axis *a);

/* Whether neither end is Dirichlet, so that a constant fits. */
bool axis_is_floating(const axis *a);

/* The stencil's eigenvectors along an axis, from mode 0, the smoothest, to axis_unknowns() - 1.
 * The wave number is in radians per spacing, and the eigenvalue that of 2u - west - east. */
double axis_wave(const axis *a, int64_t mode, int64_t index);
double axis_wave_number(const axis *a, int64_t mode);
double axis_eigenvalue(const axis *a, int64_t mode);

/* The point that `index`, which may lie beyond an end, stands for; -1 beyond a Dirichlet end.
 * *step is the way in which that point moves as `index` rises. */
int64_t axis_fold(const axis *a, int64_t index, int *step);

int axis_owner(const axis *a, int64_t index);

/* Fills in the cuts, which the axis then owns, so that the parts are as equal as can be. */
bool axis_split_evenly(axis *a, ferry_error *error);

#endif
