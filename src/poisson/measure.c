/* Sums over the unknowns of the finest level, and changes to all of them alike. */
#include "state.h"

#include "ferry/timer.h"

static residual_task sum_task(const poisson_solver *s, const void *field) {
  const level *l = &s->fine;
  return (residual_task){.device = s->engine.device,
                         .field = field,
                         .source = l->source,
                         .pitch = l->pitch,
                         .region = rect_intersection(l->share, l->unknowns),
                         .full_weight = l->full_weight,
                         .offset = s->facts.edge_mean,
                         .scale = s->facts.scale,
                         .sums = s->engine.sums.on_host ? &s->engine.sums : NULL};
}

poisson_norms poisson_measure(poisson_solver *s, poisson_field_state state, ferry_error *error) {
  const engine *e = &s->engine;
  poisson_facts *facts = &s->facts;
  residual_task task = sum_task(s, s->fine.u);
  if (state != POISSON_AS_IT_IS)
    task.replaced = state == POISSON_ALL_ZERO ? rect_grown(s->fine.share, 1) : s->fine.unknowns;
  task.replacement = state == POISSON_UNKNOWNS_AT_EDGE_MEAN ? facts->edge_mean : 0;

  double start = ferry_now();
  exchange(e, s->fine.halos, s->fine.u, s->fine.u, error);
  double exchanged = ferry_now();
  squared_norms mine = rect_is_empty(task.region) ? (squared_norms){0} : e->kernels->measure(&task);
  double computed = ferry_now(), sums[] = {mine.residual, mine.weighted_residual, mine.variation};
  ferry_job_combine(e->job, sums, 3, MPI_DOUBLE, MPI_SUM);
  facts->compute_seconds += computed - exchanged;
  facts->halo_seconds += (exchanged - start) + (ferry_now() - computed);
  return (poisson_norms){.residual = sqrt(sums[0]),
                         .weighted_residual = sqrt(sums[1]),
                         .variation = sqrt(sums[2]),
                         .size = sqrt(sums[2]) +
                                 fabs(facts->scale * facts->edge_mean) * sqrt(facts->unknowns)};
}

void poisson_set_unknowns(poisson_solver *s, double value) {
  const engine *e = &s->engine;
  rect region = sum_task(s, NULL).region;
  if (!rect_is_empty(region))
    e->kernels->set(e->device, s->fine.u, s->fine.pitch, region, value);
}

double remove_mean(const poisson_solver *s, void *field) {
  const engine *e = &s->engine;
  residual_task task = sum_task(s, field);
  double weight = (double)axis_intervals(s->fine.x) * (double)axis_intervals(s->fine.y);
  double mean = ferry_job_sum(e->job, e->kernels->weighted_sum(&task)) / weight;
  e->kernels->add(e->device, field, task.pitch, task.region, -mean / s->facts.scale);
  return mean;
}

void poisson_centre(poisson_solver *s) {
  if (s->facts.singular)
    remove_mean(s, s->fine.u);
}
