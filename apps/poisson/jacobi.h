#ifndef POISSON_JACOBI_H
#define POISSON_JACOBI_H

#include "convergence.h"
#include "solver.h"

/* Collective. Sweeps s->u until `c` says to stop. */
bool jacobi_solve(solver *s, convergence *c, ferry_error *error);

#endif
