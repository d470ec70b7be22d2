/* Solves -(u_xx + u_yy) = f on a rectangle, with one GPU per MPI rank.
 *
 *   mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy
 */
#include "ferry/timer.h"
#include "jacobi.h"
#include "measure/roofline.h"
#include "summary.h"
#include "verify.h"

#include <math.h>

/* Residuals are relative to that of a zero guess. If that is zero, so is the solution. */
static void measure_start(solver *s, convergence *c, ferry_error *error) {
  const engine *e = s->engine;
  exchange_halos(s->halos, s->source, error);
  c->reference = solver_residual(s, true, error);
  if (c->reference == 0 && !c->exact_count && !box_is_empty(solver_own_unknowns(s)))
    e->kernels->clear(e->device, s->u, s->grid.pitch, solver_own_unknowns(s));
  double norm = solver_residual(s, false, error);
  if (c->reference == 0)
    c->reference = norm;
  convergence_check(c, norm);
}

static bool solve(solver *s, convergence *c, ferry_error *error) {
  double start = ferry_now();
  measure_start(s, c, error);
  bool solved = jacobi_solve(s, c, error);
  s->seconds.solve += ferry_now() - start;
  return solved;
}

static void run(const ferry_job *job, const settings *options, ferry_error *error) {
  engine e;
  problem p = {0};
  solver s = {0};
  convergence c = convergence_create(options);
  output_summary output = {.error = NAN};
  double bandwidth = 0;

  if (engine_create(&e, job, options, error) && problem_open(&p, job, options, error) &&
      solver_plan(&s, &e, &p, error) && output_check(&e, &p, error) &&
      measure_job_bandwidth(job, s.grid.length * e.kernels->size, &bandwidth, error) &&
      solver_load(&s, &p, error) && solve(&s, &c, error)) {
    if (verify_solve(&s, &c, error))
      output_write(&s, &p, &c, &output, error);
    summary_print(&s, &p, &c, &output, bandwidth, error);
    convergence_conclude(&c, job, options, error);
  }
  solver_destroy(&s);
  problem_close(&p);
}

int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  settings options = {0};
  if (settings_start_job(&options, &job, argc, argv, &error))
    run(job, &options, &error);
  return ferry_job_finish(job, &error);
}
