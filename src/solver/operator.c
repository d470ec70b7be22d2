#include "operator.h"

/* Four points' x, and what the operator makes of it. */
typedef struct {
  floats x, product, size, inverse, volume;
  lane_mask is_unknown;
} applied;

INLINE double weighted_dot(floats a, floats b, floats weights) {
  floats weighted = b * weights;
  return ((double)a[0] * weighted[0] + (double)a[1] * weighted[1]) +
         ((double)a[2] * weighted[2] + (double)a[3] * weighted[3]);
}

/* Lanes beyond the subdomain get zeros, as the halo beyond a side must have. */
INLINE void finish(const operator_task *t, operation what, int64_t at, floats s, applied a,
                   double *totals) {
  floats *out = what == ENERGY || what == ADVANCE ? NULL : (floats *)(t->out + at);
  floats ones = {1, 1, 1, 1};
  floats x = where(a.is_unknown, a.x), scaled = t->weight * a.inverse * a.product;
  if (what == SWEEP || what == SWEEP_DOT)
    *out = x = where(a.is_unknown, t->of_x * a.x + t->of_s * s - scaled);
  if (what == SWEEP_DOT)
    totals[0] += weighted_dot(x, s, a.size * a.volume);
  if (what == RESIDUAL)
    *out = where(a.is_unknown, a.size * s - t->weight * a.product);
  if (what == ENERGY) {
    totals[0] += weighted_dot(x, a.product, a.volume);
    totals[1] += weighted_dot(x, x, ones);
  }
  if (what == ADVANCE) {
    *(floats *)(t->s + at) = s = where(a.is_unknown, s - scaled);
    totals[0] += weighted_dot(s * a.size, s, a.size);
    floats slopes = x * (s * a.size * a.volume);
    totals[1] += (slopes[0] + slopes[1]) + (slopes[2] + slopes[3]);
  }
  if (what == INVERSE)
    *out = where(a.is_unknown, a.inverse);
}

INLINE floats load_side(const operator_task *t, operation what, int64_t at) {
  return what == ENERGY || what == INVERSE ? (floats){0} : load(t->s + at);
}

/* What a run's points have in common. */
typedef struct {
  floats west, east, size, volume;
  axis_row row;
} column;

INLINE column column_at(const level_operator *op, int x, int row) {
  column c = {.row = axis_row_at(&op->uniform.row, row)};
  bool is_inner = !FERRY_ON_GPU && x > op->uniform.x.first && x + LANES <= op->uniform.x.last;
  UNROLLED (int i = 0; i < LANES; i++) {
    float k = op->uniform.x.coupling;
    axis_row along = is_inner ? (axis_row){k, k, 4 * k, 1} : axis_row_at(&op->uniform.x, x + i);
    c.west[i] = along.low;
    c.east[i] = along.high;
    c.size[i] = along.size + c.row.size + op->uniform.shift;
    c.volume[i] = along.volume * c.row.volume;
  }
  c.volume = where(lanes_below(x, op->width), c.volume);
  return c;
}

INLINE void prefetch(const operator_task *t, operation what, int64_t at, int64_t up) {
  ferry_prefetch(t->x + at + up);
  if (what != ENERGY)
    ferry_prefetch(t->s + at);
}

/* A thread climbs through layers that are alike, and keeps its own column in registers. */
INLINE void climb(const operator_task *t, operation what, run r, double *totals) {
  const level_operator *op = &t->op;
  int64_t at = r.x + r.y * op->stride_y + r.z * op->stride_z;
  int64_t up = r.up ? op->stride_y : op->stride_z, across = r.up ? 0 : op->stride_y;
  floats below = load(t->x + at - up), here = load(t->x + at);
  UNROLLED (int k = 0; k < PREFETCHED; k++)
    if (FERRY_ON_GPU && k < r.count)
      prefetch(t, what, at + k * up, up);
  column c = column_at(op, r.x, r.up ? 0 : r.y);
  axis_row layer = axis_row_at(&op->uniform.layer, r.up ? r.y : r.z);
  applied a = {.size = c.size + layer.size, .volume = c.volume * layer.volume};
  a.inverse = inverse_of(a.size);
  a.is_unknown = a.volume > 0;
#pragma GCC unroll 1
  for (; r.count > 0; r.count--, at += up) {
    const float *x = t->x + at;
    floats above = load(x + up), s = load_side(t, what, at);
    floats south = load(x - across), north = load(x + across);
    floats west = FERRY_ON_GPU ? (floats){x[-1], here[0], here[1], here[2]} : load_shifted(x, -1);
    floats east = FERRY_ON_GPU ? (floats){here[1], here[2], here[3], x[LANES]} : load_shifted(x, 1);
    if (FERRY_ON_GPU && r.count > PREFETCHED)
      prefetch(t, what, at + PREFETCHED * up, up);
    a.x = here;
    a.product = op->uniform.shift * here + (c.west * (here - west) + c.east * (here - east)) +
                (c.row.low * (here - south) + c.row.high * (here - north)) +
                (layer.low * (here - below) + layer.high * (here - above));
    finish(t, what, at, s, a, totals);
    below = here;
    here = above;
  }
}

INLINE void uniform_run(const operator_task *t, operation what, run r, double *totals) {
  const uniform_axis *axis = &t->op.uniform.layer;
#pragma GCC unroll 1
  while (r.count > 0)
    climb(t, what, take_alike(&r, axis->first, axis->last), totals);
}

typedef struct {
  floats x, product, diagonal, others;
} row_sums;

INLINE floats size_of(floats values) {
  return where((lane_mask){0} + INT32_MAX, values);
}

/* The link from each point to its neighbour at `step + dx`, and the one that leads to the point. */
INLINE void add_links(row_sums *sums, const float *link, const float *x, int64_t step, int dx) {
  floats onward = load(link), back = load_shifted(link - step, -dx);
  sums->product += onward * (sums->x - load_shifted(x + step, dx)) +
                   back * (sums->x - load_shifted(x - step, -dx));
  sums->diagonal += onward + back;
  sums->others += size_of(onward) + size_of(back);
}

/* Beside the link along x, there are four rows of neighbours, each with one link, three or none. */
INLINE void stored_run(const operator_task *t, operation what, run r, double *totals) {
  const level_operator *op = &t->op;
  int64_t length = op->stored.length;
  ALONG (r) {
    int64_t at = r.x + r.y * op->stride_y + r.z * op->stride_z;
    const float *x = t->x + at, *link = op->stored.fields + at;
    floats sum = load(link), s = load_side(t, what, at);
    row_sums sums = {.x = load(x), .product = sum * load(x), .diagonal = sum};
    add_links(&sums, link += length, x, 0, 1);
    UNROLLED (int group = 0; group < 4; group++) {
      unsigned present = op->stored.present >> (1 + 3 * group);
      int64_t step = offset_in_memory(op, CENTRE + 3 + 3 * group);
      if (present & 1) {
        UNROLLED (int dx = -1; dx <= 1; dx++)
          add_links(&sums, link += length, x, step, dx);
      } else if (present & 2) {
        add_links(&sums, link += length, x, step, 0);
      }
    }
    applied a = {.x = sums.x,
                 .product = sums.product,
                 .size = size_of(sums.diagonal) + sums.others,
                 .volume = {1, 1, 1, 1},
                 .is_unknown = lanes_below(r.x, op->width)};
    a.inverse = inverse_of(a.size);
    if (op->stored.marks_fixed)
      a.is_unknown &= (lane_mask)sum >= 0;
    finish(t, what, at, s, a, totals);
  }
}

#define DEFINE_KERNEL_FOR(kind, what, signs)                                                       \
  INLINE void kind##_run_##what(const operator_task *given, run r, double *totals) {               \
    operator_task t = *given;                                                                      \
    t.weight = (what) != ADVANCE ? t.weight : t.found_weight ? *t.found_weight : 0;                \
    kind##_run(&t, what, r, totals);                                                               \
  }                                                                                                \
  DEFINE_KERNEL(kind##_##what, operator_task, kind##_run_##what, signs)
#define DEFINE_KERNELS(what, signs)                                                                \
  DEFINE_KERNEL_FOR(uniform, what, signs) DEFINE_KERNEL_FOR(stored, what, signs)

DEFINE_KERNELS(SWEEP, "")
DEFINE_KERNELS(SWEEP_DOT, "+")
DEFINE_KERNELS(RESIDUAL, "")
DEFINE_KERNELS(ENERGY, "++")
DEFINE_KERNELS(ADVANCE, "++")
DEFINE_KERNEL_FOR(stored, INVERSE, "")

void apply_operator(ferry_poisson *s, const level_fields *f, operation what, operator_task task,
                    ferry_exchange *halos, double *totals) {
  static void (*const kernels[][2])(walk, const operator_task *, double *) = {
      [SWEEP] = {uniform_SWEEP, stored_SWEEP},
      [SWEEP_DOT] = {uniform_SWEEP_DOT, stored_SWEEP_DOT},
      [RESIDUAL] = {uniform_RESIDUAL, stored_RESIDUAL},
      [ENERGY] = {uniform_ENERGY, stored_ENERGY},
      [ADVANCE] = {uniform_ADVANCE, stored_ADVANCE},
      [INVERSE] = {NULL, stored_INVERSE}};
  walk w =
      f->op.is_stored ? over_level(s, f->grid, LANES, 16, 1) : over_level(s, f->grid, LANES, 32, 8);
  w.halos = halos_of(halos, task.x);
  task.op = f->op;
  kernels[what][f->op.is_stored](queued(w), &task, totals);
}

void lay_out_finest(const ferry_poisson *s, level_fields *f, layout *m) {
  float *fields = s->options.type == FERRY_F32
                      ? s->fine.stored
                      : take_fields(m, f->grid, 1 + s->axes, sizeof(float));
  f->op.is_stored = true;
  f->op.stored = (stored_operator){fields, field_length(f->grid), finest_links(s), true};
}

/* The whole of the fields, with their halos. A minus sign stays. */
void round_finest(const ferry_poisson *s, const stored_operator *op) {
  const ferry_grid *grid = s->fine.grid;
  if (s->options.type == FERRY_F32 || !grid->part_count)
    return;
  int64_t origin = grid->parts[0].origin, row = op->length, rows = 1 + s->axes;
  grid_view from = {(double *)s->fine.stored - origin, FERRY_F64, {1, row}};
  ferry_copy_box(s->queue, (grid_view){op->fields - origin, FERRY_F32, {1, row}}, from,
                 (ferry_box){.high = {row, rows, 1}});
}
