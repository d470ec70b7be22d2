/* One direct solve, on the fine grid if that is divided into slabs, and else by way of such. */
#include "direct.h"

void plan_slabs(direct *d, ferry_error *error) {
  const ferry_poisson *s = d->solver;
  int a = s->separation->line;
  if (!is_in_slabs(s->domain, a)) {
    grid_decomposition decomposition = {.has_one_part = true};
    for (int k = 0; k < AXES; k++) {
      int64_t points = s->domain->decomposition.axes[k].points;
      int ranks = k == a ? (int)lesser(ferry_job_ranks(s->job), points) : 1;
      decomposition.axes[k] = (grid_axis){points, FERRY_FIXED, FERRY_FIXED, .ranks = ranks};
    }
    ferry_take_cell(&decomposition, ferry_job_rank(s->job));
    d->slabs = grid_on(s->domain, &decomposition, 0, error);
  }
  const axis_profile *line = &s->separation->axes[a];
  ferry_box subdomain = slab_grid(d)->subdomain;
  d->first_layer = (int)clamped(subdomain.low[a] - line->first, 0, line->count);
  d->layers = box_is_empty(subdomain)
                  ? 0
                  : (int)clamped(subdomain.high[a] - line->first, 0, line->count) - d->first_layer;
}

void lay_out_slabs(direct *d, layout *m) {
  int64_t values = greater(field_length(d->solver->fine.grid), field_length(d->slabs));
  for (int k = 0; k < 2; k++)
    d->buffers[k] = take_bytes(m, greater(values, transformed_values(d)) *
                                      value_bytes(d->solver->options.type));
}

void set_up_slabs(direct *d, ferry_error *error) {
  const ferry_poisson *s = d->solver;
  if (d->slabs) {
    d->to_slabs =
        ferry_exchange_create(s->fine.grid, d->slabs, value_bytes(s->options.type), error);
    d->from_slabs =
        ferry_exchange_create(d->slabs, s->fine.grid, value_bytes(s->options.type), error);
  }
}

void release_slabs(direct *d) {
  ferry_exchange_destroy(d->to_slabs);
  ferry_exchange_destroy(d->from_slabs);
  ferry_grid_destroy(d->slabs);
  d->to_slabs = d->from_slabs = NULL;
  d->slabs = NULL;
}

static void *field_in(const direct *d, int buffer, const ferry_grid *grid) {
  return take_fields(&(layout){d->buffers[buffer]}, grid, 1, value_bytes(d->solver->options.type));
}

void *scratch_field(const direct *d) {
  return field_in(d, !d->slabs, d->solver->fine.grid);
}

void solve_directly(direct *d, void *from, void *to) {
  ferry_poisson *s = d->solver;
  void *slab = d->slabs ? field_in(d, 1, d->slabs) : NULL;
  if (slab)
    exchange(s, (field_move){d->to_slabs, s->options.type, from, slab});
  work_view modes = d->layers ? to_modes(d, slab ? slab : from) : (work_view){0};
  solve_lines(d, modes);
  if (d->layers)
    from_modes(d, modes, slab ? slab : to);
  if (slab)
    exchange(s, (field_move){d->from_slabs, s->options.type, slab, to});
}
