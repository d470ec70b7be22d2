/* Chooses multigrid's levels. Every level is a uniform grid over the same rectangle, with about
 * half the intervals of the last. Its points need not lie on finer ones, so any size works alike.
 */
#ifndef POISSON_COARSENING_H
#define POISSON_COARSENING_H

#include "grid.h"
#include "kernels/kernels.h"

enum {
  DIRECT_POINTS = 65,          /* along each axis of a level that is solved directly */
  LEVEL_HALO = PASS_REACH + 2, /* interpolation reads a coarse point further, shares being askew */
  LONGEST_AXIS = (1 << 30) - 1 /* positions are fractions of 32-bit integers */
};

/* A level's grid spacings, in units of the finest. */
typedef struct {
  double x, y;
} spacings;

/* Sets the axes of `coarse`, divided among the ranks as `fine` is, and the ratios in *t. Updates
 * *h. A grid that is small enough to solve directly is repeated as it is. */
bool coarsen(const grid *fine, grid *coarse, spacings *h, transfer *t, ferry_error *error);

bool is_solved_directly(const grid *g);
coupling coupling_of(const grid *g, spacings h);

#endif
