/* A checkpoint is u as a .npy file, followed by a trailer; docs/formats.md specifies it.
 * These are collective. */
#ifndef POISSON_CHECKPOINT_H
#define POISSON_CHECKPOINT_H

#include "convergence.h"

/* Finds out before the solve whether --checkpoint could be written, and --restart is one. */
bool checkpoint_check(const engine *e, const problem *p, ferry_error *error);

bool checkpoint_write(solver *s, const problem *p, const history *so_far, ferry_error *error);

/* Loads --restart into u and *so_far, if it is whole and belongs to this problem. */
bool checkpoint_read(solver *s, const problem *p, history *so_far, ferry_error *error);

#endif
