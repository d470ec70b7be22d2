/* Linear interpolation between uniform grids, and its transpose. A thread climbs through the
 * layers, and keeps those of the other grid that it has already taken along x and the rows. */
#include "state.h"

typedef struct {
  const taps *x, *row, *layer; /* `row` is NULL in two dimensions */
  const float *from;
  int64_t from_row, from_layer; /* strides */
  float *to;
  level_operator op; /* of the grid that is written */
  multiple start;
  bool scaled;
} transfer_task;

static transfer_task task_of(taps *const *tables, const level_fields *from, const float *values,
                             const level_fields *to) {
  bool is_plane = to->grid->axes == 2;
  return (transfer_task){.x = tables[0],
                         .row = is_plane ? NULL : tables[1],
                         .layer = tables[is_plane ? 1 : 2],
                         .from = values,
                         .from_row = from->op.stride_y,
                         .from_layer = is_plane ? from->op.stride_y : from->op.stride_z,
                         .op = to->op};
}

typedef struct {
  int first[LANES];
  floats low, high;
} pairs;

INLINE floats along_x(const float *row, const pairs *p) {
  floats low, high;
  UNROLLED(int i = 0; i < LANES; i++) {
    low[i] = row[p->first[i]];
    high[i] = row[p->first[i] + 1];
  }
  return p->low * low + p->high * high;
}

INLINE void prolong_run(const transfer_task *t, run r, double *totals) {
  pairs p;
  UNROLLED(int i = 0; i < LANES; i++) { /* the table has zeros up to a whole vector */
    p.first[i] = t->x[r.x + i].first;
    p.low[i] = t->x[r.x + i].weights[0];
    p.high[i] = t->x[r.x + i].weights[1];
  }
  taps row = t->row ? t->row[r.y] : (taps){0, {1}};
  int next = t->layer[r.up ? r.y : r.z].first;
  floats low = {0}, high = {0};
  int64_t at = r.x + r.y * t->op.stride_y + r.z * t->op.stride_z;
  int64_t up = r.up ? t->op.stride_y : t->op.stride_z;
  ALONG(r) {
    floats start = t->start.factor * load(t->start.values + at);
    const taps *layer = &t->layer[r.up ? r.y : r.z];
    if (ON_GPU && r.count > PREFETCHED)
      ferry_prefetch(t->start.values + at + PREFETCHED * up);
    for (; next < layer->first + 2; next++) {
      const float *south = t->from + next * t->from_layer + row.first * t->from_row;
      if (ON_GPU && r.count > 4)
        ferry_prefetch(south + 2 * t->from_layer + p.first[0]);
      low = high;
      high = row.weights[0] * along_x(south, &p);
      if (t->row)
        high += row.weights[1] * along_x(south + t->from_row, &p);
    }
    *(floats *)(t->to + at) = start + (layer->weights[0] * low + layer->weights[1] * high);
    at += up;
  }
  (void)totals;
}

DEFINE_KERNEL(prolong, transfer_task, prolong_run, 0, 0)

INLINE float four_taps(const float *weights, const float *values) {
  return (weights[0] * values[0] + weights[1] * values[1]) +
         (weights[2] * values[2] + weights[3] * values[3]);
}

INLINE float restrict_layer(const transfer_task *t, const taps *x, const taps *row, int layer) {
  const float *corner = t->from + layer * t->from_layer + row->first * t->from_row + x->first;
  if (!t->row)
    return four_taps(x->weights, corner);
  float rows[4];
  UNROLLED(int j = 0; j < 4; j++)
  rows[j] = four_taps(x->weights, corner + j * t->from_row);
  return four_taps(row->weights, rows);
}

INLINE void restrict_run(const transfer_task *t, run r, double *totals) {
  const uniform_operator *op = &t->op.uniform;
  const taps x = t->x[r.x], row = t->row ? t->row[r.y] : (taps){0};
  float size =
      axis_row_at(&op->x, r.x).size + axis_row_at(&op->row, r.up ? 0 : r.y).size + op->shift;
  float layers[4] = {0};
  int next = t->layer[r.up ? r.y : r.z].first;
  ALONG(r) {
    int index = r.up ? r.y : r.z;
    for (; next < t->layer[index].first + 4; next++) {
      UNROLLED(int k = 0; k < 3; k++)
      layers[k] = layers[k + 1];
      UNROLLED(int j = 1; j <= 2; j++)
      if (ON_GPU && r.count > PREFETCHED)
        ferry_prefetch(t->from + (next + PREFETCHED) * t->from_layer + x.first + 1 +
                       (t->row ? row.first + j : 0) * t->from_row);
      layers[3] = restrict_layer(t, &x, &row, next);
    }
    float sum = four_taps(t->layer[index].weights, layers);
    t->to[r.x + r.y * t->op.stride_y + r.z * t->op.stride_z] =
        t->scaled ? sum / (size + axis_row_at(&op->layer, index).size) : sum;
  }
  (void)totals;
}

DEFINE_KERNEL(restrict_residual, transfer_task, restrict_run, 0, 0)

void prolong_uniform(const launch_site *site, const level *fine, multiple start,
                     const level_fields *coarse) {
  const ferry_grid *grid = fine->own.grid;
  transfer_task task = task_of(fine->prolonging, coarse, coarse->x, &fine->own);
  task.to = fine->own.x;
  task.start = start;
  prolong(site, &task, tile(site, own_box(grid), grid->axes, LANES, 32), NULL);
}

void restrict_uniform(const launch_site *site, const level *fine, const float *residual,
                      const level_fields *coarse, bool scaled) {
  const ferry_grid *grid = coarse->grid;
  transfer_task task = task_of(fine->restricting, &fine->own, residual, coarse);
  task.to = coarse->s;
  task.scaled = scaled;
  restrict_residual(site, &task, tile(site, own_box(grid), grid->axes, 1, 16), NULL);
}
