/* Conjugate gradients, for any preconditioner. A method's state starts with this, and its row of
 * the table takes these functions. */
#ifndef SOLVER_GRADIENTS_H
#define SOLVER_GRADIENTS_H

#include "methods.h"
#include "operator.h"

typedef struct gradients gradients;

/* With r the recursive residual, M the preconditioner, and p the direction. All are collective, and
 * queue their work. Totals are this rank's, and go to pinned memory; factors lie on the device. */
typedef struct {
  void (*take_measured)(gradients *k); /* r <- the true residual, from the spare field */
  void (*centre)(gradients *k);        /* removes r's mean in each closed region */
  void (*precondition)(gradients *k, double *rho, ferry_error *error); /* x <- M r, with r . M r */
  void (*turn)(gradients *k, const float *beta);                       /* p <- p + beta x */
  void (*find_energy)(gradients *k, double *totals);                   /* p . A p, and p . p */

  /* In these two, alpha may be NULL for 0. */
  void (*update_residual)(gradients *k, const float *alpha, double *totals); /* r . r, r . p */
  void (*step)(gradients *k, const float *alpha, multiple further); /* u += alpha p + further */
} vector_space;

struct gradients {
  ferry_poisson *solver;
  level_fields *fine; /* for its x, which is a vector, and its spare, which is a field */
  const vector_space *vectors;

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
};

/* Collective. Sets the facts' kernel and fusion. */
void describe_gradients(ferry_poisson *s);

/* The factors and the spare field. The method makes room for its vectors. */
void gradients_lay_out(ferry_poisson *s, layout *m);

void gradients_begin(ferry_poisson *s);
void gradients_resume(ferry_poisson *s);
void gradients_step(ferry_poisson *s, int64_t most, ferry_error *error);
void gradients_end(ferry_poisson *s, ferry_error *error);

#endif
