/* A rank's part of a solve: its grids and fields, and where the time went. */
#ifndef POISSON_SOLVER_H
#define POISSON_SOLVER_H

#include "hierarchy.h"
#include "problem.h"

typedef struct {
  const engine *engine;
  void *storage; /* of all fields: an allocation for each would cost as much as a sweep */
  level fine;
  hierarchy coarse; /* empty for Jacobi */
  problem_traits traits;
  bool singular;
  double scale;   /* a power of two that brings the data near 1, for sums */
  int last_depth; /* Jacobi sweeps that led from `spare` to `u`; 0 before the first */
  struct {
    double solve, compute, halos, io; /* solve holds compute and halos, and the set-up */
  } seconds;
} solver;

/* Collective. Divides the grid among the ranks, and checks that it fits their memory. */
bool solver_plan(solver *s, const engine *e, const problem *p, ferry_error *error);

/* Collective. Allocates the fields and fills them. */
bool solver_load(solver *s, const problem *p, ferry_error *error);

void solver_destroy(solver *s);

/* 2-norms over the unknowns, times s->scale. */
typedef struct {
  double residual;
  double weighted_residual; /* with Neumann edges at half weight; Jacobi never raises this one */
  double rounding;          /* about the most residual that rounding u explains */
} norms;

/* Collective. Of u, or of u with its unknowns taken as zero. */
norms solver_measure(solver *s, bool of_zero_guess, ferry_error *error);

/* The same task for any of the finest fields, over the unknowns that this rank owns. */
residual_task solver_sum_task(const solver *s, const void *field);

#endif
