/* A solver's plan, its memory, and its iterations. */
#include "state.h"

#include "ferry/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Jacobi's halos are as deep as a pass has sweeps, which the thinnest share limits. */
static int choose_depth(const engine *e, const poisson_options *options, ferry_error *error) {
  ferry_grid *trial = ferry_grid_create(e->job, &options->grid, error);
  int64_t depth = lesser(options->depth ? options->depth : engine_best_depth(e), MOST_FUSED);
  for (int a = 0; trial && a < trial->axes; a++)
    depth = lesser(depth, trial->options.size[a] / trial->options.ranks[a]);
  ferry_grid_destroy(trial);
  return (int)depth;
}

static bool has_checkerboard(const grid_axis *a) {
  return axis_is_floating(a) && (a->low == FERRY_MIRRORED || a->points % 2 == 0);
}

static void describe(poisson_solver *s, const poisson_options *options) {
  const grid_axis *x = s->fine.x, *y = s->fine.y;
  bool singular = axis_is_floating(x) && axis_is_floating(y);
  s->facts = (poisson_facts){
      .grid = s->fine.grid,
      .field_bytes = s->fine.length * s->engine.kernels->size,
      .kernel = ferry_kernel_name(s->engine.kind),
      .depth = s->coarse.count ? SMOOTHING : s->fine.grid->options.halo,
      .levels = s->coarse.count + 1,
      .spacing = options->spacing ? options->spacing : 1 / (double)axis_intervals(x),
      .unknowns = (double)axis_unknowns(x) * (double)axis_unknowns(y),
      .epsilon = s->engine.kernels->epsilon,
      .least_eigenvalue = singular ? fmin(axis_eigenvalue(x, 1), axis_eigenvalue(y, 1))
                                   : axis_eigenvalue(x, 0) + axis_eigenvalue(y, 0),
      .singular = singular,
      .has_checkerboard = has_checkerboard(x) && has_checkerboard(y)};
}

/* Beside the fields: a halo on its way in and out, and a band on its way to or from the host. */
static bool check_memory(const poisson_solver *s, ferry_error *error) {
  const level *l = &s->fine;
  char what[96];
  snprintf(what, sizeof what, "a grid of %" PRId64 " x %" PRId64 " points", l->x->points,
           l->y->points);
  int size = s->engine.kernels->size;
  double fields = (3.0 * (double)l->length + (double)s->coarse.values) * size;
  int64_t halo = rect_area(rect_grown(l->share, l->grid->options.halo)) - rect_area(l->share);
  double passing = 2.0 * (double)halo * size + 8.0 * (double)ferry_band_points(l->grid->share);
  return ferry_job_check_memory(s->engine.job, fields + passing, passing, what, error);
}

static bool plan(poisson_solver *s, const ferry_job *job, const poisson_options *options,
                 ferry_error *error) {
  if (!engine_create(&s->engine, job, options, error))
    return false;
  bool jacobi = options->method == POISSON_JACOBI;
  ferry_grid_options layout = options->grid;
  layout.halo = jacobi ? choose_depth(&s->engine, options, error) : LEVEL_HALO;
  ferry_grid *grid = ferry_grid_create(job, &layout, error);
  if (!grid)
    return false;
  s->fine = level_on(grid);
  if (!jacobi && (layout.size[0] > LONGEST_AXIS || layout.size[1] > LONGEST_AXIS))
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "multigrid takes at most %d points along an axis, whatever the memory.",
                      LONGEST_AXIS);
  if (!jacobi)
    hierarchy_plan(&s->coarse, &s->fine, error);
  describe(s, options);
  return ferry_job_agree(job, error) && check_memory(s, error);
}

poisson_solver *poisson_plan(const ferry_job *job, const poisson_options *options,
                             ferry_error *error) {
  poisson_solver *s = ferry_allocate(1, sizeof *s, error);
  if (ferry_job_agree(job, error) && s && plan(s, job, options, error))
    return s;
  poisson_destroy(s);
  return NULL;
}

bool solver_allocate(poisson_solver *s, ferry_error *error) {
  const engine *e = &s->engine;
  int64_t bytes = (3 * s->fine.length + s->coarse.values) * e->kernels->size;
  char *next = s->storage = ferry_device_alloc(e->device, bytes, error);
  if (next) {
    ferry_zero(e->device, next, bytes);
    level_set_up(&s->fine, e, &next, error);
  }
  if (s->coarse.count && !error->status)
    hierarchy_set_up(&s->coarse, e, next, error);
  s->solution = (ferry_field){s->fine.grid, e->kernels->type, &s->fine.u};
  s->source = (ferry_field){s->fine.grid, e->kernels->type, &s->fine.source};
  s->facts.solution = &s->solution;
  return ferry_job_agree(e->job, error);
}

void poisson_destroy(poisson_solver *s) {
  if (!s)
    return;
  hierarchy_destroy(&s->coarse, &s->engine);
  level_destroy(&s->fine);
  ferry_device_free(s->engine.device, s->storage);
  engine_destroy(&s->engine);
  free(s);
}

const poisson_facts *poisson_describe(const poisson_solver *s) {
  return &s->facts;
}

int poisson_iterate(poisson_solver *s, int64_t most, ferry_error *error) {
  int count = s->coarse.count ? 1 : (int)lesser(s->facts.depth, most);
  double start = ferry_now(), in_halos = s->facts.halo_seconds;
  if (s->coarse.count)
    multigrid_cycle(s, error);
  else
    jacobi_pass(s, count, error);
  s->facts.compute_seconds += ferry_now() - start - (s->facts.halo_seconds - in_halos);
  if (s->coarse.count)
    poisson_centre(s);
  s->passes++;
  return count;
}
