#include "built_in.h"

#include "allocate.h"

#include <math.h>
#include <stdlib.h>

enum { MODES = 2 };
static const double amplitudes[MODES] = {1, 0.5};

/* In radians per grid spacing. */
static double wave_number(const axis *a, int mode) {
  double half_waves = a->low == PERIODIC ? 2 * (mode + 1) : mode + (a->low == a->high ? 1 : 0.5);
  return M_PI * half_waves / (double)axis_intervals(a);
}

static double wave(const axis *a, int mode, int64_t index) {
  double angle = wave_number(a, mode) * (double)index;
  return a->low == DIRICHLET ? sin(angle) : cos(angle);
}

/* What -h*h*Laplacian multiplies a mode by, and what the five-point stencil does. */
static double exact_factor(const problem *p, int mode) {
  return pow(wave_number(&p->x, mode), 2) + pow(wave_number(&p->y, mode), 2);
}

static double stencil_factor(const axis *a, int mode) {
  return pow(2 * sin(wave_number(a, mode) / 2), 2);
}

static bool evaluate(const problem *p, ferry_block block, bool source, double *values,
                     ferry_error *error) {
  int64_t width = block.columns.size;
  double *across = ferry_allocate(width, sizeof *across, error);
  for (int mode = 0; across && mode < MODES; mode++) {
    double amplitude = amplitudes[mode] * (source ? exact_factor(p, mode) : 1);
    for (int64_t i = 0; i < width; i++)
      across[i] = amplitude * wave(&p->x, mode, block.columns.begin + i);
    for (int64_t j = 0; j < block.rows.size; j++) {
      double up = wave(&p->y, mode, block.rows.begin + j), *row = values + j * block.pitch;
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
  double least_eigenvalue = stencil_factor(&p->x, 0) + stencil_factor(&p->y, 0), bound = 0;
  for (int mode = 0; mode < MODES; mode++) {
    double discrete = stencil_factor(&p->x, mode) + stencil_factor(&p->y, mode);
    bound += amplitudes[mode] * fabs(exact_factor(p, mode) / discrete - 1);
    residual += 8 * epsilon * exact_factor(p, mode); /* the source was rounded too */
  }
  return bound + 2 * residual / least_eigenvalue;
}
