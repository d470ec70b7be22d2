/* Weighted Jacobi sweeps, as many on the way up as on the way down. The cycle is then symmetric and
 * positive, as conjugate gradients need. */
#include "levels.h"

/* Together they make the Chebyshev polynomial of the spectrum from `least` to 1. */
void set_sweeps(level *l, int count, double least) {
  l->sweeps = count;
  for (int k = 0; k < count; k++)
    l->sweep_weights[k] =
        (float)(2 / (1 + least + (1 - least) * cos(M_PI * (k + 0.5) / (double)count)));
}

static void sweep(hierarchy *h, level_fields *f, float weight, double *dot) {
  swap_x(f);
  operator_task task = {
      .x = f->spare, .s = f->b, .out = f->x, .of_x = 1, .of_s = weight, .weight = weight};
  apply_operator(h->solver, f, dot ? SWEEP_DOT : SWEEP, task, f->halos, dot);
}

/* Gathering brings the halos of b too. */
float *smooth_from_zero(hierarchy *h, level *l) {
  level_fields *f = &l->own;
  const float *weights = l->sweep_weights;
  ferry_exchange *halos_of_b = l->gather ? NULL : f->halos;
  if (l->sweeps == 0) {
    exchange(h->solver, halos_of(halos_of_b, f->b));
    return f->b;
  }
  if (l->sweeps > 1) {
    operator_task first_two = {.x = f->b,
                               .s = f->b,
                               .out = f->x,
                               .of_s = weights[0] + weights[1],
                               .weight = weights[0] * weights[1]};
    apply_operator(h->solver, f, SWEEP, first_two, halos_of_b, NULL);
    for (int n = 2; n < l->sweeps; n++)
      sweep(h, f, weights[n], NULL);
  }
  multiple x = smoothed(l);
  operator_task task = {.x = x.values, .s = f->b, .out = f->spare, .weight = x.factor};
  apply_operator(h->solver, f, RESIDUAL, task, l->sweeps > 1 ? f->halos : halos_of_b, NULL);
  exchange(h->solver, halos_of(f->halos, f->spare));
  return f->spare;
}

void smooth_again(hierarchy *h, level *l) {
  for (int n = 0; n < l->sweeps; n++)
    sweep(h, &l->own, l->sweep_weights[n], l == h->levels && n == l->sweeps - 1 ? h->total : NULL);
}

/* A scatter brings the interior too. */
walk with_correction(hierarchy *h, level *l, field_move correction, int on_gpu, int on_cpu) {
  walk w = over_level(h->solver, l->own.grid, LANES, on_gpu, on_cpu);
  if (l[1].scatter)
    exchange(h->solver, correction);
  else
    w.halos = correction;
  return w;
}
