#include "built_in.h"

#include "base/base.h"

#include <math.h>
#include <stdlib.h>

enum { MODES = 2 };
static const double amplitudes[MODES] = {1, 0.5};

/* The two smoothest waves that are not constant. */
static int64_t wave_of(const axis *a, int mode) {
  return mode + axis_is_floating(a);
}

/* What -h*h*Laplacian multiplies a mode by. */
static double exact_factor(const problem *p, int mode) {
  return pow(axis_wave_number(&p->x, wave_of(&p->x, mode)), 2) +
         pow(axis_wave_number(&p->y, wave_of(&p->y, mode)), 2);
}

static bool evaluate(const problem *p, ferry_block block, bool source, double *values,
                     ferry_error *error) {
  int64_t width = block.columns.size;
  double *across = ferry_allocate(width, sizeof *across, error);
  for (int mode = 0; across && mode < MODES; mode++) {
    double amplitude = amplitudes[mode] * (source ? exact_factor(p, mode) : 1);
    for (int64_t i = 0; i < width; i++)
      across[i] = amplitude * axis_wave(&p->x, wave_of(&p->x, mode), block.columns.begin + i);
    for (int64_t j = 0; j < block.rows.size; j++) {
      double up = axis_wave(&p->y, wave_of(&p->y, mode), block.rows.begin + j),
             *row = values + j * block.pitch;
      for (int64_t i = 0; i < width; i++)
        row[i] = (mode ? row[i] : 0) + up * across[i];
    }
  }
  free(across);
  return !error->status;
}

bool built_in_source(const problem *p, ferry_block block, double *values, ferry_error *error) {
  return evaluate(p, block, true, values, error);
}

bool built_in_compare(const problem *p, const band *rows, solution_error *sum, ferry_error *error) {
  ferry_block block = rows->block;
  double *known = ferry_allocate(block.rows.size * block.pitch, sizeof *known, error);
  bool evaluated = known && evaluate(p, block, false, known, error);
  for (int64_t j = 0; evaluated && j < block.rows.size; j++)
    for (int64_t at = j * block.pitch; at < j * block.pitch + block.columns.size; at++) {
      double distance = fabs(rows->values[at] - known[at]);
      sum->largest = distance > sum->largest ? distance : sum->largest;
      sum->sum_of_squares += distance * distance;
    }
  free(known);
  return evaluated;
}

/* The stencil's own error, known mode by mode, plus the residual over the least eigenvalue. */
double built_in_error_bound(const problem *p, double residual, double epsilon) {
  const axis *x = &p->x, *y = &p->y;
  double least_eigenvalue = problem_is_singular(p)
                                ? fmin(axis_eigenvalue(x, 1), axis_eigenvalue(y, 1))
                                : axis_eigenvalue(x, 0) + axis_eigenvalue(y, 0);
  double bound = 0;
  for (int mode = 0; mode < MODES; mode++) {
    double discrete = axis_eigenvalue(x, wave_of(x, mode)) + axis_eigenvalue(y, wave_of(y, mode));
    bound += amplitudes[mode] * fabs(exact_factor(p, mode) / discrete - 1);
    residual += 8 * epsilon * exact_factor(p, mode); /* the source was rounded too */
  }
  return 1.01 * bound + 2 * residual / least_eigenvalue;
}
