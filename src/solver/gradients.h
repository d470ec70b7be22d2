/* Conjugate gradients, for any preconditioner. A method's state starts with this, and its row of
 * the table takes these functions. */
#ifndef SOLVER_GRADIENTS_H
#define SOLVER_GRADIENTS_H

#include "methods.h"
#include "operator.h"

/* With r the recursive residual, M the preconditioner, and p the direction. */
typedef struct {
  ferry_poisson *solver;
  level_fields *fine; /* A, with r as its b, and M r as its x */

  /* Collective. Queues x <- M r, and this rank's part of r . M r, which goes to pinned memory. */
  void (*precondition)(ferry_poisson *s, double *rho, ferry_error *error);

  float *direction;
  float *factors; /* beta and alpha, on the device */

  double first_residual, first_energy;
  norms measured;
  int64_t measured_at, improved_at;              /* iterations */
  double improved_residual, improved_eigenvalue; /* as they were then */
  double recursive_residual, recursive_when_measured, recursive_when_centred;
  double rho;              /* r . M r; 0 starts a new direction */
  bool knows_slope;        /* r . p, which would be 0 without rounding */
  bool has_broken_down;    /* the last step was mostly rounding */
  float deferred_step;     /* along p, which u has yet to take */
  double direction_weight; /* p . p, in the norm of the inverse of M */
  double unexplained;      /* the least norm of M r that any mix of the directions would leave */
  double least_eigenvalue; /* of M A, as far as the directions have shown it */

  /* Norms of corrections: the last one, and their sums in this round and in the last, and since r
   * was the true residual. */
  double correction, travel, last_travel, unchecked_travel;
} gradients;

/* Collective. Sets the facts' kernel and fusion. */
void describe_gradients(ferry_poisson *s);

/* The direction, and the fine b, x and spare. */
void gradients_lay_out(ferry_poisson *s, layout *m);

void gradients_begin(ferry_poisson *s);
void gradients_resume(ferry_poisson *s);
void gradients_step(ferry_poisson *s, int64_t most, ferry_error *error);
void gradients_end(ferry_poisson *s, ferry_error *error);

#endif
