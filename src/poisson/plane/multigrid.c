/* V-cycles, made of passes: [add the coarse correction], smooth, [restrict the residual]. On the
 * finest level, one pass ends a cycle and starts the next, so a cycle visits that memory once. */
#include "state.h"

#include "ferry/timer.h"

enum { FROM_ZERO = 1, PROLONG = 2, RESTRICT = 4, MEASURE = 8 };

static void move(plane_solver *s, ferry_exchange *x, const void *from, void *to,
                 ferry_error *error) {
  exchange(s->solver, x, s->engine.kernels->type, from, to, error);
}

/* The next level needs its source now, and the next pass over this one will need u. */
static void share_results(plane_solver *s, level *l, coarse_level *next, void *restricted,
                          ferry_error *error) {
  double start = ferry_now();
  ferry_type type = s->engine.kernels->type;
  ferry_field u = {.type = type, .values = &l->u}, from = {.type = type, .values = &restricted};
  ferry_field source = {.type = type, .values = &next->level.source};
  ferry_exchange *down = next->gather ? next->gather : next->level.halos;
  ferry_exchange_both((field_exchange[]){{down, &from, &source}, {l->halos, &u, &u}}, error);
  s->solver->facts.halo_seconds += ferry_now() - start;
}

static void swap_fields(level *l) {
  void *newer = l->spare;
  l->spare = l->u;
  l->u = newer;
}

/* The pass in separate kernels. Each works as far into the halo as the later ones will read. */
static void pass_in_steps(engine *e, level *l, sweep_task task, const transfer *coarse,
                          ferry_error *error) {
  rect share = l->share;
  int beyond = coarse->restricted ? RESTRICTION_REACH : 0;
  rect read = rect_grown(share, beyond + SMOOTHING);
  if (!task.from)
    e->kernels->set(e->device, l->u, task.pitch, read, 0);
  task.to = l->u;
  if (coarse->correction)
    e->kernels->prolong(&task, coarse,
                        rect_intersection(rect_grown(share, PASS_REACH), task.unknowns));

  task.depth = e->kind == PLAIN_KERNEL ? 1 : SMOOTHING;
  for (; task.stage < SMOOTHING; task.stage += task.depth) {
    task.from = l->u;
    task.to = l->spare;
    engine_sweep(&e->inner, &task, rect_grown(read, -task.stage - task.depth), error);
    swap_fields(l);
  }

  if (coarse->restricted) {
    task.from = l->u;
    task.to = l->spare;
    e->kernels->store_residual(&task, rect_grown(share, RESTRICTION_REACH - 1));
    task.from = l->spare;
    e->kernels->restrict_residual(&task, coarse);
  }
}

/* Returns this rank's part of the squared residual, or NaN. */
static double pass(plane_solver *s, level *l, coupling c, coarse_level *next, int steps,
                   ferry_error *error) {
  engine *e = &s->engine;
  level *below = &next->level;
  transfer coarse = next->from_finer;
  if (steps & PROLONG) {
    coarse.correction = next->scatter ? next->spread.u : below->u;
    move(s, next->scatter ? next->scatter : below->halos, below->u, (void *)coarse.correction,
         error);
  }
  if (steps & RESTRICT)
    coarse.restricted = next->gather ? next->spread.source : below->source;

  rect share = l->share;
  sweep_task task = {.device = e->device,
                     .from = steps & FROM_ZERO ? NULL : l->u,
                     .source = l->source,
                     .to = l->spare,
                     .pitch = l->pitch,
                     .unknowns = l->unknowns,
                     .smoothing = c,
                     .parts = steps & MEASURE ? s->solver->site.parts : NULL,
                     .most_parts = MOST_PARTS * MOST_TOTALS,
                     .scale = s->solver->data.scale};
  double square = NAN;
  if (!rect_is_empty(share) && e->kind == WARP_KERNEL) {
    square = e->kernels->pass_warp(&task, &coarse, share);
    swap_fields(l);
  } else if (!rect_is_empty(share)) {
    pass_in_steps(e, l, task, &coarse, error);
  }

  if (steps & RESTRICT)
    share_results(s, l, next, coarse.restricted, error);
  return square;
}

/* Finds the correction on the first coarse level. */
static void correct(plane_solver *s, ferry_error *error) {
  coarse_level *first = s->coarse.levels, *last = first + s->coarse.count - 1;
  for (coarse_level *c = first; c < last; c++)
    pass(s, &c->level, c->coupling, c + 1, FROM_ZERO | RESTRICT, error);
  direct_solve(&s->coarse.direct, &s->engine, &last->level);
  for (coarse_level *c = last; c > first; c--)
    pass(s, &c[-1].level, c[-1].coupling, c, PROLONG, error);
}

double multigrid_cycle(plane_solver *s, ferry_error *error) {
  const coupling finest = {1, 1};
  if (!s->fresh)
    move(s, s->fine.halos, s->fine.u, s->fine.u, error);
  if (s->passes == 0)
    pass(s, &s->fine, finest, s->coarse.levels, RESTRICT, error);
  correct(s, error);
  double square = pass(s, &s->fine, finest, s->coarse.levels, PROLONG | RESTRICT | MEASURE, error);
  s->fresh = LEVEL_HALO;
  add_over_ranks(s->solver, &square, 1);
  return sqrt(square);
}
