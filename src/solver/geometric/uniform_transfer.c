/* Linear interpolation between uniform grids, and its transpose. A thread climbs through the
 * layers, and keeps those of the other grid that it has already taken along x and the rows. */
#include "levels.h"

typedef struct {
  const taps *x, *row, *layer; /* `row` is NULL in two dimensions */
  const float *from;
  int64_t from_row, from_layer; /* strides */
  float *to;
  struct { /* of the grid that is written */
    int64_t stride_y, stride_z;
    uniform_operator uniform;
  } op;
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
                         .op = {to->op.stride_y, to->op.stride_z, to->op.uniform}};
}

typedef struct {
  int first[LANES];
  floats low, high;
} pairs;

INLINE floats along_x(const float *row, const pairs *p) {
  floats low, high;
  UNROLLED (int i = 0; i < LANES; i++) {
    low[i] = row[p->first[i]];
    high[i] = row[p->first[i] + 1];
  }
  return p->low * low + p->high * high;
}

INLINE void prolong_run(const transfer_task *t, run r, double *totals) {
  pairs p;
  UNROLLED (int i = 0; i < LANES; i++) { /* the table has zeros up to a whole vector */
    p.first[i] = t->x[r.x + i].first;
    p.low[i] = t->x[r.x + i].weights[0];
    p.high[i] = t->x[r.x + i].weights[1];
  }
  taps row = t->row ? t->row[r.y] : (taps){0, {1}};
  int next = t->layer[r.up ? r.y : r.z].first;
  floats low = {0}, high = {0};
  int64_t at = r.x + r.y * t->op.stride_y + r.z * t->op.stride_z;
  int64_t up = r.up ? t->op.stride_y : t->op.stride_z;
  ALONG (r) {
    floats start = t->start.factor * load(t->start.values + at);
    const taps *layer = &t->layer[r.up ? r.y : r.z];
    if (FERRY_ON_GPU && r.count > PREFETCHED)
      ferry_prefetch(t->start.values + at + PREFETCHED * up);
    for (; next < layer->first + 2; next++) {
      const float *south = t->from + next * t->from_layer + row.first * t->from_row;
      if (FERRY_ON_GPU && r.count > 4)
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

DEFINE_KERNEL(prolong, transfer_task, prolong_run, "")

INLINE float four_taps(const float *weights, const float *values) {
  return (weights[0] * values[0] + weights[1] * values[1]) +
         (weights[2] * values[2] + weights[3] * values[3]);
}

INLINE float restrict_layer(const transfer_task *t, const taps *x, const taps *row, int layer) {
  const float *corner = t->from + layer * t->from_layer + row->first * t->from_row + x->first;
  if (!t->row)
    return four_taps(x->weights, corner);
  float rows[4];
  UNROLLED (int j = 0; j < 4; j++)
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
  ALONG (r) {
    int index = r.up ? r.y : r.z;
    for (; next < t->layer[index].first + 4; next++) {
      UNROLLED (int k = 0; k < 3; k++)
        layers[k] = layers[k + 1];
      UNROLLED (int j = 1; j <= 2; j++)
        if (FERRY_ON_GPU && r.count > PREFETCHED)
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

DEFINE_KERNEL(restrict_residual, transfer_task, restrict_run, "")

void descend_uniform(hierarchy *h, level *l) {
  const level_fields *coarse = reached(l + 1);
  transfer_task task = task_of(l->uniform.restricting, &l->own, smooth_from_zero(h, l), coarse);
  task.to = coarse->b;
  task.scaled = l[1].sweeps > 0;
  restrict_residual(over_level(h->solver, coarse->grid, 1, 16, 16), &task, NULL);
}

void ascend_uniform(hierarchy *h, level *l, field_move correction) {
  transfer_task task = task_of(l->uniform.prolonging, reached(l + 1), correction.to, &l->own);
  task.to = l->own.x;
  task.start = smoothed(l);
  prolong(with_correction(h, l, correction, 32, 32), &task, NULL);
  smooth_again(h, l);
}
