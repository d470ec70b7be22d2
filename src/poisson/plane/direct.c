/* Solves multigrid's coarsest level exactly: two small products take the source into the stencil's
 * eigenvectors, which are known waves, and two take the solution back. */
#include "state.h"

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

static int64_t slot_bytes(const engine *e, const level *l) {
  int64_t longest = greater(axis_unknowns(l->x), axis_unknowns(l->y));
  return rounded_up(longest * longest * e->kernels->size, sizeof(double));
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
  ALONG(r) {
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

DEFINE_KERNEL(fill_tables, table_task, fill_run, 0, 0)

bool direct_create(direct_solver *d, const engine *e, const level *l, coupling c,
                   ferry_error *error) {
  if (rect_is_empty(l->share))
    return true;
  axis_waves waves[2];
  describe_waves(&waves[0], l->x, c.x);
  describe_waves(&waves[1], l->y, c.y);
  int64_t slot = slot_bytes(e, l), longest = greater(waves[0].count, waves[1].count);
  if (!(d->tables = ferry_device_alloc(e->device, SLOTS * slot + (int64_t)sizeof waves, error)))
    return false;
  axis_waves *on_device = (axis_waves *)(d->tables + SLOTS * slot);
  launch_site site = {e->device};
  table_task task = {.x = on_device,
                     .y = on_device + 1,
                     .tables = d->tables,
                     .slot = slot,
                     .type = e->kernels->type};
  if (ferry_copy_to_device(e->device, on_device, waves, sizeof waves, error))
    fill_tables(&site, &task, tile(&site, (ferry_box){.high = {longest, longest, 1}}, 2, 1, 1),
                NULL);
  return !error->status;
}

void direct_destroy(direct_solver *d, const engine *e) {
  ferry_device_free(e->device, d->tables);
}

void direct_solve(const direct_solver *d, const engine *e, const level *l) {
  if (!d->tables)
    return;
  int64_t x = axis_first_unknown(l->x), y = axis_first_unknown(l->y), slot = slot_bytes(e, l);
  wave_task task = {.source = level_point(l, e, l->source, x, y),
                    .u = level_point(l, e, l->u, x, y),
                    .into_x = d->tables + INTO_X * slot,
                    .into_y = d->tables + INTO_Y * slot,
                    .factors = d->tables + INVERSE_EIGENVALUES * slot,
                    .out_of_x = d->tables + OUT_OF_X * slot,
                    .out_of_y = d->tables + OUT_OF_Y * slot,
                    .work = d->tables + WORK * slot,
                    .waves = d->tables + MORE_WORK * slot,
                    .pitch = l->pitch,
                    .rows = (int)axis_unknowns(l->y),
                    .columns = (int)axis_unknowns(l->x)};
  e->kernels->solve_in_waves(e->device, &task);
}
