#include "singular.h"

#include "job/job.h"

#include <math.h>

static double total_weight(const solver *s) {
  return (double)axis_intervals(&s->fine.grid.x) * (double)axis_intervals(&s->fine.grid.y);
}

/* Returns the mean, times s->scale. */
static double remove_mean(const solver *s, void *field) {
  const engine *e = s->engine;
  residual_task task = solver_sum_task(s, field);
  double mean = ferry_job_sum(e->job, e->kernels->weighted_sum(&task)) / total_weight(s);
  e->kernels->add(e->device, field, task.pitch, task.region, -mean / s->scale);
  return mean;
}

void singular_balance_source(solver *s, const problem *p, ferry_error *error) {
  const engine *e = s->engine;
  double mean = remove_mean(s, s->fine.source);
  mean += remove_mean(s, s->fine.source); /* what rounding left of a large mean */
  double typical = solver_measure(s, true, error).residual / sqrt(total_weight(s));
  if (typical <= 4 * e->kernels->epsilon * fabs(mean)) /* f was constant, and this is rounding */
    e->kernels->clear(e->device, s->fine.source, s->fine.grid.pitch, grid_share(&s->fine.grid));
  bool costs_digits = e->kernels->type == FERRY_F32 && fabs(mean) > 100 * typical;
  if (fabs(mean) > fmax(1e-10, 8 * e->kernels->epsilon) * typical)
    ferry_job_notice(
        e->job, "with no Dirichlet side, f must have zero mean. Its mean, %.6g, was removed.%s",
        mean / s->scale / (p->spacing * p->spacing),
        costs_digits ? " Beside it, f32 kept few digits of the rest of f: subtract it beforehand."
                     : "");
}

void singular_centre_solution(solver *s) {
  remove_mean(s, s->fine.u);
}
