/* Solves -(u_xx + u_yy) = f on a rectangle, with one GPU per MPI rank.
 *
 *   mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy
 */
#include "checkpoint.h"
#include "common/roofline.h"
#include "singular.h"
#include "summary.h"
#include "verify.h"

#include <math.h>
#include <stdio.h>

static void deliver(solver *s, const problem *p, const course *c, double bandwidth,
                    ferry_error *error) {
  output_summary output = {.error = NAN};
  if (verify_solve(s, c, error)) {
    if (s->singular && p->settings->method == JACOBI) /* multigrid does so after every cycle */
      singular_centre_solution(s);
    output_write(s, p, &c->convergence, &output, error);
  }
  summary_print(s, p, c, &output, bandwidth, error);
  char when[128];
  snprintf(when, sizeof when, "after %lld iterations", (long long)c->convergence.so_far.iterations);
  if (c->convergence.ending == INTERRUPTED)
    ferry_stop_explain(c->stop, when, p->settings->checkpoint, error);
  convergence_conclude(&c->convergence, s->engine->job, error);
}

static void run(const ferry_job *job, const settings *options, ferry_error *error) {
  engine e;
  problem p = {0};
  solver s = {0};
  course c = {0};
  double bandwidth = 0;

  if (engine_create(&e, job, options, error) && problem_open(&p, job, options, error) &&
      solver_plan(&s, &e, &p, error) && output_check(&e, &p, error) &&
      checkpoint_check(&e, &p, error) &&
      measure_job_bandwidth(job, s.fine.grid.length * e.kernels->size, &bandwidth, error) &&
      solver_load(&s, &p, error) && iterate(&s, &p, &c, error))
    deliver(&s, &p, &c, bandwidth, error);
  ferry_stop_destroy(c.stop);
  solver_destroy(&s);
  problem_close(&p);
  engine_destroy(&e);
}

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  settings options = {0};
  if (settings_start_job(&options, &job, argc, argv, &error))
    run(job, &options, &error);
  return ferry_job_finish(job, &error);
}
