/* A rank's part of a solve: its grid, its three fields, and where the time went. */
#ifndef POISSON_SOLVER_H
#define POISSON_SOLVER_H

#include "exchange.h"
#include "problem.h"

typedef struct {
  const engine *engine;
  grid grid;
  void *u, *spare, *source; /* source is h*h*f */
  exchange *halos;
  double scale;   /* a power of two that brings the data near 1, for norms */
  int last_depth; /* sweeps that led from `spare` to `u`; 0 before the first */
  struct {
    double solve, compute, halos, io; /* solve holds compute and halos, and the set-up */
  } seconds;
} solver;

/* Collective. Divides the grid among the ranks, and checks that it fits their memory. */
bool solver_plan(solver *s, const engine *e, const problem *p, ferry_error *error);

/* Collective. Allocates the fields and fills them. */
bool solver_load(solver *s, const problem *p, ferry_error *error);

void solver_destroy(solver *s);

/* Collective. The 2-norm of the residual times s->scale: of u, or of u with its unknowns zero. */
double solver_residual(solver *s, bool of_zero_guess, ferry_error *error);

/* The unknowns that this rank owns. */
box solver_own_unknowns(const solver *s);

#endif
