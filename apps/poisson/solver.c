#include "solver.h"

#include "ferry/timer.h"
#include "field.h"
#include "messages.h"
#include "numbers.h"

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

bool solver_plan(solver *s, const engine *e, const problem *p, ferry_error *error) {
  *s = (solver){.engine = e, .grid = {p->x, p->y}};
  grid *g = &s->grid;
  if (take_process_grid(g, p->settings->process_grid, ferry_job_ranks(e->job), error) &&
      axis_split_evenly(&g->x, error))
    axis_split_evenly(&g->y, error);
  if (!ferry_job_agree(e->job, error))
    return false;
  grid_lay_out(g, ferry_job_rank(e->job), choose_depth(e, g, p->settings->fuse), e->kernels->size);

  char what[96];
  snprintf(what, sizeof what, "a grid of %" PRId64 " x %" PRId64 " points", g->x.points,
           g->y.points);
  double fields = 3.0 * (double)g->length * e->kernels->size;
  return ferry_job_check_memory(e->job, fields, 0, what, error) && /* before sizing its halos */
         ferry_job_check_memory(e->job, fields + exchange_bytes(e, g, g),
                                field_band_bytes(g) + exchange_bytes(e, g, g), what, error);
}

bool solver_load(solver *s, const problem *p, ferry_error *error) {
  const engine *e = s->engine;
  double start = ferry_now(), magnitude;
  if ((s->u = field_create(e, &s->grid, error)) && (s->spare = field_create(e, &s->grid, error)) &&
      (s->source = field_create(e, &s->grid, error)))
    s->halos = exchange_create(e, &s->grid, &s->grid, error);
  if (!ferry_job_agree(e->job, error))
    return false;
  s->seconds.solve += ferry_now() - start;

  start = ferry_now();
  if (!problem_load(p, e, &s->grid, s->u, s->source, &magnitude, error))
    return false;
  s->scale = magnitude > 0 ? ldexp(1, (int)clamped(-ilogb(magnitude), -1000, 1000)) : 1;
  s->seconds.io += ferry_now() - start;
  return true;
}

void solver_destroy(solver *s) {
  exchange_destroy(s->halos);
  field_destroy(s->engine, &s->grid, s->u);
  field_destroy(s->engine, &s->grid, s->spare);
  field_destroy(s->engine, &s->grid, s->source);
  grid_destroy(&s->grid);
}

box solver_own_unknowns(const solver *s) {
  return box_overlap(grid_share(&s->grid), grid_unknowns(&s->grid));
}

double solver_residual(solver *s, bool of_zero_guess, ferry_error *error) {
  const engine *e = s->engine;
  residual_task task = {e->device,
                        s->u,
                        s->source,
                        s->grid.pitch,
                        solver_own_unknowns(s),
                        of_zero_guess ? grid_unknowns(&s->grid) : (box){0},
                        s->scale};
  double start = ferry_now();
  exchange_halos(s->halos, s->u, error);
  double exchanged = ferry_now();
  double squared = box_is_empty(task.region) ? 0 : e->kernels->residual_squared(&task);
  double computed = ferry_now();
  squared = ferry_sum(e->job, squared);
  s->seconds.compute += computed - exchanged;
  s->seconds.halos += (exchanged - start) + (ferry_now() - computed);
  return sqrt(squared);
}
