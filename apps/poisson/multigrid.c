/* V-cycles, made of passes: [add the coarse correction], smooth, [restrict the residual]. On the
 * finest level, one pass ends a cycle and starts the next, so a cycle visits that memory once. */
#include "multigrid.h"

#include "ferry/timer.h"

enum { FROM_ZERO = 1, PROLONG = 2, RESTRICT = 4 };

static void move(solver *s, exchange *x, const void *from, void *to, ferry_error *error) {
  double start = ferry_now();
  exchange_start(x, from, error);
  exchange_finish(x, to, error);
  s->seconds.halos += ferry_now() - start;
}

static void swap_fields(level *l) {
  void *newer = l->spare;
  l->spare = l->u;
  l->u = newer;
}

/* The pass in separate kernels. Each works as far into the halo as the later ones will read. */
static void pass_in_steps(const engine *e, level *l, sweep_task task, const transfer *coarse) {
  box share = grid_share(&l->grid);
  int beyond = coarse->restricted ? RESTRICTION_REACH : 0;
  box read = box_grown(share, beyond + SMOOTHING);
  if (!task.from)
    e->kernels->clear(e->device, l->u, task.pitch, read);
  task.to = l->u;
  if (coarse->correction)
    e->kernels->prolong(&task, coarse, box_overlap(box_grown(share, PASS_REACH), task.unknowns));

  task.depth = e->kind == PLAIN_KERNEL ? 1 : SMOOTHING;
  for (; task.stage < SMOOTHING; task.stage += task.depth) {
    task.from = l->u;
    task.to = l->spare;
    engine_sweep(e, &task, box_grown(read, -task.stage - task.depth));
    swap_fields(l);
  }

  if (coarse->restricted) {
    task.from = l->u;
    task.to = l->spare;
    e->kernels->store_residual(&task, box_grown(share, RESTRICTION_REACH - 1));
    task.from = l->spare;
    e->kernels->restrict_residual(&task, coarse);
  }
}

static void pass(solver *s, level *l, coupling c, coarse_level *next, int steps,
                 ferry_error *error) {
  const engine *e = s->engine;
  level *below = &next->level;
  transfer coarse = next->from_finer;
  if (steps & PROLONG) {
    coarse.correction = next->scatter ? next->spread_u : below->u;
    move(s, next->scatter ? next->scatter : below->halos, below->u, (void *)coarse.correction,
         error);
  }
  if (steps & RESTRICT)
    coarse.restricted = next->gather ? next->spread_source : below->source;
  if (!(steps & FROM_ZERO))
    move(s, l->halos, l->u, l->u, error);

  box share = grid_share(&l->grid);
  sweep_task task = {e->device,     steps & FROM_ZERO ? NULL : l->u, l->source,     l->spare,
                     l->grid.pitch, grid_unknowns(&l->grid),         .smoothing = c};
  if (!box_is_empty(share) && e->kind == WARP_KERNEL) {
    e->kernels->pass_warp(&task, &coarse, share);
    swap_fields(l);
  } else if (!box_is_empty(share)) {
    pass_in_steps(e, l, task, &coarse);
  }

  if (steps & RESTRICT)
    move(s, next->gather ? next->gather : below->halos, coarse.restricted, below->source, error);
}

/* Finds the correction on the first coarse level. */
static void correct(solver *s, ferry_error *error) {
  coarse_level *first = s->coarse.levels, *last = first + s->coarse.count - 1;
  for (coarse_level *c = first; c < last; c++)
    pass(s, &c->level, c->coupling, c + 1, FROM_ZERO | RESTRICT, error);
  direct_solve(&s->coarse.direct, s->engine, &last->level.grid, last->level.source, last->level.u);
  for (coarse_level *c = last; c > first; c--)
    pass(s, &c[-1].level, c[-1].coupling, c, PROLONG, error);
}

void multigrid_cycle(solver *s, bool first, ferry_error *error) {
  double start = ferry_now(), in_halos = s->seconds.halos;
  const coupling finest = {1, 1};
  if (first)
    pass(s, &s->fine, finest, s->coarse.levels, RESTRICT, error);
  correct(s, error);
  pass(s, &s->fine, finest, s->coarse.levels, PROLONG | RESTRICT, error);
  s->seconds.compute += ferry_now() - start - (s->seconds.halos - in_halos);
}
