/* Every kind of sine and cosine transform is a part of a real Fourier transform: of the values with
 * zeros after them, or where both ends are alike and lie on faces, of the values in the order of
 * Makhoul (1980), which needs no zeros. */
#include "separation.h"

static bool is_folded(const axis_profile *axis) {
  return !axis->is_periodic && axis->half_steps[0] == 1 && axis->half_steps[1] == 1 &&
         axis->is_odd[0] == axis->is_odd[1];
}

/* Twice the distance from mirror to mirror, or twice the period. */
static int64_t double_span(const axis_profile *axis) {
  return axis->is_periodic
             ? 2 * (int64_t)axis->count
             : 2 * ((int64_t)axis->count - 1) + axis->half_steps[0] + axis->half_steps[1];
}

int64_t fft_length(const axis_profile *axis) {
  if (axis->is_periodic || is_folded(axis))
    return axis->count;
  return double_span(axis) * (axis->is_odd[0] == axis->is_odd[1] ? 1 : 2);
}

wave_place place_in_fft(const axis_profile *axis, int index) {
  if (!is_folded(axis) || index % 2 == 0)
    return (wave_place){is_folded(axis) ? index / 2 : index, 1};
  return (wave_place){axis->count - 1 - index / 2, axis->is_odd[0] ? -1 : 1};
}

wave axis_mode(const axis_profile *axis, int mode) {
  int64_t n = axis->count, span = double_span(axis);
  int64_t quarter_waves =
      axis->is_periodic ? (mode + 1) / 2 * 4 : 2 * mode + axis->is_odd[0] + axis->is_odd[1];
  double angle = M_PI * (double)quarter_waves / (double)span; /* from one point to the next */
  double mass = 1 / axis->points[0].volume;
  wave w = {.eigenvalue = axis->points[0].high / mass * pow(2 * sin(angle / 2), 2),
            .norm = mass * (double)span / (quarter_waves % span ? 4 : 2)};
  double phase = angle * axis->half_steps[0] / 2;
  bool is_sine = axis->is_odd[0];
  w.frequency = quarter_waves * fft_length(axis) / (2 * span);
  if (axis->is_periodic) {
    is_sine = mode > 0 && mode % 2 == 0;
  } else if (is_folded(axis)) { /* with alternating signs, a sine is a cosine from the other end */
    int64_t k = axis->is_odd[0] ? n - 1 - mode : mode;
    w.frequency = 2 * k > n ? n - k : k;
    phase = M_PI * (double)(2 * k > n ? -k : k) / (double)(2 * n);
    is_sine = false;
  }
  w.cosine = is_sine ? sin(phase) : cos(phase);
  w.sine = is_sine ? -cos(phase) : sin(phase);
  return w;
}
