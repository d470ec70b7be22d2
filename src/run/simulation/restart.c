/* Compares a restart with the run that it continues. What is not given comes from the checkpoint,
 * unless its default has been edited, or `resume` says that the options are complete.
 *
 * Code is compared as text, after the preprocessor. Trying the function would miss a branch for
 * a later step or another place. */
#include "state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Each outweighs those before it. */
typedef enum { SAME, CHANGED, OTHER_START, OTHER_RUN } difference;

typedef struct {
  ferry_simulation *simulation;
  difference worst;
  char text[2048]; /* what the checkpoint's run had */
} comparison;

__attribute__((format(printf, 3, 4))) static void differ(comparison *c, difference how,
                                                         const char *format, ...) {
  size_t used = strlen(c->text);
  char item[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(item, sizeof item, format, arguments);
  va_end(arguments);
  snprintf(c->text + used, sizeof c->text - used, "%s%s", used ? "; " : "", item);
  c->worst = how > c->worst ? how : c->worst;
}

static void compare_code(comparison *c) {
  run_description *own = &c->simulation->own, *saved = &c->simulation->saved;
  if (own->declarations != saved->declarations)
    differ(c, own->fields == saved->fields ? CHANGED : OTHER_RUN,
           "another stencil, whose axes, radius, stages, type or names differ");
  else if (own->source_sum && saved->source_sum && own->source_sum != saved->source_sum)
    differ(c, CHANGED, "other code in update(), or elsewhere in the stencil's file");
}

static void compare_size(comparison *c) {
  ferry_simulation *s = c->simulation;
  for (int a = 0; a < s->stencil->axes && c->worst != OTHER_RUN; a++) {
    if (!s->own.size[a])
      s->own.size[a] = s->saved.size[a];
    if (s->own.size[a] != s->saved.size[a])
      differ(c, OTHER_RUN, "%" PRId64 " points along %c, not %" PRId64, s->saved.size[a], "xyz"[a],
             s -> own.size[a]);
  }
}

static void compare_sides(comparison *c) {
  ferry_simulation *s = c->simulation;
  size_t bytes = 2 * (size_t)s->stencil->axes * sizeof *s->own.sides;
  bool is_given =
      s->options.resume || memcmp(s->own.preset_sides, s->saved.preset_sides, bytes) != 0;
  for (int side = 0; side < 6; side++)
    is_given |= s->options.grid.sides[side] != FERRY_DEFAULT_SIDE;
  if (!is_given)
    memcpy(s->own.sides, s->saved.sides, bytes);
  if (memcmp(s->own.sides, s->saved.sides, bytes) != 0)
    differ(c, CHANGED, "another --bc");
}

static void compare_coordinates(comparison *c, const char *option, bool is_given, double *own,
                                const double *saved) {
  for (int a = 0; a < c->simulation->stencil->axes; a++)
    if (!is_given && !c->simulation->options.resume)
      own[a] = saved[a];
    else if (own[a] != saved[a])
      differ(c, CHANGED, "%s %.15g along %c, not %.15g", option, saved[a], "xyz"[a], own[a]);
}

static double as_the_stencil_sees(const ferry_stencil *stencil, int parameter, double value) {
  bool is_time_step = parameter == 0 && stencil->time == FERRY_STEP_AS_PARAMETER_0;
  return stencil->type == FERRY_F32 && !stencil->parameters[parameter].is_integer && !is_time_step
             ? (float)value
             : value;
}

/* With other declarations, the checkpoint's parameters have no names. */
static void compare_parameters(comparison *c) {
  ferry_simulation *s = c->simulation;
  const ferry_stencil *stencil = s->stencil;
  if (s->own.declarations != s->saved.declarations)
    return;
  for (int k = 0; k < stencil->parameter_count; k++) {
    double *own = &s->own.parameters[k],
           saved = as_the_stencil_sees(stencil, k, s->saved.parameters[k]);
    if (!s->options.parameters[k] && !s->options.resume && s->own.presets[k] == s->saved.presets[k])
      *own = saved;
    int digits = as_the_stencil_sees(stencil, k, 0.1) == 0.1 ? 16 : 7;
    if (as_the_stencil_sees(stencil, k, *own) != saved)
      differ(c, CHANGED, "--%s %.*g, not %.*g", stencil->parameters[k].name, digits, saved, digits,
             *own);
  }
}

static void compare_input(comparison *c, int k) {
  ferry_simulation *s = c->simulation;
  const char *name = s->stencil->fields[k].array, *path = s->options.inputs[k];
  uint64_t saved = s->own.inputs[k] = s->saved.inputs[k];
  if (!path && s->options.resume && saved > NOT_RECORDED)
    differ(c, OTHER_START, "'%s' from a file", name);
  if (!path)
    return;
  uint64_t sum = s->own.inputs[k] = ferry_input_checksum(s, k, &(ferry_error){0});
  if (ferry_run_has_replaced(s->run, &s->inputs[k]))
    return;
  if (saved == NOT_RECORDED)
    ferry_job_notice(
        s->job, "note: '%s' comes from the checkpoint, which has no record to compare %s with.",
        name, path);
  else if (sum == NOT_RECORDED)
    differ(c, CHANGED, "'%s' from a file, and %s cannot be read now", name, path);
  else if (sum != saved) {
    take_input(s, k);
    differ(c, s->stencil->fields[k].role == FERRY_CONSTANT ? CHANGED : OTHER_START,
           "other first values of '%s' than %s has", name, path);
  }
}

static bool compare_points(comparison *c, ferry_error *error) {
  ferry_simulation *s = c->simulation;
  if (!ferry_points_find(s, error) || !ferry_signals_open(s, error))
    return false;
  if (s->signals.hash != s->saved.sources)
    differ(c, CHANGED, "other sources or signals");
  if (s->own.probes != s->saved.probes)
    differ(c, CHANGED, s->probes.count ? "other probes" : "--probes and --traces");
  return true;
}

/* How far the checkpoint's time is beyond --until, as a part of that; within rounding, 0. */
static double beyond_until(const ferry_simulation *s) {
  if (!s->options.until)
    return -1;
  double beyond = ferry_time_of(&s->saved.timing, s->saved.step) / s->options.until - 1;
  return fabs(beyond) < 2e-9 ? 0 : beyond;
}

/* For `resume`, a change that leaves no step to the checkpoint, or none after it, is a new run. */
static bool judge(const comparison *c, ferry_error *error) {
  ferry_simulation *s = c->simulation;
  const ferry_simulation_options *o = &s->options;
  bool is_new = c->worst >= OTHER_START || s->own.step == 0 || s->own.step == o->steps ||
                beyond_until(s) == 0;
  bool can_go_on = o->resume ? !is_new : c->worst != OTHER_RUN;
  if (o->force && can_go_on) {
    ferry_job_notice(s->job,
                     "note: going on from step %" PRId64
                     " with changes. The checkpoint is from a run with %s.",
                     s->own.step, c->text);
    return true;
  }
  if (o->force && o->resume) {
    ferry_job_notice(s->job, "note: starting afresh. The checkpoint is from a run with %s.",
                     c->text);
    s->starts_afresh = true;
    return false;
  }
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s is from a run with %s. Give that run's program and options. %s%s",
                    o->resume ? "--checkpoint" : "--restart", o->restart, c->text,
                    can_go_on ? "Or add --force, to go on from there with the changes. " : "",
                    !o->resume  ? "To start afresh, leave --restart out, and name a new checkpoint."
                    : can_go_on ? "To start afresh, delete the checkpoint."
                                : "Or add --force, to start afresh and replace the checkpoint.");
}

bool ferry_restart_settle(ferry_simulation *s, ferry_error *error) {
  comparison c = {s};
  compare_code(&c);
  compare_size(&c);
  if (s->has_other_grid)
    differ(&c, OTHER_RUN, "inputs with other coordinates");
  if (s->own.step > s->options.steps)
    differ(&c, OTHER_RUN,
           "%" PRId64 " steps already, and --steps %" PRId64 " counts from its start", s->own.step,
           s->options.steps);
  if (beyond_until(s) > 0)
    differ(&c, OTHER_RUN, "the time %.15g already, which is after --until",
           ferry_time_of(&s->saved.timing, s->saved.step));
  if (c.worst == OTHER_RUN)
    return judge(&c, error);
  compare_sides(&c);
  compare_coordinates(&c, "--grid-origin", s->options.origin, s->own.origin, s->saved.origin);
  compare_coordinates(&c, "--grid-spacing", s->options.spacing, s->own.spacing, s->saved.spacing);
  compare_parameters(&c);
  for (int k = 0; k < s->stencil->field_count; k++)
    compare_input(&c, k);
  return compare_points(&c, error) && (c.worst == SAME || judge(&c, error));
}
