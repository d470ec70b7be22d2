/* A slab's way to its modes and back. In a buffer, the first transformed axis varies fastest and
 * the second slowest, so that each is one batch of FFTs, or one product of matrices, with no
 * transpose. In between, one kernel picks the last transform's modes and lays out the next one's
 * values. */
#include "direct.h"

typedef struct {
  work_view from, to;
  const tap *first, *second; /* along those axes; NULL copies */
  ferry_type type;
} resample_task;

INLINE int64_t along_second(const work_view *v, int index) {
  return v->is_paired ? (index >> 1) * v->stride[2] + (index & 1) : index * v->stride[2];
}

INLINE tap tap_at(const tap *taps, int index) {
  return taps ? taps[index] : (tap){{index}, {1}};
}

INLINE int64_t place_in(const work_view *v, int first, int y, int second) {
  return first * v->stride[0] + y * v->stride[1] + along_second(v, second);
}

INLINE void resample_both_run(const resample_task *t, run r, double *totals) {
  const tap first = tap_at(t->first, r.x);
  ALONG (r) {
    const tap second = t->second[r.z];
    double sum = 0;
    UNROLLED (int j = 0; j < 2; j++)
      UNROLLED (int i = 0; i < 2; i++)
        if (second.weight[j] != 0 && first.weight[i] != 0)
          sum += first.weight[i] * second.weight[j] *
                 value_at(t->from.values, t->type,
                          place_in(&t->from, first.index[i], r.y, second.index[j]));
    store_at(t->to.values, t->type, place_in(&t->to, r.x, r.y, r.z), sum);
  }
  (void)totals;
}

/* Without taps along the second axis, neither view is paired. */
INLINE void resample_first_run(const resample_task *t, run r, double *totals) {
  const tap first = tap_at(t->first, r.x);
  int64_t from = r.up ? t->from.stride[1] : t->from.stride[2],
          to = r.up ? t->to.stride[1] : t->to.stride[2];
  while (r.count > 0) {
    batch taken[2] = {0};
    UNROLLED (int i = 0; i < 2; i++)
      if (first.weight[i] != 0)
        taken[i] = batch_at(r, t->from.values, t->type,
                            place_in(&t->from, first.index[i], r.y, r.z), from);
    int64_t at = place_in(&t->to, r.x, r.y, r.z);
    ALONG_BATCH(r, k)
    store_at(t->to.values, t->type, at + k * to,
             first.weight[0] * taken[0].values[k] + first.weight[1] * taken[1].values[k]);
  }
  (void)totals;
}

DEFINE_KERNEL(resample_both, resample_task, resample_both_run, "")
DEFINE_KERNEL(resample_first, resample_task, resample_first_run, "")

typedef struct {
  const tap *taps;
  int count; /* of the values that they make */
} tap_list;

static void resample(direct *d, work_view from, work_view to, tap_list first, tap_list second) {
  ferry_poisson *s = d->solver;
  walk w = over_level(s, s->domain, 1, 8, 1);
  w.box = (ferry_box){.high = {first.count, d->layers, second.count}};
  (second.taps ? resample_both : resample_first)(
      w, &(resample_task){from, to, first.taps, second.taps, s->options.type}, NULL);
}

/* In the buffer that `other` is not in, with rows of that width. */
static work_view next_view(const direct *d, work_view other, int64_t width, bool is_paired) {
  int64_t step = is_paired ? 2 : 1;
  return (work_view){d->buffers[other.values == d->buffers[0]],
                     {step, step * width, step * width * d->layers},
                     is_paired};
}

/* Unless there is nothing to do. */
static work_view resampled(direct *d, work_view from, tap_list first, tap_list second,
                           bool is_paired) {
  if (!first.taps && !second.taps && (from.values == d->buffers[0] || from.values == d->buffers[1]))
    return from;
  work_view to = next_view(d, from, first.count, is_paired);
  resample(d, from, to, first, second);
  return to;
}

ferry_fft_shape fft_shape_of(const direct *d, int k) {
  const axis_transform *a = d->along, *b = a + 1;
  const int64_t *stride = slab_grid(d)->parts[0].stride;
  int axes = d->solver->axes - 1;
  int64_t half = a->spectrum / 2, plane = (int64_t)a->count * d->layers;
  bool is_f32 = d->solver->options.type == FERRY_F32;
  if (d->is_in_one_go)
    return (ferry_fft_shape){is_f32,
                             axes,
                             {a->count, b->count},
                             d->layers,
                             {{1, stride[1]}, stride[axes]},
                             {{1, half}, half * b->count}};
  if (k == 0)
    return (ferry_fft_shape){
        is_f32, 1, {a->length}, (int64_t)d->layers * b->count, {{1}, a->length}, {{1}, half}};
  return (ferry_fft_shape){is_f32, 1, {b->length}, plane, {{plane}, 1}, {{plane}, 1}};
}

static work_view transformed(direct *d, int k, work_view from, bool back) {
  const axis_transform *t = &d->along[k];
  int64_t width = k == 1 ? d->along[0].count : back ? t->length : t->spectrum;
  work_view to = next_view(d, from, width, k == 1 && t->fft && !back);
  int64_t others = (int64_t)d->layers * d->along[!k].count;
  bool is_f32 = d->solver->options.type == FERRY_F32;
  if (t->fft)
    (back ? ferry_fft_backward : ferry_fft_forward)(t->fft, from.values, to.values);
  else if (k == 0)
    multiply(d->solver->queue, d->blas,
             (matrix_product){from.values, t->matrices[back], to.values, others, t->count, t->count,
                              is_f32});
  else
    multiply(d->solver->queue, d->blas,
             (matrix_product){t->matrices[back], from.values, to.values, t->count, others, t->count,
                              is_f32});
  return to;
}

static work_view unknowns_in(const direct *d, void *field) {
  const separation *p = d->solver->separation;
  const ferry_grid *grid = slab_grid(d);
  const int order[AXES] = {p->transformed[0], p->line, p->transformed[1]};
  work_view view = {field};
  for (int k = 0; k < AXES; k++) {
    int64_t first =
        p->axes[order[k]].first + (k == 1 ? d->first_layer : 0) - grid->subdomain.low[order[k]];
    view.stride[k] = grid->parts[0].stride[order[k]];
    view.values =
        (char *)view.values + first * view.stride[k] * value_bytes(d->solver->options.type);
  }
  return view;
}

work_view to_modes(direct *d, void *field) {
  const axis_transform *a = d->along, *b = a + 1;
  work_view v = unknowns_in(d, field);
  if (d->is_in_one_go) {
    ferry_fft_forward(a->fft, v.values, d->buffers[0]);
    return (work_view){d->buffers[0], {1, (int64_t)a->spectrum * b->count, a->spectrum}};
  }
  const tap_list whole_a = {NULL, a->count}, whole_b = {NULL, b->count};
  v = transformed(d, 0, resampled(d, v, (tap_list){a->gather, a->length}, whole_b, false), false);
  v = resampled(d, v, (tap_list){a->extract, a->count}, (tap_list){b->gather, b->length}, false);
  if (d->solver->axes == 3)
    v = resampled(d, transformed(d, 1, v, false), whole_a, (tap_list){b->extract, b->count}, false);
  return v;
}

void from_modes(direct *d, work_view modes, void *field) {
  const axis_transform *a = d->along, *b = a + 1;
  work_view v = modes, to = unknowns_in(d, field);
  if (d->is_in_one_go) {
    ferry_fft_backward(a->fft, v.values, to.values);
    return;
  }
  const tap_list whole_a = {NULL, a->count}, whole_b = {NULL, b->count};
  if (d->solver->axes == 3)
    v = transformed(d, 1, resampled(d, v, whole_a, (tap_list){b->insert, b->spectrum}, true), true);
  v = resampled(d, v, (tap_list){a->insert, a->spectrum}, (tap_list){b->scatter, b->count}, false);
  resample(d, transformed(d, 0, v, true), to, (tap_list){a->scatter, a->count}, whole_b);
}
