/* A V-cycle with two sweeps on the way down and two on the way up. It is symmetric and positive, as
 * conjugate gradients need. */
#include "state.h"

static void go_down(krylov_solver *k, level *l, ferry_error *error) {
  const launch_site *site = &k->solver->site;
  level_fields *f = &l->own;
  const float *weights = l->sweep_weights;
  exchange_halos(k, f, f->s, error);
  operator_task both = {.op = f->op,
                        .x = f->s,
                        .s = f->s,
                        .out = f->x,
                        .of_s = weights[0] + weights[1],
                        .weight = weights[0] * weights[1]};
  apply_operator(site, f->grid, SWEEP, &both, NULL);
  exchange_halos(k, f, f->x, error);
  apply_operator(site, f->grid, RESIDUAL, &(operator_task){f->op, f->x, f->s, f->spare}, NULL);
  exchange_halos(k, f, f->spare, error);

  level *next = l + 1;
  bool scaled = next < k->levels + k->count - 1;
  if (f->op.is_stored)
    restrict_stored(site, l, reached(next), reached(next)->s, scaled);
  else
    restrict_uniform(site, l, reached(next), scaled);
  if (next->gather)
    exchange(k->solver, next->gather, FERRY_F32, next->spread.s, next->own.s, error);
}

static double go_up(krylov_solver *k, level *l, ferry_error *error) {
  const launch_site *site = &k->solver->site;
  level_fields *f = &l->own;
  level *next = l + 1;
  exchange(k->solver, next->scatter ? next->scatter : next->own.halos, FERRY_F32, next->own.x,
           reached(next)->x, error);
  if (f->op.is_stored)
    prolong_stored(site, l, reached(next));
  else
    prolong_uniform(site, l, reached(next));

  double dot = 0;
  for (int sweep = 0; sweep < 2; sweep++) {
    float *from = sweep ? f->spare : f->x, weight = l->sweep_weights[sweep];
    exchange_halos(k, f, from, error);
    operator_task task = {.op = f->op,
                          .x = from,
                          .s = f->s,
                          .out = sweep ? f->x : f->spare,
                          .of_x = 1,
                          .of_s = weight,
                          .weight = weight};
    apply_operator(site, f->grid, sweep && l == k->levels ? SWEEP_DOT : SWEEP, &task, &dot);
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
