/* Solves multigrid's coarsest level exactly, in four launches: two small products take the source
 * into the stencil's eigenvectors, which are known waves, and two take the solution back. */
#ifndef POISSON_DIRECT_H
#define POISSON_DIRECT_H

#include "engine.h"
#include "grid.h"

typedef struct {
  void *tables; /* on the device; NULL on a rank that does not hold the level */
} direct_solver;

/* The level must lie on one rank. */
bool direct_create(direct_solver *d, const engine *e, const grid *g, coupling c,
                   ferry_error *error);
void direct_destroy(direct_solver *d, const engine *e);

/* A singular level's constant is left out of both. */
void direct_solve(const direct_solver *d, const engine *e, const grid *g, const void *source,
                  void *u);

#endif
