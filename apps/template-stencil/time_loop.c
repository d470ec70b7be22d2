/* The steps, in batches that end wherever totals, a snapshot or a checkpoint are due. */
#include "program.h"

#include <ferry/timer.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Long enough for the stepper to fuse and tune, and short enough to answer a signal soon. */
static const double batch_seconds = 0.3;
enum { MULTIPLE_OF_MOST_DEPTHS = 120 };

/* Collective: all ranks must take the same steps. */
static int64_t agreed_batch(const run_state *run, double wish) {
  int64_t least[] = {(int64_t)fmin(wish, 1e9), run->facts->fused > 1 ? run->facts->fused : 1};
  ferry_job_combine(run->job, least, 2, MPI_INT64_T, MPI_MIN);
  int64_t unit = least[0] >= MULTIPLE_OF_MOST_DEPTHS ? MULTIPLE_OF_MOST_DEPTHS : least[1];
  return least[0] > unit ? least[0] - least[0] % unit : unit;
}

static double first_wish(const run_state *run) {
  double points_per_second = ferry_job_device(run->job, 0)->kind == FERRY_GPU ? 2e11 : 5e8;
  double steps = batch_seconds * points_per_second * ferry_job_ranks(run->job);
  for (int a = 0; a < stencil.axes; a++)
    steps /= (double)run->options.grid.size[a];
  return fmin(fmax(steps, FERRY_MOST_FUSED), 4 * MULTIPLE_OF_MOST_DEPTHS);
}

static bool is_due(const run_state *run, int64_t every) {
  return every && run->facts->step > 0 && run->facts->step % every == 0;
}

static int64_t steps_until_due(const run_state *run, int64_t most) {
  const int64_t periods[] = {run->totals_every, run->snapshot_every, run->checkpoint_every};
  int64_t step = run->facts->step, count = run->steps - step < most ? run->steps - step : most;
  for (int k = 0; k < 3; k++)
    if (periods[k] && periods[k] - step % periods[k] < count)
      count = periods[k] - step % periods[k];
  return count;
}

static double *present_row(const run_state *run, const point_series *s) {
  return s->values ? s->values + run->facts->step * s->count : NULL;
}

/* Returns the steps that the next batch should have. */
static int64_t take_batch(run_state *run, int64_t batch, ferry_error *error) {
  int64_t count = steps_until_due(run, batch);
  double before = run->facts->seconds;
  ferry_stepper_advance(run->stepper, count, present_row(run, &run->sources),
                        present_row(run, &run->probes), error);
  double in_time = batch_seconds * (double)count / (run->facts->seconds - before);
  return agreed_batch(run, fmin(in_time, 4 * (double)batch));
}

/* Only totals that are due can end the run, so it ends at the same step after any restart. */
static void find_ending(run_state *run, ferry_error *error) {
  ferry_stop_requested(run->stop); /* its answer comes a call late */
  if (is_due(run, run->totals_every) && ferry_stepper_totals(run->stepper, run->totals, error))
    run->ending = FINISHED;
  else if (run->facts->step == run->steps)
    run->ending = AT_LAST_STEP;
  else if (ferry_stop_requested(run->stop))
    run->ending = INTERRUPTED;
  if (run->ending && stencil.total_count && !is_due(run, run->totals_every))
    ferry_stepper_totals(run->stepper, run->totals, error);
}

static void show(const run_state *run, ferry_progress *progress) {
  int64_t step = run->facts->step, first = run->options.first_step;
  bool has_totals = stencil.total_count && step / run->totals_every > first / run->totals_every;
  char text[1024];
  snprintf(text, sizeof text, "step %" PRId64, step);
  for (int k = 0; has_totals && k < stencil.total_count; k++)
    snprintf(text + strlen(text), sizeof text - strlen(text), ", %s %.*g", stencil.totals[k],
             run->shows_totals ? 15 : 4, run->totals[k]);
  if (!run->shows_totals)
    ferry_progress_update(progress, (double)(step - first) / (double)(run->steps - first), "%s",
                          text);
  else if (is_due(run, run->totals_every))
    ferry_job_notice(run->job, "%s", text);
}

/* A restart does not come back to a checkpoint's step, so that step's snapshot is written first. */
static void write_what_is_due(run_state *run, ferry_error *error) {
  double began = ferry_now();
  bool snapshot = is_due(run, run->snapshot_every);
  bool series_goes_on = run->ending == INTERRUPTED && run->snapshot_every && run->checkpoint;
  if (snapshot)
    outputs_write(run, error);
  if ((run->ending || is_due(run, run->checkpoint_every)) && series_write_traces(run, error) &&
      run->checkpoint)
    checkpoint_write(run, error);
  if (run->ending && !snapshot && !series_goes_on)
    outputs_write(run, error);
  run->file_seconds += ferry_now() - began;
}

bool time_loop(run_state *run, ferry_error *error) {
  ferry_progress *progress = ferry_progress_start(run->job);
  int64_t batch = agreed_batch(run, first_wish(run));
  find_ending(run, error);
  if (run->ending && !error->status)
    write_what_is_due(run, error);
  while (!run->ending && !error->status) {
    batch = take_batch(run, batch, error);
    find_ending(run, error);
    if (error->status)
      break;
    show(run, progress);
    write_what_is_due(run, error);
  }
  ferry_progress_end(progress);
  return !error->status;
}
