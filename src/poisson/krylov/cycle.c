/* A V-cycle with as many sweeps on the way up as on the way down. It is symmetric and positive, as
 * conjugate gradients need. */
#include "state.h"

/* Together they make the Chebyshev polynomial of the spectrum from `least` to 1. */
void set_sweeps(level *l, int count, double least) {
  l->sweeps = count;
  for (int k = 0; k < count; k++)
    l->sweep_weights[k] =
        (float)(2 / (1 + least + (1 - least) * cos(M_PI * (k + 0.5) / (double)count)));
}

static double sweep(krylov_solver *k, level_fields *f, operation what, float weight,
                    ferry_error *error) {
  float *from = f->x;
  f->x = f->spare;
  f->spare = from;
  exchange_halos(k, f, from, error);
  operator_task task = {
      .op = f->op, .x = from, .s = f->s, .out = f->x, .of_x = 1, .of_s = weight, .weight = weight};
  double dot = 0;
  apply_operator(&k->solver->site, f->grid, what, &task, &dot);
  return dot;
}

/* Returns the residual that the sweeps leave. */
static float *smooth_from_zero(krylov_solver *k, level *l, ferry_error *error) {
  const launch_site *site = &k->solver->site;
  level_fields *f = &l->own;
  const float *weights = l->sweep_weights;
  exchange_halos(k, f, f->s, error);
  if (l->sweeps == 0)
    return f->s;
  if (l->sweeps > 1) {
    operator_task first_two = {.op = f->op,
                               .x = f->s,
                               .s = f->s,
                               .out = f->x,
                               .of_s = weights[0] + weights[1],
                               .weight = weights[0] * weights[1]};
    apply_operator(site, f->grid, SWEEP, &first_two, NULL);
    for (int n = 2; n < l->sweeps; n++)
      sweep(k, f, SWEEP, weights[n], error);
    exchange_halos(k, f, f->x, error);
  }
  multiple x = smoothed(l);
  operator_task task = {.op = f->op, .x = x.values, .s = f->s, .out = f->spare, .weight = x.factor};
  apply_operator(site, f->grid, RESIDUAL, &task, NULL);
  exchange_halos(k, f, f->spare, error);
  return f->spare;
}

static void go_down(krylov_solver *k, level *l, ferry_error *error) {
  const launch_site *site = &k->solver->site;
  const float *residual = smooth_from_zero(k, l, error);
  level *next = l + 1;
  if (l->own.op.is_stored)
    restrict_stored(site, l, residual, reached(next), reached(next)->s, next->sweeps > 0);
  else
    restrict_uniform(site, l, residual, reached(next), next->sweeps > 0);
  if (next->gather)
    exchange(k->solver, next->gather, FERRY_F32, next->spread.s, next->own.s, error);
}

static double go_up(krylov_solver *k, level *l, ferry_error *error) {
  const launch_site *site = &k->solver->site;
  level *next = l + 1;
  exchange(k->solver, next->scatter ? next->scatter : next->own.halos, FERRY_F32, next->own.x,
           reached(next)->x, error);
  (l->own.op.is_stored ? prolong_stored : prolong_uniform)(site, l, smoothed(l), reached(next));
  double dot = 0;
  for (int n = 0; n < l->sweeps; n++) {
    bool is_last = l == k->levels && n == l->sweeps - 1;
    dot = sweep(k, &l->own, is_last ? SWEEP_DOT : SWEEP, l->sweep_weights[n], error);
  }
  return dot;
}

double apply_cycle(krylov_solver *k, ferry_error *error) {
  level *last = k->levels + k->count - 1;
  for (level *l = k->levels; l < last; l++)
    go_down(k, l, error);
  coarsest_solve(k->coarsest, &last->own, error);
  double dot = 0;
  for (level *l = last; l > k->levels; l--)
    dot = go_up(k, l - 1, error);
  return dot;
}
