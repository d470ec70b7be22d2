#include "state.h"

typedef struct {
  const equation *equation;
  void *field;
  double amount, scale;
} shift_task;

INLINE void shift_run(const shift_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG(r) {
    equation_row point = row_at(&e, r);
    look_ahead(r, t->field, e.type, point.at, stride_along(&e, r));
    if (!point.is_unknown)
      continue;
    double value = t->amount == t->amount ? value_at(t->field, e.type, point.at) - t->amount : 0;
    if (t->amount != 0)
      store_at(t->field, e.type, point.at, value);
    value = t->scale * (e.type == FERRY_F32 ? (float)value : value);
    totals[0] += point.volume * value;
    totals[1] += value * value;
  }
}

DEFINE_KERNEL(shift_points, shift_task, shift_run, 2, 2)

moments shift_unknowns(const ferry_poisson *s, void *field, double amount) {
  shift_task task = {s->equation_on_device, field, amount / s->data.scale, s->data.scale};
  double sums[2], volume = s->volume > 0 ? s->volume : 1;
  shift_points(&s->site, &task, tile_points(s, s->division->share), sums);
  ferry_job_combine(s->job, sums, 2, MPI_DOUBLE, MPI_SUM);
  return (moments){sums[0] / volume, sqrt(sums[1] / volume)};
}

void centre(const ferry_poisson *s) {
  if (s->singular)
    shift_unknowns(s, s->fine.u, shift_unknowns(s, s->fine.u, 0).mean);
}
