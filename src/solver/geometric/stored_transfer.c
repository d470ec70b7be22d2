/* Interpolation by stored weights along one axis, and its transpose. */
#include "halving.h"

typedef struct {
  halving halving;
  const float *from, *inverse;
  multiple start;
  float *to;
  int width; /* of the subdomain that is written */
} transfer_task;

typedef struct {
  floats low, high;
} fractions;

INLINE fractions load_fractions(const weight_pair *weights) {
  union {
    lane_mask words;
    weight_pair pairs[LANES];
  } four = {*(const lane_mask *)weights};
  fractions f;
  UNROLLED (int i = 0; i < LANES; i++) {
    f.low[i] = fraction(four.pairs[i].low);
    f.high[i] = fraction(four.pairs[i].high);
  }
  return f;
}

INLINE void prolong_run(const transfer_task *t, run r, double *totals) {
  const halving *h = &t->halving;
  ALONG (r) {
    int index = index_along(r, h->axis), below = (index - h->odd_start) >> 1;
    const float *coarse = t->from + coarse_at(h, r) + (below - index) * coarse_step(h);
    floats *out = (floats *)(t->to + fine_at(h, r)), low, high;
    fractions f = load_fractions(h->weights + fine_at(h, r));
    if (h->axis > 0) {
      low = load(coarse);
      high = load(coarse + coarse_step(h));
    } else {
      UNROLLED (int i = 0; i < LANES; i++) {
        low[i] = coarse[(i + h->odd_start) / 2];
        high[i] = coarse[(i + h->odd_start) / 2 + 1];
      }
    }
    floats sum = f.low * low + f.high * high;
    if (t->start.factor != 0)
      sum += t->start.factor * load(t->start.values + fine_at(h, r));
    *out = where(lanes_below(r.x, t->width), sum);
  }
  (void)totals;
}

DEFINE_KERNEL(prolong, transfer_task, prolong_run, "")

INLINE floats restrict_across(const transfer_task *t, run r) {
  const halving *h = &t->halving;
  int64_t at = fine_of_coarse(h, r), step = fine_step(h);
  floats sum = load_fractions(h->weights + at - step).high * load(t->from + at - step) +
               load_fractions(h->weights + at).low * load(t->from + at);
  floats after = load_fractions(h->weights + at + step).low * load(t->from + at + step);
  return sum + where((lane_mask){0} - !ends_fine_grid(h, index_along(r, h->axis)), after);
}

/* Nine fine points reach the four coarse ones: two vectors, and one beside them. */
INLINE floats restrict_along_x(const transfer_task *t, run r) {
  const halving *h = &t->halving;
  int64_t at = fine_of_coarse(h, r) - h->odd_start, beside = at + (h->odd_start ? 2 * LANES : -1);
  floats low[2], high[2], sum;
  UNROLLED (int64_t k = 0; k < 2; k++) {
    fractions f = load_fractions(h->weights + at + k * LANES);
    low[k] = f.low * load(t->from + at + k * LANES);
    high[k] = f.high * load(t->from + at + k * LANES);
  }
  weight_pair pair = h->weights[beside];
  float outer = fraction(h->odd_start ? pair.low : pair.high) * t->from[beside];
  floats even = {low[0][0], low[0][2], low[1][0], low[1][2]};
  floats odd = {low[0][1], low[0][3], low[1][1], low[1][3]}, after = odd;
  if (h->odd_start) {
    sum = odd + (floats){high[0][0], high[0][2], high[1][0], high[1][2]};
    after = (floats){even[1], even[2], even[3], outer};
  } else {
    sum = even + (floats){outer, high[0][1], high[0][3], high[1][1]};
  }
  return sum + where(2 * (r.x + (lane_mask){0, 1, 2, 3}) + h->odd_start != h->last, after);
}

INLINE void restrict_run(const transfer_task *t, run r, double *totals) {
  ALONG (r) {
    int64_t at = coarse_at(&t->halving, r);
    floats sum;
    if (t->halving.axis)
      sum = restrict_across(t, r);
    else
      sum = restrict_along_x(t, r);
    if (t->inverse)
      sum *= load(t->inverse + at);
    *(floats *)(t->to + at) = where(lanes_below(r.x, t->width), sum);
  }
  (void)totals;
}

DEFINE_KERNEL(restrict_residual, transfer_task, restrict_run, "")

void prolong_stored(hierarchy *h, level *l, multiple start, field_move correction) {
  transfer_task task = {.halving = halving_of(l),
                        .from = correction.to,
                        .start = start,
                        .to = l->own.x,
                        .width = l->own.op.width};
  prolong(with_correction(h, l, correction, 4, 1), &task, NULL);
}

void restrict_stored(hierarchy *h, level *l, const float *residual, float *to,
                     const float *inverse) {
  const level_fields *coarse = reached(l + 1);
  transfer_task task = {.halving = halving_of(l),
                        .from = residual,
                        .inverse = inverse,
                        .to = to,
                        .width = coarse->op.width};
  restrict_residual(over_level(h->solver, coarse->grid, LANES, 4, 1), &task, NULL);
}

void descend_stored(hierarchy *h, level *l) {
  const level_fields *coarse = reached(l + 1);
  restrict_stored(h, l, smooth_from_zero(h, l), coarse->b, l[1].sweeps ? coarse->inverse : NULL);
}

void ascend_stored(hierarchy *h, level *l, field_move correction) {
  prolong_stored(h, l, smoothed(l), correction);
  smooth_again(h, l);
}
