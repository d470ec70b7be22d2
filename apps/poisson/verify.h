/* Checks that every run makes on its own result. A failure is FERRY_WRONG_RESULT. */
#ifndef POISSON_VERIFY_H
#define POISSON_VERIFY_H

#include "built_in.h"
#include "iterate.h"

/* Collective. The residual, which a kernel of its own measures, is finite and has not grown. For
 * Jacobi, at the corners, edges and middle of every share, the last pass gave the bits of plain
 * sweeps on the CPU. */
bool verify_solve(const solver *s, const course *c, ferry_error *error);

/* The built-in problem's error is no more than the stencil and the residual explain. */
bool verify_built_in(const problem *p, const solver *s, const convergence *c, solution_error found,
                     ferry_error *error);

#endif
