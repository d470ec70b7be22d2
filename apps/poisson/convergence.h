/* When to stop iterating. All ranks hold the same numbers here, so they decide alike. */
#ifndef POISSON_CONVERGENCE_H
#define POISSON_CONVERGENCE_H

#include "settings.h"

typedef enum {
  GOING_ON,
  MET_TOLERANCE,
  AT_FLOOR,  /* rounding allows no better */
  AT_LIMIT,  /* of iterations */
  OVERFLOWED /* the residual is not finite */
} ending;

typedef struct {
  double tolerance;
  int64_t limit;
  bool exact_count, tolerance_given;

  int64_t iterations;
  double reference;      /* the norm that residuals are relative to */
  double residual, best; /* relative */
  int stalls;            /* checks since the best */
  ending ending;
} convergence;

convergence convergence_create(const settings *s);

/* Records the residual's norm after c->iterations, and sets c->ending. */
void convergence_check(convergence *c, double norm);

bool convergence_reached(const convergence *c);

/* From 0 to 1, for the progress bar. */
double convergence_fraction(const convergence *c);

/* Says how the solve ended: nothing, a notice, or the error that gives the exit code. */
bool convergence_conclude(const convergence *c, const ferry_job *job, const settings *s,
                          ferry_error *error);

#endif
