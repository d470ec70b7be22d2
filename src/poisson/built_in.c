/* The built-in problem. Its solution is a sum of two products of waves that fit the boundaries. */
#include "state.h"

#include <stdlib.h>

enum { MODES = 2 };
static const double amplitudes[MODES] = {1, 0.5};

/* The two smoothest waves that are not constant. */
static int64_t wave_of(const grid_axis *a, int mode) {
  return mode + axis_is_floating(a);
}

/* What -h*h*Laplacian multiplies a mode by. */
static double exact_factor(const level *l, int mode) {
  return pow(axis_wave_number(l->x, wave_of(l->x, mode)), 2) +
         pow(axis_wave_number(l->y, wave_of(l->y, mode)), 2);
}

/* Adds the source, or else subtracts the solution. */
static void add_waves(const level *l, ferry_box box, bool source, double *values,
                      ferry_error *error) {
  int64_t width = box_size(box, 0);
  double *across = ferry_allocate(width, sizeof *across, error);
  for (int mode = 0; across && mode < MODES; mode++) {
    double amplitude = amplitudes[mode] * (source ? exact_factor(l, mode) : -1);
    for (int64_t i = 0; i < width; i++)
      across[i] = amplitude * axis_wave(l->x, wave_of(l->x, mode), box.low[0] + i);
    for (int64_t j = 0; j < box_size(box, 1); j++) {
      double up = axis_wave(l->y, wave_of(l->y, mode), box.low[1] + j), *row = values + j * width;
      for (int64_t i = 0; i < width; i++)
        row[i] = (source && mode == 0 ? 0 : row[i]) + up * across[i];
    }
  }
  free(across);
}

void built_in_source(void *fine, ferry_box box, void *values, ferry_error *error) {
  add_waves(fine, box, true, values, error);
}

typedef struct {
  const level *fine;
  double largest, sum_of_squares;
} distance;

static void compare_band(void *context, ferry_box band, void *values, ferry_error *error) {
  distance *d = context;
  double *errors = values, largest = d->largest, sum = 0;
  add_waves(d->fine, band, false, errors, error);
  for (int64_t k = 0; k < box_points(band); k++) {
    largest = fabs(errors[k]) > largest ? fabs(errors[k]) : largest;
    sum += errors[k] * errors[k];
  }
  d->largest = largest;
  d->sum_of_squares += sum;
}

/* Of root mean squares: the stencil's own error, known mode by mode, plus the residual over the
 * least eigenvalue. */
static double error_bound(const poisson_solver *s, double residual) {
  const level *l = &s->fine;
  double bound = 0;
  for (int mode = 0; mode < MODES; mode++) {
    double discrete =
        axis_eigenvalue(l->x, wave_of(l->x, mode)) + axis_eigenvalue(l->y, wave_of(l->y, mode));
    bound += amplitudes[mode] * fabs(exact_factor(l, mode) / discrete - 1);
    residual += 8 * s->facts.epsilon * exact_factor(l, mode); /* the source was rounded too */
  }
  return 1.01 * bound + 2 * residual / s->facts.least_eigenvalue;
}

bool poisson_verify_built_in(const poisson_solver *s, double residual, double *largest,
                             ferry_error *error) {
  distance d = {&s->fine};
  if (!ferry_field_visit(&s->solution, FERRY_F64, compare_band, &d, error))
    return false;
  *largest = ferry_job_max(s->engine.job, d.largest);
  double root_points = sqrt((double)s->fine.x->points * (double)s->fine.y->points);
  double bound = error_bound(s, residual / s->facts.scale / root_points);
  double typical = sqrt(ferry_job_sum(s->engine.job, d.sum_of_squares)) / root_points;
  return typical <= bound ||
         ferry_fail(error, FERRY_WRONG_RESULT,
                    "the result is %.3g from the known solution, and its residual allows %.3g. "
                    "Nothing was written.",
                    typical, bound);
}
