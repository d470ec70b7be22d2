/* The time, and the length of each step. With a constant step, the time is a product, so that fused
 * steps know theirs. An adaptive one is a reduction before every step, after which a lone device
 * moves its own clock on. Several must agree by way of the host, a step at a time. */
#include "state.h"

#include <float.h>

static double until_of(const ferry_stepper *s) {
  return s->options.until ? s->options.until : INFINITY;
}

/* A time that has been reached stays exactly that, though the steps' sum may round otherwise. */
void ferry_stepper_set_until(ferry_stepper *stepper, double until) {
  ferry_stepper_facts *facts = &stepper->facts;
  if (facts->is_at_until && facts->time != ferry_time_of(&facts->timing, facts->step))
    facts->timing = (ferry_step_times){facts->time, facts->timing.dt, facts->step};
  facts->is_at_until = false;
  stepper->options.until = until;
}

/* After a step whose length was its own. One that was cut short ends exactly at `until`. */
FERRY_INLINE ferry_step_times after_step(ferry_step_times t, int64_t step, double until) {
  double end = t.dt >= until - t.origin ? until : t.origin + t.dt;
  return (ferry_step_times){step > t.first ? end : t.origin, 0, step};
}

FERRY_INLINE ferry_time_stop take_length(ferry_step_times *t, double longest, double until) {
  double left = until - t->origin;
  if (left <= 0)
    return FERRY_TIME_IS_UP;
  t->dt = longest > left ? left : longest;
  return t->origin + t->dt > t->origin && t->dt <= DBL_MAX ? FERRY_TIME_GOES_ON
                                                           : FERRY_TIME_IS_STUCK;
}

typedef struct {
  ferry_clock *clock;
  int64_t step, stages; /* the first counts from the clock's */
  double until;
} ticking;

/* An alarm stops the passes that come after it. None comes before a batch's first. */
FERRY_INLINE void tick(const ticking *t) {
  ferry_clock *clock = t->clock;
  if (clock->alarm)
    return;
  clock->timing = after_step(clock->timing, clock->step + t->step, t->until);
  clock->stop = take_length(&clock->timing, clock->longest_step, t->until);
  if (clock->stop)
    clock->alarm = (clock->row + t->step) * t->stages + (clock->stop == FERRY_TIME_IS_STUCK);
}

FERRY_KERNEL(ticker, ticking, tick)

#define LEAST ((ferry_reduction){"<"})

void ferry_queue_time_step(ferry_stepper *s, ferry_error *error) {
  stepper_part *own = s->parts;
  ferry_fill_halos(s, s->read_by_time_step);
  ferry_call call = ferry_part_call(s, 0);
  ferry_queue_reduce(own->queue,
                     ferry_part_reduction(s, 0, s->stencil->code->time_step, LEAST, &call, error),
                     &own->clock->longest_step);
  ticking t = {own->clock, call.step, s->stencil->stages, until_of(s)};
  ferry_queue_launch(own->queue, ticker, (ferry_teams){1, 1}, &t, sizeof t);
}

static void limit_part(void *context, int part, double *least, ferry_error *error) {
  ferry_stepper *s = context;
  ferry_call call = {.step = s->facts.step};
  ferry_queue_totals(
      s->parts[part].queue,
      ferry_part_reduction(s, part, s->stencil->code->time_step, LEAST, &call, error), least);
}

/* Collective. */
static bool agree_on_time_step(ferry_stepper *s, ferry_error *error) {
  double least[FERRY_MOST_REDUCED];
  ferry_restart_clocks(s);
  ferry_fill_halos(s, s->read_by_time_step);
  if (!ferry_total_parts(s->facts.grid, LEAST, limit_part, s, least, error))
    return false;
  if (take_length(&s->facts.timing, *least, until_of(s)) == FERRY_TIME_GOES_ON)
    return true;
  for (int part = 0; part < s->part_count; part++)
    ferry_refuse_time_step(&s->parts[part], s->facts.step, &s->facts.timing);
  return ferry_agree_on_faults(s, error);
}

/* Nearer than this to `until`, constant steps have reached it. */
static double slack_of(const ferry_stepper *s) {
  return 1e-9 * ferry_parameter(s, 0) + 4 * DBL_EPSILON * s->options.until;
}

void ferry_settle_time(ferry_stepper *s) {
  ferry_stepper_facts *facts = &s->facts;
  ferry_step_times *t = &facts->timing;
  double until = until_of(s), slack = 0;
  if (s->stencil->time == FERRY_ADAPTIVE_STEP) {
    s->last_dt = t->dt > 0 ? t->dt : s->last_dt;
    *t = after_step(*t, facts->step, until);
  } else if (s->stencil->time) {
    double dt = ferry_parameter(s, 0), time = ferry_time_of(t, facts->step);
    slack = slack_of(s);
    if (t->dt == 0)
      t->dt = dt;
    else if (t->dt != dt)
      *t = (ferry_step_times){fabs(time - until) <= slack ? until : time, dt, facts->step};
  }
  facts->time = ferry_time_of(t, facts->step);
  facts->is_at_until = facts->time >= until - slack;
  facts->time = fabs(facts->time - until) <= slack ? until : facts->time;
}

/* Whole steps, or else a last one that is cut short. */
static int64_t time_constant_steps(ferry_stepper *s, int64_t steps) {
  ferry_step_times *t = &s->facts.timing;
  double whole =
      floor((until_of(s) + slack_of(s) - t->origin) / t->dt) - (double)(s->facts.step - t->first);
  if (whole < 1)
    *t = (ferry_step_times){s->facts.time, s->options.until - s->facts.time, s->facts.step};
  return (int64_t)fmax(fmin(whole, (double)steps), 1);
}

/* A device's steps beyond `until` do nothing, but they cost their launches. */
int64_t ferry_time_batch(ferry_stepper *s, int64_t steps, ferry_error *error) {
  if (s->facts.is_at_until)
    return 0;
  if (s->stencil->time != FERRY_ADAPTIVE_STEP)
    return s->stencil->time ? time_constant_steps(s, steps) : steps;
  if (s->options.check && !ferry_check_time_step(s, error))
    return 0;
  if (!ferry_times_on_device(s))
    return agree_on_time_step(s, error);
  return s->last_dt ? (int64_t)fmin((until_of(s) - s->facts.time) / s->last_dt + 2, (double)steps)
                    : 1;
}
