/* Runs the simulation of stencil.c on every GPU of the job. */
#include "program.h"

#include <ferry/timer.h>
#include <stdio.h>

static bool set_up(run_state *run, ferry_error *error) {
  if (!(run->restart ? checkpoint_resume(run, error) : inputs_find_size(run, error)) ||
      !series_prepare(run, error) ||
      !(run->stepper = ferry_stepper_create(run->job, &stencil, &run->options, error)))
    return false;
  run->facts = ferry_stepper_describe(run->stepper);

  double began = ferry_now();
  if (ferry_grid_set_coordinates(run->facts->grid, run->origin, run->spacing, error) &&
      outputs_check(run, error) &&
      (run->restart ? checkpoint_load(run, error) : inputs_load(run, error))) {
    run->file_seconds = ferry_now() - began;
    run->bandwidth = ferry_stepper_bandwidth(run->stepper, error);
  }
  return !error->status;
}

static void simulate(run_state *run, ferry_error *error) {
  run->stop = ferry_stop_create(run->job, run->time_limit, error);
  if (run->stop && set_up(run, error) && time_loop(run, error) && summary_print(run, error) &&
      run->ending == INTERRUPTED) {
    char when[64];
    snprintf(when, sizeof when, "after %" PRId64 " steps", run->facts->step);
    ferry_stop_explain(run->stop, when, run->checkpoint, error);
  }
  ferry_stepper_destroy(run->stepper);
  series_free(&run->sources);
  series_free(&run->probes);
  ferry_stop_destroy(run->stop);
}

int main(int argc, char **argv) {
  run_state run = {0};
  ferry_error error = {0};
  if (options_start_job(&run, argc, argv, &error))
    simulate(&run, &error);
  return ferry_job_finish(run.job, &error);
}
