/* Steps in batches. Within one, ranks wait only for their neighbours; between two, they get their
 * signals, hand in their traces and learn of faults. The host waits for nothing else, but for the
 * check and for the passes that it times. */
#include "state.h"

#include "ferry/timer.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

static void load_signals(ferry_stepper *s, int64_t steps, const double *given, ferry_error *error) {
  const place_weights *sources = &s->sources;
  int count = s->options.source_count;
  ferry_task task = ferry_host_task(s);
  double largest = s->stencil->type == FERRY_F32 ? FLT_MAX : DBL_MAX, signal = 0;
  for (int64_t k = 0; k < steps * count && !error->status; k++) {
    int64_t row = k / count, step = s->facts.step + row, point = k % count;
    int source = sources->columns[point];
    if (point == 0 || source != sources->columns[point - 1])
      signal = given ? given[row * sources->count + source]
                     : s->stencil->code->signal(&task, step, sources->given[source].at);
    s->signals[k] = sources->weights[point] * signal;
    if (!(fabs(signal) <= largest))
      ferry_error_set(error, FERRY_BAD_INPUT, "the signal of source %d in step %" PRId64 " is %g.",
                      source, step, signal);
  }
  for (int part = 0; part < s->part_count; part++)
    ferry_queue_copy(s->parts[part].queue, FERRY_INWARD, s->parts[part].signals, s->signals,
                     steps * count * (int64_t)sizeof(double));
}

/* Collective. Only a probe's own part writes its column, so joining the bits loses no sign. */
static void collect_traces(ferry_stepper *s, int64_t steps, double *traces, ferry_error *error) {
  int64_t count = steps * s->options.probe_count, bytes = count * (int64_t)sizeof(double);
  uint64_t *joined = (uint64_t *)s->traces, *own = joined + count;
  ferry_queue_fetch(s->parts[0].queue, joined, s->parts[0].traces, bytes, error);
  for (int part = 1; part < s->part_count; part++) {
    ferry_queue_fetch(s->parts[part].queue, own, s->parts[part].traces, bytes, error);
    for (int64_t k = 0; k < count; k++)
      joined[k] |= own[k];
  }
  ferry_job_combine(s->job, joined, (int)count, MPI_UINT64_T, MPI_BOR);
  const int *columns = s->probes.columns;
  for (int64_t row = 0; traces && row < steps; row++)
    for (int point = 0; point < s->options.probe_count; point++) {
      double *trace = &traces[row * s->probes.count + columns[point]], value;
      memcpy(&value, joined++, sizeof value);
      value *= s->probes.weights[point];
      *trace = point && columns[point] == columns[point - 1] ? *trace + value : value;
    }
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
  ferry_settle_time(s);
  if (s->options.probe_count)
    collect_traces(s, s->facts.step - s->batch_start, traces, error);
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
  if (ferry_check_parameters(s->stencil, s->options.parameters, error))
    ferry_check_regions(s, false, error);
  if (!ferry_job_settle(s->job, error))
    return false;

  double start = ferry_now() - s->facts.seconds - s->facts.check_seconds;
  ferry_fill_halos(s, ~ferry_first_fields(s->moving));
  s->fresh = 0; /* the caller may have changed the fields */
  ferry_settle_time(s);
  int64_t first = s->facts.step, done = 0, count;
  while (done < steps &&
         (count = ferry_time_batch(s, lesser(steps - done, s->batch_steps), error)) &&
         take_batch(s, count, signals ? signals + done * s->sources.count : NULL,
                    traces ? traces + done * s->probes.count : NULL, error))
    done = s->facts.step - first;
  s->facts.seconds = ferry_now() - start - s->facts.check_seconds;
  return done > 0 ? !error->status : ferry_job_settle(s->job, error);
}
