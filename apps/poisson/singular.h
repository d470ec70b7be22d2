/* With no Dirichlet side, only a source of zero mean has a solution, and any constant may be added
 * to that. Means give Neumann edges half weight. These are collective. */
#ifndef POISSON_SINGULAR_H
#define POISSON_SINGULAR_H

#include "solver.h"

/* Says so if the mean was not negligible. */
void singular_balance_source(solver *s, const problem *p, ferry_error *error);

void singular_centre_solution(solver *s);

#endif
