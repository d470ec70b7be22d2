/* Judges a window of a pass. It has the CPU's bits, or else differs only by the device's maths
 * library. That is so if nudging the library's results moves the CPU's values as far, and if the
 * device's plain kernel, which has the same library, gives exactly the same bits. */
#include "state.h"

#include <float.h>
#include <stdlib.h>

/* In epsilons: CUDA and ROCm keep nearly all their functions within 4. */
static const int nudges[][2] = {{4, 4}, {-4, -4}, {4, -4}, {-4, 4}};
enum { NUDGINGS = sizeof nudges / sizeof *nudges, ROUNDINGS_PER_LEVEL = 4 };

typedef struct {
  ferry_stepper *stepper;
  int part, stage, levels;
  int fields; /* that the pass may have written */
  cpu_window cpu;
  void *found[FERRY_MOST_STENCIL_FIELDS];
} comparison;

typedef struct {
  double size, largest_value;
  bad_value worst;
} difference;

/* A value that is not finite on one side alone is infinitely far off. */
static difference difference_of(const comparison *c, int field, const void *found,
                                const void *expected) {
  const cpu_window *w = &c->cpu;
  ferry_type type = c->stepper->stencil->type;
  const ferry_box box = w->sample->box;
  difference d = {0};
  for (int64_t z = box.low[2]; z < box.high[2]; z++)
    for (int64_t y = box.low[1]; y < box.high[1]; y++)
      for (int64_t x = box.low[0]; x < box.high[0]; x++) {
        int64_t k = x - w->stored.low[0] + (y - w->stored.low[1]) * w->stride[1] +
                    (z - w->stored.low[2]) * w->stride[2];
        double a = value_at(found, type, k), b = value_at(expected, type, k);
        d.largest_value = isfinite(b) && fabs(b) > d.largest_value ? fabs(b) : d.largest_value;
        if (a == b || (!isfinite(a) && !isfinite(b)))
          continue;
        double size = isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
        if (size > d.size)
          d = (difference){size, d.largest_value, {field, {x, y, z}, a, b}};
      }
  return d;
}

static bool define(const comparison *c, cpu_window *w, ferry_error *error) {
  return ferry_define_window(w, c->stepper, c->part, c->stage, c->levels, error);
}

/* Twice what the nudged library moves the field by, as soon as that reaches `wanted`. */
static double reach_of_library(const comparison *c, int field, double wanted, ferry_error *error) {
  double reach = 0;
  for (int k = 0; k < NUDGINGS && reach < wanted; k++) {
    cpu_window w = {c->cpu.sample, {nudges[k][0], nudges[k][1]}};
    double moved = define(c, &w, error)
                       ? difference_of(c, field, w.results[field], c->cpu.results[field]).size
                       : 0;
    reach = isfinite(moved) ? fmax(reach, 2 * moved) : reach;
    free(w.values);
  }
  return reach;
}

/* A few roundings are allowed too, for calls that cannot be nudged: those in earlier headers. */
static bool is_explained(const comparison *c, const difference *d, ferry_error *error) {
  const ferry_stepper *s = c->stepper;
  ferry_task task = ferry_lone_point_task(s);
  double epsilon = s->stencil->type == FERRY_F32 ? FLT_EPSILON : DBL_EPSILON, rest = d->size;
  if (s->stencil->code->may_call_maths(&task, s->facts.step))
    rest -= ROUNDINGS_PER_LEVEL * c->levels * epsilon * d->largest_value;
  return rest <= reach_of_library(c, d->worst.field, rest, error);
}

static bool differs_from_plain_kernel(const comparison *c, bad_value *bad, ferry_error *error) {
  cpu_window w = {c->cpu.sample, .on_device = true};
  difference d = {0};
  bool defined = define(c, &w, error);
  for (int f = 0; defined && f < c->fields && d.size == 0; f++)
    d = difference_of(c, f, c->found[f], w.results[f]);
  free(w.values);
  *bad = d.worst;
  bad->on_device = true;
  return d.size > 0;
}

static bool differs(const comparison *c, bad_value *bad, ferry_error *error) {
  bool is_exact = true;
  for (int f = 0; f < c->fields; f++) {
    difference d = difference_of(c, f, c->found[f], c->cpu.results[f]);
    *bad = d.worst;
    if (d.size > 0 && !is_explained(c, &d, error))
      return true;
    is_exact &= d.size == 0;
  }
  c->stepper->parts[c->part].inexact |= !is_exact;
  return !is_exact && differs_from_plain_kernel(c, bad, error);
}

bool ferry_window_differs(ferry_stepper *s, int part, const check_sample *sample, stencil_pass pass,
                          bad_value *bad, ferry_error *error) {
  comparison c = {s,       part, pass.stage, pass.levels, pass.levels > 1 ? s->moving : s->changing,
                  {sample}};
  char *found =
      define(&c, &c.cpu, error) ? ferry_allocate(c.fields, (size_t)c.cpu.bytes, error) : NULL;
  bool fetched = found;
  for (int f = 0; fetched && f < c.fields; f++) {
    c.found[f] = found + f * c.cpu.bytes;
    fetched = ferry_fetch_window(&c.cpu, output_of(s, pass, f), part, c.found[f], error);
  }
  bool result = fetched && differs(&c, bad, error);
  free(found);
  free(c.cpu.values);
  return result;
}
