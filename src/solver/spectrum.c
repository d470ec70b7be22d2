#include "stationary.h"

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

int64_t axis_quarter_waves(const grid_axis *a, int64_t mode) {
  return a->low == FERRY_PERIODIC ? 4 * mode : 2 * mode + a->points - axis_unknowns(a);
}

double axis_wave(const grid_axis *a, double angle) {
  return (a->low != FERRY_MIRRORED ? sin(angle) : 0) + (a->low != FERRY_FIXED ? cos(angle) : 0);
}

double axis_eigenvalue(const grid_axis *a, int64_t mode) {
  double half_waves = (double)axis_quarter_waves(a, mode) / 2;
  return pow(2 * sin(M_PI * half_waves / (double)axis_intervals(a) / 2), 2);
}
