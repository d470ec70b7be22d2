#include "state.h"

int64_t axis_intervals(const grid_axis *a) {
  return a->low == FERRY_PERIODIC ? a->points : a->points - 1;
}

int64_t axis_first_unknown(const grid_axis *a) {
  return a->low == FERRY_FIXED;
}

int64_t axis_unknowns(const grid_axis *a) {
  return a->points - (a->low == FERRY_FIXED) - (a->high == FERRY_FIXED);
}

bool axis_is_floating(const grid_axis *a) {
  return a->low != FERRY_FIXED && a->high != FERRY_FIXED;
}

/* In radians per spacing. */
static double axis_wave_number(const grid_axis *a, int64_t mode) {
  double fixed_ends = (double)(a->points - axis_unknowns(a));
  double half_waves = a->low == FERRY_PERIODIC ? 2 * (double)mode : (double)mode + fixed_ends / 2;
  return M_PI * half_waves / (double)axis_intervals(a);
}

double axis_wave(const grid_axis *a, int64_t mode, int64_t index) {
  double angle = axis_wave_number(a, mode) * (double)index;
  return (a->low != FERRY_MIRRORED ? sin(angle) : 0) + (a->low != FERRY_FIXED ? cos(angle) : 0);
}

double axis_eigenvalue(const grid_axis *a, int64_t mode) {
  return pow(2 * sin(axis_wave_number(a, mode) / 2), 2);
}
