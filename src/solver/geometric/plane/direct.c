/* Solves multigrid's coarsest level exactly: two small products take the source into the stencil's
 * eigenvectors, which are known waves, and two take the solution back. */
#include "plane.h"

/* Dense matrices, each in a slot of its own. */
enum { INTO_X, OUT_OF_X, INTO_Y, OUT_OF_Y, INVERSE_EIGENVALUES, WORK, MORE_WORK, SLOTS };

/* All that the device needs to fill an axis's tables. The host would take milliseconds. */
typedef struct {
  double one_wave[4 * MOST_DIRECT_POINTS], eigenvalues[MOST_DIRECT_POINTS];
  int period, first, count, last_point;
  int first_step, more_per_mode; /* along one_wave, from point to point */
  bool is_periodic;
} axis_waves;

typedef struct {
  const axis_waves *x, *y;
  char *tables;
  int64_t slot;
  ferry_type type;
} table_task;

static int64_t slot_bytes(const hierarchy *h) {
  const grid_axis *axes = h->levels[h->count - 1].own.grid->decomposition.axes;
  int64_t longest = greater(axis_unknowns(&axes[0]), axis_unknowns(&axes[1]));
  return rounded_up(longest * longest * value_bytes(h->type), sizeof(double));
}

static void describe_waves(axis_waves *w, const grid_axis *a, double strength) {
  *w = (axis_waves){.period = 4 * (int)axis_intervals(a),
                    .first = (int)axis_first_unknown(a),
                    .count = (int)axis_unknowns(a),
                    .last_point = (int)a->points - 1,
                    .first_step = (int)axis_quarter_waves(a, 0),
                    .more_per_mode = (int)(axis_quarter_waves(a, 1) - axis_quarter_waves(a, 0)),
                    .is_periodic = a->low == FERRY_PERIODIC};
  for (int k = 0; k < w->period; k++)
    w->one_wave[k] = axis_wave(a, 2 * M_PI * k / w->period);
  for (int mode = 0; mode < w->count; mode++)
    w->eigenvalues[mode] = strength * axis_eigenvalue(a, mode);
}

/* A wave's mean square is a half, unless it has a sine and a cosine, or is at 1 or -1 throughout.
 */
INLINE void fill_waves(const table_task *t, const axis_waves *w, int into, int mode, int unknown,
                       int into_at, int out_of_at) {
  if (mode >= w->count || unknown >= w->count)
    return;
  int step = w->first_step + mode * w->more_per_mode, point = w->first + unknown;
  double wave = w->one_wave[step * point % w->period];
  double norm = w->period / (w->is_periodic || 2 * step % w->period == 0 ? 4.0 : 8.0);
  double volume = !w->is_periodic && (point == 0 || point == w->last_point) ? 0.5 : 1;
  store_at(t->tables + into * t->slot, t->type, into_at, volume * wave / norm);
  store_at(t->tables + (into + 1) * t->slot, t->type, out_of_at, wave);
}

/* Along y a table multiplies from the left, and along x from the right, so it is transposed. */
INLINE void fill_run(const table_task *t, run r, double *totals) {
  int n = t->x->count, m = t->y->count;
  ALONG (r) {
    fill_waves(t, t->x, INTO_X, r.x, r.y, r.y * n + r.x, r.x * n + r.y);
    fill_waves(t, t->y, INTO_Y, r.y, r.x, r.y * m + r.x, r.x * m + r.y);
    if (r.x < n && r.y < m) {
      double eigenvalue = t->x->eigenvalues[r.x] + t->y->eigenvalues[r.y];
      store_at(t->tables + INVERSE_EIGENVALUES * t->slot, t->type, r.y * n + r.x,
               eigenvalue > 0 ? 1 / eigenvalue : 0);
    }
  }
  (void)totals;
}

DEFINE_KERNEL(fill_tables, table_task, fill_run, "")

void direct_lay_out(hierarchy *h, level *l, layout *m) {
  if (l == h->levels + h->count - 1 && l->own.grid->part_count)
    h->coarsest = take_bytes(m, SLOTS * slot_bytes(h) + (int64_t)sizeof(axis_waves[2]));
}

void direct_set_up(hierarchy *h, ferry_error *error) {
  const level *l = &h->levels[h->count - 1];
  if (!l->own.grid->part_count)
    return;
  axis_waves waves[2], *on_device = (axis_waves *)(h->coarsest + SLOTS * slot_bytes(h));
  for (int a = 0; a < 2; a++)
    describe_waves(&waves[a], &l->own.grid->decomposition.axes[a], coupling_along(l, a));
  table_task task = {on_device, on_device + 1, h->coarsest, slot_bytes(h), h->type};
  walk square = over_level(h->solver, l->own.grid, 1, 1, 1);
  square.box.high[0] = square.box.high[1] = greater(waves[0].count, waves[1].count);
  if (ferry_queue_put(h->solver->queue, on_device, waves, sizeof waves, error))
    fill_tables(square, &task, NULL);
}

void direct_solve(hierarchy *h, level *l) {
  const grid_axis *x = &l->own.grid->decomposition.axes[0], *y = x + 1;
  int64_t slot = slot_bytes(h), pitch = l->own.op.stride_y;
  int64_t first = (axis_first_unknown(x) + axis_first_unknown(y) * pitch) * value_bytes(h->type);
  wave_task task = {.source = (char *)l->own.b + first,
                    .u = (char *)l->own.x + first,
                    .into_x = h->coarsest + INTO_X * slot,
                    .into_y = h->coarsest + INTO_Y * slot,
                    .factors = h->coarsest + INVERSE_EIGENVALUES * slot,
                    .out_of_x = h->coarsest + OUT_OF_X * slot,
                    .out_of_y = h->coarsest + OUT_OF_Y * slot,
                    .work = h->coarsest + WORK * slot,
                    .waves = h->coarsest + MORE_WORK * slot,
                    .pitch = pitch,
                    .rows = (int)axis_unknowns(y),
                    .columns = (int)axis_unknowns(x)};
  kernels_for(h->type)->solve_in_waves(h->solver->queue, &task);
}
