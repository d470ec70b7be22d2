#include "state.h"

norms plane_measure(plane_solver *p, field_state state, ferry_error *error) {
  ferry_poisson *s = p->solver;
  const engine *e = &p->engine;
  const level *l = &p->fine;
  residual_task task = {.device = e->device,
                        .field = l->u,
                        .source = l->source,
                        .pitch = l->pitch,
                        .region = rect_intersection(l->share, l->unknowns),
                        .full_weight = l->full_weight,
                        .replacement = state == UNKNOWNS_AT_EDGE_MEAN ? s->data.edge_mean : 0,
                        .offset = s->data.edge_mean,
                        .scale = s->data.scale,
                        .sums = e->sums.on_host ? &e->sums : NULL};
  if (state != AS_IT_IS)
    task.replaced = state == ALL_ZERO ? rect_grown(l->share, 1) : l->unknowns;

  if (!p->fresh)
    exchange(s, l->halos, e->kernels->type, l->u, l->u, error);
  squared_norms mine = rect_is_empty(task.region) ? (squared_norms){0} : e->kernels->measure(&task);
  double sums[] = {mine.residual, mine.weighted_residual, mine.variation};
  add_over_ranks(s, sums, 3);
  return (norms){.residual = sqrt(sums[0]),
                 .weighted_residual = sqrt(sums[1]),
                 .variation = sqrt(sums[2]),
                 .size = sqrt(sums[2]) + fabs(task.scale * task.offset) * sqrt(s->facts.unknowns)};
}
