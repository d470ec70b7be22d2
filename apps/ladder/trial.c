#include "trial.h"

#include "base/base.h"
#include "common/common.h"
#include "ferry/buffer.h"
#include "ferry/progress.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static double bytes_on_device(const trial *t) {
  double elements = t->step == ALLOCATION || t->step == ALL ? 2 * (double)t->n
                    : t->step == MOVEMENT                   ? (double)t->n
                    : t->step == SLICES                     ? (double)t->work.slice_size
                                                            : QUEUES * (double)t->work.slice_size;
  return t->step == PIPELINE ? 0 : sizeof(int64_t) * fmin(elements, 2 * (double)t->n);
}

bool trial_allocate(trial *t, ferry_error *error) {
  const ferry_device *device = ferry_job_device(t->job, 0);
  bool first = ferry_job_rank(t->job) == 0, takes_part = first || t->step >= DISTRIBUTED;
  int64_t count = first && t->step != PIPELINE ? t->n
                  : takes_part                 ? ferry_job_share(t->job, t->n).size
                                               : 0;
  int64_t seen = first && (t->step == ALLOCATION || t->step == ALL) ? t->n : 0;
  bool only_slices = t->step == ALL && !first;
  double on_device = takes_part && !only_slices ? bytes_on_device(t) / device->sharers : 0;
  if (!ferry_job_check_memory(t->job, device->kind == FERRY_HOST ? 0 : on_device,
                              sizeof(int64_t) * ((double)count + (double)seen), "this --n", error))
    return false;

  t->values = t->memory == PINNED
                  ? ferry_pinned_alloc(device, count * (int64_t)sizeof(int64_t), error)
                  : ferry_allocate(count, sizeof(int64_t), error);
  t->seen_on_device = ferry_allocate(seen, sizeof(int64_t), error);
  return ferry_job_agree(t->job, error);
}

void trial_free(trial *t) {
  if (t->memory == PINNED)
    ferry_pinned_free(ferry_job_device(t->job, 0), t->values);
  else
    free(t->values);
  free(t->seen_on_device);
}

static int64_t starting_value(int64_t seed, int64_t index) {
  return seed ? (int64_t)(ferry_hash_at(index, (uint64_t)seed) >> 24) : 1; /* exact in a double */
}

/* What the step must bring in from elsewhere starts as -1. */
static void fill(const trial *t, ferry_range own) {
#pragma omp parallel for
  for (int64_t i = 0; i < t->held; i++)
    t->values[i] =
        i < own.size && t->step != ALLOCATION ? starting_value(t->seed, own.begin + i) : -1;
}

static void verify(const trial *t, const int64_t *values, int64_t begin, int64_t runs,
                   ferry_error *error) {
  int64_t seed = t->step == ALLOCATION ? 0 : t->seed, added = t->step == ALLOCATION ? 0 : runs;
  int64_t first = t->held;
#pragma omp parallel for reduction(min : first)
  for (int64_t i = 0; i < t->held; i++)
    if (values[i] != starting_value(seed, begin + i) + added && i < first)
      first = i;
  if (first < t->held)
    ferry_error_set(error, FERRY_WRONG_RESULT,
                    "element %" PRId64 " is %" PRId64 ", not %" PRId64 ".", begin + first,
                    values[first], starting_value(seed, begin + first) + added);
}

static void perform(trial *t, ferry_error *error) {
  if (t->step < DISTRIBUTED && ferry_job_rank(t->job) != 0)
    return;
  ferry_pipeline pipeline = t->tuning;
  pipeline.n = t->n;
  switch (t->step) {
  case ALLOCATION:
    ladder_allocation(t->values, t->seen_on_device, t->n, error);
    break;
  case MOVEMENT:
    ladder_movement(t->values, t->n, t->work);
    break;
  case SLICES:
    ladder_slices(t->values, t->n, t->work);
    break;
  case OVERLAP:
    ladder_overlap(t->values, t->n, t->work);
    break;
  case PARALLEL:
    ladder_parallel(t->job, t->values, t->n, t->work);
    break;
  case DISTRIBUTED:
    ladder_distributed(t->job, t->values, t->n, t->work);
    break;
  default:
    ladder_pipeline(t->job, pipeline, t->values, t->work.intensity, &t->stages, error);
  }
}

bool trial_run(trial *t, ferry_timing *timing, ferry_error *error) {
  bool first = ferry_job_rank(t->job) == 0;
  ferry_range own =
      t->step >= DISTRIBUTED ? ferry_job_share(t->job, t->n) : (ferry_range){0, first ? t->n : 0};
  t->held = first && t->step == DISTRIBUTED ? t->n : own.size;

  double seconds[1 + FERRY_MOST_REPEATS]; /* the first run is the warm-up */
  ferry_progress *progress = ferry_progress_start(t->job);
  fill(t, own);
  for (int64_t run = 0; run <= t->repeats && !error->status; run++) {
    ferry_barrier(t->job);
    double start = ferry_now();
#ifndef __clang__ /* GCC 12 frees a team too early after `nowait` outside any parallel region */
#pragma omp parallel num_threads(1)
#endif
    perform(t, error);
    seconds[run] = ferry_job_max(t->job, ferry_now() - start);
    /* Not between timed runs: the copies would then start from the CPU's caches. */
    if (run == 0 || run == t->repeats) {
      verify(t, t->values, own.begin, run + 1, error);
      if (t->step == ALLOCATION)
        verify(t, t->seen_on_device, 0, run + 1, error);
    }
    for (int64_t i = 0; run == 0 && i < t->held && i < MOST_PRINTED; i++)
      t->first_results[i] = t->values[i];
    ferry_job_agree(t->job, error);
    ferry_progress_update(progress, (double)(run + 1) / (double)(t->repeats + 1),
                          "run %" PRId64 " of %" PRId64, run + 1, t->repeats + 1);
  }
  ferry_progress_end(progress);
  *timing = error->status ? no_timing() : ferry_timing_of(seconds + 1, (int)t->repeats);
  return !error->status;
}
