/* Solves -div(k grad u) + c u = f in two or three dimensions, with one GPU per MPI rank.
 *
 *   mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy
 */
#include "poisson.h"

#include "common/roofline.h"

#include <ferry/timer.h>

#include <math.h>

static bool create_solver(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  bool complete = geometry_complete(run, error);
  ferry_poisson_options options = run->options;
  for (int axis = 0; axis < 3; axis++)
    options.spacing[axis] = options.coordinates[axis].values ? 0 : options.spacing[axis];
  if (complete && is_built_in(s))
    built_in_create(&run->built_in, s, &options, error);
  if (!(run->solver = ferry_poisson_create(run->job, &options, error)))
    return false;
  run->facts = ferry_poisson_describe(run->solver);
  return true;
}

/* The solver has the built-in problem in units of hx, but the output is in the user's.
 * Coefficients may give the solver a new grid, which must be told again. */
static bool place_output(const run_state *run, ferry_error *error) {
  ferry_grid_follow_inputs(run->facts->grid, run->coordinates);
  return !run->settings->output ||
         ferry_grid_set_coordinates(run->facts->grid, run->origin, run->options.spacing, error);
}

/* All that can be refused before the solver has any field. */
static bool plan(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  return files_claim(run, error) && inputs_open(run, error) && create_solver(run, error) &&
         place_output(run, error) &&
         ferry_grid_check_outputs(run->facts->grid, run->options.type, s->output, s->image,
                                  s->checkpoint, error) &&
         flows_check_output(run, error) && history_start(run, error) &&
         checkpoint_prepare(run, error);
}

static bool measure_bandwidth(run_state *run, ferry_error *error) {
  int64_t points = box_values(*ferry_grid_describe(run->facts->grid)->share);
  return measure_job_bandwidth(run->job, points * (run->options.type == FERRY_F32 ? 4 : 8),
                               &run->bandwidth, error);
}

static void deliver(run_state *run, ferry_error *error) {
  flows_take(run, error);
  double start = ferry_now();
  run->written = !error->status && (!is_built_in(run->settings) || built_in_verify(run, error)) &&
                 files_write(run, error);
  run->file_seconds += ferry_now() - start;
  summary_print(run, error);
  explain_ending(run, error);
}

static void solve(const ferry_job *job, const settings *s, ferry_error *error) {
  run_state run = {.job = job, .settings = s, .options = s->solver, .error = NAN};
  if (plan(&run, error) && phases_survey(&run, error) && measure_bandwidth(&run, error) &&
      inputs_set_coefficients(&run, error) && place_output(&run, error) && iterate(&run, error))
    deliver(&run, error);
  ferry_poisson_destroy(run.solver);
  history_free(&run);
  inputs_close(&run);
  ferry_coordinates_destroy(run.coordinates);
  positions_free(&run);
  files_release(&run);
}

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  settings s = {0};
  if (settings_start_job(&s, &job, argc, argv, &error))
    solve(job, &s, &error);
  settings_free(&s);
  return ferry_job_finish(job, &error);
}
