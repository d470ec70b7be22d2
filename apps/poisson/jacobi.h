#ifndef POISSON_JACOBI_H
#define POISSON_JACOBI_H

#include "solver.h"

/* Collective. One halo exchange and `depth` sweeps of u. Errors are local. */
void jacobi_pass(solver *s, int depth, bool backwards, ferry_error *error);

#endif
