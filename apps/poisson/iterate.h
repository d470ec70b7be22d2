/* The solve from its first residual to its last, for either method. */
#ifndef POISSON_ITERATE_H
#define POISSON_ITERATE_H

#include "convergence.h"
#include "ferry/progress.h"

typedef struct {
  convergence convergence;
  ferry_stop *stop;
  int64_t first_iteration; /* not 0 after a restart */
  double first_residual;
} course;

/* Collective. Iterates until the convergence has an ending, with the checkpoints that are due. */
bool iterate(solver *s, const problem *p, course *c, ferry_error *error);

#endif
