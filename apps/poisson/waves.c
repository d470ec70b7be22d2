/* A wave that fits both ends of an axis is cos(number * x - phase), where each end sets a phase: a
 * quarter turn at a Dirichlet end, none at a Neumann end, and one in between at a Robin end. */
#include "poisson.h"

#include <math.h>

static bool is_leaky(const wave_axis *a, int end) {
  return a->ends[end] == FERRY_BC_ROBIN && a->robin[end] > 0;
}

bool floats_along(const wave_axis *a) {
  return a->ends[0] != FERRY_BC_DIRICHLET && a->ends[1] != FERRY_BC_DIRICHLET && !is_leaky(a, 0) &&
         !is_leaky(a, 1);
}

/* The stencil sees a wave's slope at the side as a little less, or more, than it is. */
static double phase_at(const wave_axis *a, int end, double number, bool discrete) {
  double slope = !discrete ? number : a->cells ? 2 * tan(fmin(number, M_PI) / 2) : sin(number);
  return a->ends[end] == FERRY_BC_DIRICHLET ? M_PI / 2
         : is_leaky(a, end)                 ? atan2(a->robin[end], slope)
                                            : 0;
}

/* By bisection: the wave turns through `mode` half turns and the two phases. */
static double leaky_number(const wave_axis *a, int mode, bool discrete) {
  double low = M_PI * mode / a->length, high = M_PI * (mode + 1) / a->length;
  double middle = (low + high) / 2;
  while (low < middle && middle < high) {
    double phases = phase_at(a, 0, middle, discrete) + phase_at(a, 1, middle, discrete);
    *(middle * a->length < M_PI * mode + phases ? &low : &high) = middle;
    middle = (low + high) / 2;
  }
  return high;
}

wave wave_of(const wave_axis *a, int mode, bool discrete) {
  if (a->ends[0] == FERRY_BC_PERIODIC)
    return (wave){M_PI * 2 * mode / a->length, 1, 1};
  bool fixed = a->ends[0] == FERRY_BC_DIRICHLET;
  double fixed_ends = fixed + (a->ends[1] == FERRY_BC_DIRICHLET);
  double number = is_leaky(a, 0) || is_leaky(a, 1) ? leaky_number(a, mode, discrete)
                                                   : M_PI * (mode + fixed_ends / 2) / a->length;
  double phase = phase_at(a, 0, number, discrete);
  return (wave){number, sin(phase), fixed ? 0 : cos(phase)};
}

double wave_at(const wave_axis *a, wave w, int64_t index) {
  double angle = w.number * ((double)index + (a->cells ? 0.5 : 0));
  return w.sine * sin(angle) + w.cosine * cos(angle);
}
