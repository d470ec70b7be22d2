#include "axis.h"

#include "base/base.h"
#include "ferry/chunks.h"

#include <math.h>

int64_t axis_intervals(const axis *a) {
  return a->low == PERIODIC ? a->points : a->points - 1;
}

int64_t axis_first_unknown(const axis *a) {
  return a->low == DIRICHLET;
}

int64_t axis_unknowns(const axis *a) {
  return a->points - (a->low == DIRICHLET) - (a->high == DIRICHLET);
}

bool axis_is_floating(const axis *a) {
  return a->low != DIRICHLET && a->high != DIRICHLET;
}

double axis_wave_number(const axis *a, int64_t mode) {
  double fixed_ends = (double)(a->points - axis_unknowns(a));
  double half_waves = a->low == PERIODIC ? 2 * (double)mode : (double)mode + fixed_ends / 2;
  return M_PI * half_waves / (double)axis_intervals(a);
}

double axis_wave(const axis *a, int64_t mode, int64_t index) {
  double angle = axis_wave_number(a, mode) * (double)index;
  return (a->low != NEUMANN ? sin(angle) : 0) + (a->low != DIRICHLET ? cos(angle) : 0);
}

double axis_eigenvalue(const axis *a, int64_t mode) {
  return pow(2 * sin(axis_wave_number(a, mode) / 2), 2);
}

int64_t axis_fold(const axis *a, int64_t index, int *step) {
  *step = 1;
  if (a->low == PERIODIC)
    return (index % a->points + a->points) % a->points;
  while (index < 0 || index >= a->points) {
    if ((index < 0 ? a->low : a->high) == DIRICHLET)
      return -1;
    index = index < 0 ? -index : 2 * (a->points - 1) - index;
    *step = -*step;
  }
  return index;
}

int axis_owner(const axis *a, int64_t index) {
  int first = 0, last = a->parts - 1;
  while (first < last) {
    int middle = (first + last) / 2;
    if (index < a->cuts[middle + 1])
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

bool axis_split_evenly(axis *a, ferry_error *error) {
  a->cuts = ferry_allocate(a->parts + 1, sizeof *a->cuts, error);
  ferry_chunks shares = ferry_chunks_of_count((ferry_range){0, a->points}, a->parts);
  for (int part = 0; a->cuts && part < a->parts; part++)
    a->cuts[part + 1] = a->cuts[part] + ferry_chunk(shares, part).size;
  return a->cuts != NULL;
}
