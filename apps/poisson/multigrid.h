#ifndef POISSON_MULTIGRID_H
#define POISSON_MULTIGRID_H

#include "solver.h"

/* Collective. One cycle. `first` says that this run has made none yet. Errors are local. */
void multigrid_cycle(solver *s, bool first, ferry_error *error);

#endif
