/* Solves -(u_xx + u_yy) = f on a rectangle, with one GPU per MPI rank.
 *
 *   mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy
 */
#include "poisson.h"

#include "common/roofline.h"

#include <ferry/timer.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void explain_depth(const run_state *run) {
  int64_t wish = run->settings->solver.depth;
  int depth = run->facts->depth;
  if (wish && !is_jacobi(run->settings))
    ferry_job_notice(run->job, "warning: --fuse is for --method jacobi; multigrid fuses %d sweeps.",
                     depth);
  else if (depth < wish)
    ferry_job_notice(
        run->job, "--fuse %" PRId64 " is lowered to %d, %s. The result is the same.", wish, depth,
        depth == POISSON_MOST_FUSED ? "the most there is" : "the width of the thinnest share");
}

/* All that can be refused without reading a value. */
static bool plan(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  poisson_options options = s->solver;
  if (!inputs_open(run, options.grid.size, error) ||
      !(run->solver = poisson_plan(run->job, &options, error)))
    return false;
  run->facts = poisson_describe(run->solver);
  explain_depth(run);
  return ferry_grid_check_outputs(run->facts->grid, options.type, s->output, s->image,
                                  s->checkpoint, error) &&
         checkpoint_check(run, error);
}

/* The residual comes from a kernel of its own, so it checks the ones that iterate. */
static bool verify(const run_state *run, ferry_error *error) {
  const convergence *c = &run->convergence;
  if (c->ending == OVERFLOWED)
    return ferry_fail(error, FERRY_WRONG_RESULT,
                      "after %" PRId64 " iterations the residual is not finite: the values "
                      "overflowed. Nothing was written. Choose units that make them smaller.",
                      c->so_far.iterations);
  return poisson_verify_last_pass(run->solver, error) &&
         (c->now.residual <= fmax(4 * run->first_residual, convergence_rounding(c)) ||
          ferry_fail(error, FERRY_WRONG_RESULT,
                     "the residual grew from %.3g to %.3g, which neither method allows. Nothing "
                     "was written. Try --kernel plain, and another device.",
                     run->first_residual / c->so_far.reference, c->residual));
}

static void write_outputs(run_state *run, ferry_error *error) {
  double start = ferry_now();
  if (is_jacobi(run->settings)) /* multigrid does so after every cycle */
    poisson_centre(run->solver);
  run->written =
      (run->settings->source || run->settings->initial ||
       poisson_verify_built_in(run->solver, run->convergence.now.residual, &run->error, error)) &&
      output_write(run, error);
  run->file_seconds += ferry_now() - start;
}

static void deliver(run_state *run, ferry_error *error) {
  if (verify(run, error))
    write_outputs(run, error);
  summary_print(run, error);
  char when[64];
  snprintf(when, sizeof when, "after %" PRId64 " iterations", run->convergence.so_far.iterations);
  if (run->convergence.ending == INTERRUPTED)
    ferry_stop_explain(run->stop, when, run->settings->checkpoint, error);
  convergence_conclude(&run->convergence, run->job, error);
}

static void solve(const ferry_job *job, const settings *s, ferry_error *error) {
  run_state run = {.job = job, .settings = s, .error = NAN};
  if ((run.stop = ferry_stop_create(job, s->time_limit, error)) && plan(&run, error) &&
      measure_job_bandwidth(job, run.facts->field_bytes, &run.bandwidth, error) &&
      inputs_load(&run, error) && iterate(&run, error))
    deliver(&run, error);
  poisson_destroy(run.solver);
  inputs_close(&run);
  ferry_stop_destroy(run.stop);
}

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  settings s = {0};
  if (settings_start_job(&s, &job, argc, argv, &error))
    solve(job, &s, &error);
  return ferry_job_finish(job, &error);
}
