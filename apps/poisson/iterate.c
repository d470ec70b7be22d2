/* The solve from its beginning to its end, for any method. */
#include "poisson.h"

#include <inttypes.h>
#include <math.h>

static const double default_tolerance = 1e-8;

/* From 0 to 1, for the progress bar. */
static double fraction_done(const run_state *run) {
  const settings *s = run->settings;
  double of_limit = s->iterations ? (double)run->result.iterations / (double)s->iterations : 0;
  double of_digits =
      log(run->result.residual) / log(s->tolerance ? s->tolerance : default_tolerance);
  return is_exact_count(s) ? of_limit : fmax(of_limit, of_digits);
}

static bool checkpoint_is_due(const run_state *run) {
  const settings *s = run->settings;
  ferry_poisson_ending ending = run->result.ending;
  if (!s->checkpoint || ending == FERRY_POISSON_OVERFLOWED || ending == FERRY_POISSON_FAILED)
    return false;
  return ending != FERRY_POISSON_GOING_ON ||
         (s->checkpoint_every && run->result.iterations % s->checkpoint_every == 0);
}

/* Steps until there is an ending, or a request to stop. False if a checkpoint was not written. */
static bool advance(run_state *run, ferry_error *error) {
  int64_t every = run->settings->checkpoint_every;
  ferry_poisson_result *result = &run->result;
  ferry_progress *progress = ferry_progress_start(run->job);
  bool stopped = false, saved = true;
  while (result->ending == FERRY_POISSON_GOING_ON && !stopped && saved) {
    int64_t most = every ? every - result->iterations % every : INT64_MAX;
    *result = ferry_poisson_step(run->solver, most, error);
    history_add(run);
    ferry_progress_update(progress, fraction_done(run), "%s %" PRId64 ", residual %.2e",
                          run->options.jacobi ? "sweep" : "cycle", result->iterations,
                          result->residual);
    stopped = ferry_run_should_stop(run->rules) && result->ending == FERRY_POISSON_GOING_ON;
    if (!stopped && checkpoint_is_due(run))
      saved = checkpoint_write(run, error);
  }
  ferry_progress_end(progress);
  return saved;
}

bool iterate(run_state *run, ferry_error *error) {
  ferry_poisson_problem problem = inputs_problem(run);
  run->result = ferry_poisson_begin(run->solver, &problem, error);
  if (run->result.ending == FERRY_POISSON_FAILED ||
      (run->settings->restart && !run->guess.file && !checkpoint_read(run, error)) ||
      !ferry_run_begin(run->rules, error))
    return false;
  run->first_iteration = run->result.iterations;
  if (run->first_iteration)
    history_resume(run);
  history_add(run);
  explain_problem(run);
  explain_method(run);
  if (!advance(run, error))
    return false;

  bool stopped = run->result.ending == FERRY_POISSON_GOING_ON;
  ferry_poisson_result last = ferry_poisson_end(run->solver, error);
  if (last.ending != FERRY_POISSON_FAILED)
    run->result = last;
  else if (stopped)
    run->result.ending = FERRY_POISSON_INTERRUPTED;
  history_add(run);
  if (ferry_job_agree(run->job, error) && stopped && run->settings->checkpoint)
    checkpoint_write(run, error);
  return !error->status ||
         (error->status == FERRY_WRONG_RESULT && run->result.ending != FERRY_POISSON_FAILED);
}
