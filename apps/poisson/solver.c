#include "solver.h"

#include "base/base.h"
#include "coarsening.h"
#include "ferry/timer.h"
#include "field.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool take_process_grid(grid *g, const char *wish, int ranks, ferry_error *error) {
  if (!wish)
    return grid_choose_parts(&g->x, &g->y, ranks) ||
           ferry_fail(error, FERRY_BAD_INPUT,
                      "no process grid of %d ranks gives each a part of %" PRId64 " x %" PRId64
                      " points. Use fewer ranks.",
                      ranks, g->x.points, g->y.points);
  int64_t parts[2];
  if (ferry_parse_list(wish, 'x', 1, parts, 2) != 2)
    return ferry_fail(error, FERRY_BAD_INPUT, "--grid '%s' is not PXxPY, such as 2x3.", wish);
  if (ranks % parts[0] != 0 || ranks / parts[0] != parts[1])
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--grid %s needs %.0f ranks, but the job has %d. Change one of them.", wish,
                      (double)parts[0] * (double)parts[1], ranks);
  if (parts[0] > g->x.points || parts[1] > g->y.points)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--grid %s leaves a rank with nothing: there are only %" PRId64
                      " columns and %" PRId64 " rows. Use fewer ranks along that side.",
                      wish, g->x.points, g->y.points);
  g->x.parts = (int)parts[0];
  g->y.parts = (int)parts[1];
  return true;
}

static int choose_depth(const engine *e, const grid *g, int64_t wish) {
  int64_t thinnest = lesser(g->x.points / g->x.parts, g->y.points / g->y.parts);
  int depth = (int)lesser(wish ? wish : engine_best_depth(e), lesser(thinnest, MOST_FUSED));
  if (depth < wish)
    ferry_job_notice(e->job, "--fuse %" PRId64 " is lowered to %d, %s. The result is the same.",
                     wish, depth,
                     depth == MOST_FUSED ? "the most there is" : "the width of the thinnest share");
  return depth;
}

static bool plan_levels(solver *s, const problem *p, ferry_error *error) {
  const engine *e = s->engine;
  grid *g = &s->fine.grid;
  if (!take_process_grid(g, p->settings->process_grid, ferry_job_ranks(e->job), error) ||
      !axis_split_evenly(&g->x, error) || !axis_split_evenly(&g->y, error))
    return false;
  bool jacobi = p->settings->method == JACOBI;
  grid_lay_out(g, ferry_job_rank(e->job),
               jacobi ? choose_depth(e, g, p->settings->fuse) : LEVEL_HALO, e->kernels->size);
  if (jacobi)
    return true;
  if (p->settings->fuse)
    ferry_job_notice(e->job, "warning: --fuse is for --method jacobi; multigrid fuses %d sweeps.",
                     SMOOTHING);
  if (g->x.points > LONGEST_AXIS || g->y.points > LONGEST_AXIS)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "multigrid takes at most %d points along an axis, whatever the memory.",
                      LONGEST_AXIS);
  return hierarchy_plan(&s->coarse, e, g, error);
}

bool solver_plan(solver *s, const engine *e, const problem *p, ferry_error *error) {
  *s = (solver){e, .fine.grid = {p->x, p->y}, .singular = problem_is_singular(p)};
  const grid *g = &s->fine.grid;
  plan_levels(s, p, error);
  if (!ferry_job_agree(e->job, error))
    return false;

  char what[96];
  snprintf(what, sizeof what, "a grid of %" PRId64 " x %" PRId64 " points", g->x.points,
           g->y.points);
  double fields = (3.0 * (double)g->length + (double)s->coarse.values) * e->kernels->size;
  return ferry_job_check_memory(e->job, fields, 0, what, error) && /* before sizing its halos */
         ferry_job_check_memory(e->job, fields + exchange_bytes(e, g, g),
                                field_band_bytes(g) + exchange_bytes(e, g, g), what, error);
}

bool solver_load(solver *s, const problem *p, ferry_error *error) {
  const engine *e = s->engine;
  double start = ferry_now();
  const grid *g = &s->fine.grid;
  int64_t values = 3 * field_room(g) + s->coarse.values;
  char *next = s->storage = ferry_device_alloc(e->device, values * e->kernels->size, error);
  if (next) {
    e->kernels->clear_all(e->device, next, values);
    s->fine.u = field_take(e, g, &next);
    s->fine.spare = field_take(e, g, &next);
    s->fine.source = field_take(e, g, &next);
    s->fine.halos = exchange_create(e, g, g, error);
  }
  if (s->coarse.count && !error->status)
    hierarchy_set_up(&s->coarse, e, next, error);
  if (!ferry_job_agree(e->job, error))
    return false;
  s->seconds.solve += ferry_now() - start;

  start = ferry_now();
  if (!problem_load(p, e, &s->fine.grid, s->fine.u, s->fine.source, &s->traits, error))
    return false;
  double magnitude = s->traits.magnitude;
  s->scale = magnitude > 0 ? ldexp(1, (int)clamped(-ilogb(magnitude), -1000, 1000)) : 1;
  s->seconds.io += ferry_now() - start;
  return true;
}

void solver_destroy(solver *s) {
  hierarchy_destroy(&s->coarse, s->engine);
  exchange_destroy(s->fine.halos);
  if (s->storage)
    ferry_device_free(s->engine->device, s->storage);
  grid_destroy(&s->fine.grid);
}

residual_task solver_sum_task(const solver *s, const void *field) {
  const grid *g = &s->fine.grid;
  return (residual_task){s->engine->device,
                         field,
                         s->fine.source,
                         g->pitch,
                         box_overlap(grid_share(g), grid_unknowns(g)),
                         grid_full_weight(g),
                         .scale = s->scale,
                         .sums = s->engine->sums.on_host ? &s->engine->sums : NULL};
}

norms solver_measure(solver *s, bool of_zero_guess, ferry_error *error) {
  const engine *e = s->engine;
  residual_task task = solver_sum_task(s, s->fine.u);
  task.as_zero = of_zero_guess ? grid_unknowns(&s->fine.grid) : (box){0};
  double start = ferry_now();
  exchange_halos(s->fine.halos, s->fine.u, error);
  double exchanged = ferry_now();
  squared_norms mine = box_is_empty(task.region) ? (squared_norms){0} : e->kernels->measure(&task);
  double computed = ferry_now(), sums[] = {mine.residual, mine.weighted_residual, mine.field};
  ferry_job_combine(e->job, sums, 3, MPI_DOUBLE, MPI_SUM);
  s->seconds.compute += computed - exchanged;
  s->seconds.halos += (exchanged - start) + (ferry_now() - computed);
  /* The stencil's weights add up to 8, and a sweep's own rounding to a few units more. */
  return (norms){sqrt(sums[0]), sqrt(sums[1]), 32 * e->kernels->epsilon * sqrt(sums[2])};
}
