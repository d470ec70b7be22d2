/* When to stop iterating. All ranks hold the same numbers here, so they decide alike. */
#ifndef POISSON_CONVERGENCE_H
#define POISSON_CONVERGENCE_H

#include "solver.h"

typedef enum {
  GOING_ON,
  MET_TOLERANCE,
  AT_FLOOR,    /* rounding allows no better */
  OSCILLATING, /* Jacobi on a singular problem */
  AT_LIMIT,    /* of iterations */
  INTERRUPTED, /* by a signal or the time limit */
  OVERFLOWED   /* the residual is not finite */
} ending;

/* What a checkpoint keeps, so that a restart stops where an unbroken run would. */
typedef struct {
  int64_t iterations;
  double reference; /* the norm that residuals are relative to */
  double best;      /* the least weighted residual at a check */
  int64_t stalls;   /* checks in a row that gained too little */
} history;

typedef struct {
  const settings *settings;
  double tolerance;
  int64_t limit, iterations_per_check;
  bool exact_count, may_oscillate;

  history so_far;
  int64_t recorded;          /* the iterations at the last check that went into the history */
  double residual, rounding; /* relative */
  ending ending;
} convergence;

convergence convergence_create(const problem *p);

/* The iterations at which the next check is due. They are fixed, whatever the fusion or restarts.
 */
int64_t convergence_next_check(const convergence *c);

/* Takes the norms after so_far.iterations, and sets c->ending if a check is due there. */
void convergence_check(convergence *c, norms now);

bool convergence_reached(const convergence *c);

/* From 0 to 1, for the progress bar. */
double convergence_fraction(const convergence *c);

/* Says why the solve ended short of its tolerance: a notice, or the error that gives exit 5. */
void convergence_conclude(const convergence *c, const ferry_job *job, ferry_error *error);

#endif
