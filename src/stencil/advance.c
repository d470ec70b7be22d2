/* Steps in batches. Within one, ranks wait only for their neighbours; between two, they get their
 * signals, hand in their traces and learn of faults. The host waits for nothing else, but for the
 * check and for the passes that it times. */
#include "state.h"

#include "ferry/timer.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

static void load_signals(ferry_stepper *s, int64_t steps, const double *given, ferry_error *error) {
  int count = s->options.source_count;
  ferry_task task = ferry_host_task(s);
  double largest = s->stencil->type == FERRY_F32 ? FLT_MAX : DBL_MAX;
  for (int64_t k = 0; k < steps * count && !error->status; k++) {
    int64_t step = s->facts.step + k / count;
    s->signals[k] =
        given ? given[k] : s->stencil->code->signal(&task, step, s->options.sources[k % count].at);
    if (!(fabs(s->signals[k]) <= largest))
      ferry_error_set(error, FERRY_BAD_INPUT, "the signal of source %d in step %" PRId64 " is %g.",
                      (int)(k % count), step, s->signals[k]);
  }
  for (int part = 0; part < s->part_count; part++)
    ferry_queue_copy(s->parts[part].queue, FERRY_INWARD, s->parts[part].signals, s->signals,
                     steps * count * (int64_t)sizeof(double));
}

/* Collective. Only a probe's own part writes its column, so joining the bits loses no sign. */
static void collect_traces(ferry_stepper *s, int64_t steps, double *traces, ferry_error *error) {
  int64_t count = steps * s->options.probe_count, bytes = count * (int64_t)sizeof(double);
  uint64_t *joined = (uint64_t *)s->traces, *own = joined + count;
  memset(joined, 0, (size_t)bytes);
  for (int part = 0; part < s->part_count; part++) {
    ferry_queue_fetch(s->parts[part].queue, own, s->parts[part].traces, bytes, error);
    for (int64_t k = 0; k < count; k++)
      joined[k] |= own[k];
  }
  ferry_job_combine(s->job, joined, (int)count, MPI_UINT64_T, MPI_BOR);
  if (traces)
    memcpy(traces, joined, (size_t)bytes);
}

static bool take_batch(ferry_stepper *s, int64_t steps, const double *signals, double *traces,
                       ferry_error *error) {
  s->batch_start = s->facts.step;
  s->batch_pass_count = 0;
  if (s->options.source_count) {
    load_signals(s, steps, signals, error);
    if (!ferry_job_settle(s->job, error))
      return false;
  }
  while (s->facts.step < s->batch_start + steps)
    ferry_take_best_passes(s, s->batch_start + steps - s->facts.step, error);
  ferry_find_blow_up(s, error);
  if (s->options.probe_count)
    collect_traces(s, steps, traces, error);
  return ferry_agree_on_faults(s, error);
}

bool ferry_stepper_advance(ferry_stepper *stepper, int64_t steps, const double *signals,
                           double *traces, ferry_error *error) {
  ferry_stepper *s = stepper;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a stepper is NULL.");
  if (steps < 0 || steps > INT64_MAX / 2 - s->facts.step)
    ferry_error_set(error, FERRY_BAD_INPUT, "a stepper cannot take %" PRId64 " steps.", steps);
  if (s->options.source_count && !signals && !s->stencil->has_signal)
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "the sources have no signals. Pass them, or define STENCIL_SIGNAL and signal_at().");
  ferry_check_parameters(s->stencil, s->options.parameters, error);
  if (!ferry_job_settle(s->job, error))
    return false;

  double start = ferry_now() - s->facts.seconds - s->facts.check_seconds;
  ferry_fill_halos(s, ~ferry_first_fields(s->moving));
  s->fresh = 0; /* the caller may have changed the fields */
  bool going = true;
  for (int64_t done = 0; going && done < steps; done += s->batch_steps)
    going = take_batch(s, lesser(steps - done, s->batch_steps),
                       signals ? signals + done * s->options.source_count : NULL,
                       traces ? traces + done * s->options.probe_count : NULL, error);
  s->facts.seconds = ferry_now() - start - s->facts.check_seconds;
  return steps > 0 ? going : ferry_job_settle(s->job, error);
}
