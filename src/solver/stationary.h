/* Iterations that improve u alone, with no directions: Jacobi, and plain V-cycles. They are for
 * -(u_xx + u_yy) = f on points with square cells, whose least eigenvalue bounds their error. A
 * method's state starts with a `stationary`, and its row of the table takes these functions. */
#ifndef SOLVER_STATIONARY_H
#define SOLVER_STATIONARY_H

#include "methods.h"
#include "operator.h"
#include "stencil/launcher.h"

/* spectrum.c: the stencil along one axis. */

/* The distance from end to end, in grid spacings; for a periodic axis, its period. */
int64_t axis_intervals(const grid_axis *a);

/* The points from `first` on that are not fixed. */
int64_t axis_first_unknown(const grid_axis *a);
int64_t axis_unknowns(const grid_axis *a);

/* Whether neither end is fixed, so that a constant fits. */
bool axis_is_floating(const grid_axis *a);

/* The stencil's eigenvectors along an axis, from mode 0, the smoothest, to axis_unknowns() - 1.
 * Each turns through so many quarter waves from end to end. The eigenvalue is that of
 * 2u - west - east. */
int64_t axis_quarter_waves(const grid_axis *a, int64_t mode);
double axis_wave(const grid_axis *a, double angle);
double axis_eigenvalue(const grid_axis *a, int64_t mode);

/* sweeps.c: sweeps as point functions, on the stencil kernels. */

/* What keeps the equation from them, or NULL. */
const char *beyond_plane(const ferry_poisson *s);

/* Collective. */
ferry_launcher sweep_launcher(ferry_poisson *s, const ferry_stencil *sweep, ferry_error *error);

/* From the subdomain's first point. They reach past every side but a fixed one. */
ferry_box unknowns_of(const ferry_grid *grid);

/* From x to the spare, over any boxes. */
ferry_task sweeps_of(const level_fields *f, int count);

void swap_x(level_fields *f);

/* stationary.c */

typedef struct {
  const char *steps; /* what its iterations are called */
  int per_check;     /* iterations; fixed, whatever the fusion or restarts */
  double gain;       /* a residual is better if it is below the best times this */
  bool keeps_bits;   /* u must not depend on when it is measured, nor on how good a guess is */

  /* Collective. Makes from 1 to `most` iterations, and returns how many. It may set `residual` to a
   * norm that a kernel saw on its way. */
  int64_t (*iterate)(ferry_poisson *s, int64_t most, double *residual, ferry_error *error);

  /* A bound on the error's norm, beside that from the residual; and whether to give up. */
  double (*error_bound)(const ferry_poisson *s, const assessment *a);
  ferry_poisson_ending (*stall)(const ferry_poisson *s, const assessment *a);
  bool (*verify)(ferry_poisson *s, ferry_error *error); /* collective; may be NULL */
} stationary_rules;

typedef struct {
  const stationary_rules *rules;
  level_fields *fine; /* with u as its x */
  void *second_u;
  double least_eigenvalue; /* of the stencil, on fields of zero mean if it is singular */

  int64_t passes; /* or cycles, since u was last changed from outside */
  int fresh;      /* layers of the halo of u that are up to date */

  double residual_at_edge_mean, source, first_variation, first_residual; /* norms at the start */
  assessment now;                                                        /* at the last check */
  int64_t checked;                                                       /* the iterations there */
  int64_t recorded; /* and at the last check that went into the result's history */
} stationary;

double least_eigenvalue_of_plane(const ferry_poisson *s);

void stationary_lay_out(ferry_poisson *s, layout *m);
void stationary_begin(ferry_poisson *s);
void stationary_resume(ferry_poisson *s);
void stationary_step(ferry_poisson *s, int64_t most, ferry_error *error);
void stationary_end(ferry_poisson *s, ferry_error *error);

/* guess.c: collective. Measures what the test of convergence needs, and replaces the guess where a
 * constant is the solution or a far better start. Returns whether it did. */
bool survey_guess(ferry_poisson *s, stationary *it, double residual);

#endif
