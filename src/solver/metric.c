/* The widths and distances of a stretched grid, from its coordinates. */
#include "state.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the widest interval of an axis to its narrowest. The cubes must stay within f32. */
static const double most_stretch = 1e10;

static bool is_periodic(const ferry_poisson_options *o, int a) {
  return o->sides[2 * (ptrdiff_t)a] == FERRY_BC_PERIODIC;
}

static double step_after(ferry_positions p, int64_t index) {
  return p.values[index + 1] - p.values[index];
}

static double mean_step(ferry_positions p) {
  return (p.values[p.count - 1] - p.values[0]) / (double)(p.count - 1);
}

/* Within the rounding of the positions. */
static bool is_even(ferry_positions p) {
  double h = mean_step(p);
  double rounding = 4 * DBL_EPSILON * fmax(fabs(p.values[0]), fabs(p.values[p.count - 1]));
  for (int64_t k = 0; k + 1 < p.count; k++)
    if (fabs(step_after(p, k) - h) > fmin(rounding, 1e-3 * h))
      return false;
  return true;
}

static bool check_order(ferry_positions p, int a, ferry_error *error) {
  double least = INFINITY, most = 0;
  for (int64_t k = 0; k + 1 < p.count; k++) {
    if (!(step_after(p, k) > 0 && isfinite(step_after(p, k))))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "the coordinates along %c must be finite and increase, but number %" PRId64
                        " (counting from 0) is %.9g, after %.9g.",
                        "xyz"[a], k + 1, p.values[k + 1], p.values[k]);
    least = fmin(least, step_after(p, k));
    most = fmax(most, step_after(p, k));
  }
  return most <= most_stretch * least ||
         ferry_fail(
             error, FERRY_BAD_INPUT,
             "the coordinates along %c have steps from %g to %g. The limit is a ratio of %g.",
             "xyz"[a], least, most, most_stretch);
}

/* Even steps tell the period of points by themselves. */
static bool check_positions(const ferry_poisson *s, int a, ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  ferry_positions p = o->coordinates[a];
  int64_t wanted = o->size[a] + (o->cells || is_periodic(o, a));
  if (a >= s->axes || o->spacing[a] != 0 || !p.values)
    return ferry_fail(error, FERRY_BAD_INPUT, "the coordinates along %c %s.", "xyz"[a],
                      a >= s->axes ? "are for an axis that the grid lacks"
                      : p.values   ? "cannot be given with a spacing"
                                   : "are NULL");
  bool lacks_period = !o->cells && p.count == o->size[a] && p.count > 1;
  if ((p.count == wanted || lacks_period) && p.count > 1 &&
      (!check_order(p, a, error) || p.count == wanted || is_even(p)))
    return !error->status;
  return ferry_fail(
      error, FERRY_BAD_INPUT, "there are %" PRId64 " coordinates along %c, but its %" PRId64 " %s.",
      p.count, "xyz"[a], o -> size[a],
      o -> cells               ? "cells need those of their faces, which are one more"
           : is_periodic(o, a) ? "periodic points need one more, where the first comes again"
                               : "points need one each, and at least two");
}

/* An end takes the step beside it for the one that it lacks. */
static point_metric metric_of(const ferry_poisson_options *o, int a, int64_t i) {
  ferry_positions p = o->coordinates[a];
  int64_t steps = p.count - 1;
  double around[3], h = mean_step(p);
  for (int k = 0; k < 3; k++) {
    int64_t at = is_periodic(o, a) ? (i + k - 1 + steps) % steps : clamped(i + k - 1, 0, steps - 1);
    around[k] = step_after(p, at) / h;
  }
  double before = (around[0] + around[1]) / 2, after = (around[1] + around[2]) / 2;
  return o->cells ? (point_metric){around[1], {1 / before, 1 / after}, 1 / around[1]}
                  : (point_metric){before, {1 / around[0], 1 / around[1]}, 1 / before};
}

static void measure_axis(ferry_poisson *s, int a, ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  ferry_positions p = o->coordinates[a];
  grid_metric *m = &s->metric;
  s->facts.spacing[a] = mean_step(p);
  m->low_side[a] = p.values[0];
  if (!m->coordinates)
    m->coordinates = ferry_coordinates_create(error);
  if (m->coordinates)
    ferry_coordinates_place(m->coordinates, a, p.values, o->size[a], o->cells, error);
  if (is_even(p))
    return;
  if (is_open(s))
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "open boundaries need even spacings, but the coordinates along %c are stretched.",
        "xyz"[a]);
  m->on_host[a] = ferry_allocate(o->size[a], sizeof(point_metric), error);
  for (int64_t i = 0; m->on_host[a] && i < o->size[a]; i++)
    m->on_host[a][i] = metric_of(o, a, i);
}

bool measure_axes(ferry_poisson *s, ferry_error *error) {
  for (int a = 0; a < AXES && !error->status; a++) {
    const ferry_positions *p = &s->options.coordinates[a];
    if ((p->values || p->count) && check_positions(s, a, error))
      measure_axis(s, a, error);
  }
  return !error->status;
}

bool upload_metric(ferry_poisson *s, ferry_error *error) {
  for (int a = 0; a < s->axes; a++)
    if (s->metric.on_host[a])
      s->metric.on_device[a] =
          ferry_queue_upload(s->queue, s->metric.on_host[a],
                             s->options.size[a] * (int64_t)sizeof(point_metric), error);
  return !error->status;
}

void release_metric(ferry_poisson *s) {
  for (int a = 0; a < AXES; a++) {
    free(s->metric.on_host[a]);
    if (s->metric.on_device[a])
      ferry_queue_free(s->queue, s->metric.on_device[a]);
  }
  ferry_coordinates_destroy(s->metric.coordinates);
}
