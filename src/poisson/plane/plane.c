/* The plane's plan, its memory, and its iterations. */
#include "state.h"

#include <stdlib.h>

plane_solver *plane_create(ferry_poisson *s, ferry_error *error) {
  plane_solver *p = ferry_allocate(1, sizeof *p, error);
  if (ferry_job_agree(s->job, error) && p) {
    p->solver = s;
    engine_create(&p->engine, s->job, &s->options, error);
  }
  return p;
}

void plane_destroy(plane_solver *p) {
  if (!p)
    return;
  hierarchy_destroy(&p->coarse, &p->engine);
  ferry_device_free(p->engine.device, p->storage);
  engine_destroy(&p->engine);
  free(p);
}

/* Jacobi's halos are as deep as a pass has sweeps, which the thinnest share limits. */
int plane_halo(const plane_solver *p) {
  const ferry_poisson *s = p->solver;
  int64_t depth =
      lesser(s->options.fuse ? s->options.fuse : engine_best_depth(&p->engine), MOST_FUSED);
  for (int a = 0; a < s->axes; a++) {
    const grid_axis *axis = &s->division->division.axes[a];
    for (int k = 0; k < axis->ranks; k++)
      depth = lesser(depth, ferry_axis_cut(axis, k + 1) - ferry_axis_cut(axis, k));
  }
  return s->options.jacobi ? (int)depth : LEVEL_HALO;
}

static bool has_checkerboard(const grid_axis *a) {
  return axis_is_floating(a) && (a->low == FERRY_MIRRORED || a->points % 2 == 0);
}

method_memory plane_plan(plane_solver *p, ferry_error *error) {
  ferry_poisson *s = p->solver;
  if (!p->fine.grid) {
    p->fine = level_on(s->fine.grid);
    if (!s->options.jacobi)
      hierarchy_plan(&p->coarse, &p->engine, &p->fine, error);
  }
  const grid_axis *x = p->fine.x, *y = p->fine.y;
  p->least_eigenvalue = s->singular ? fmin(axis_eigenvalue(x, 1), axis_eigenvalue(y, 1))
                                    : axis_eigenvalue(x, 0) + axis_eigenvalue(y, 0);
  p->has_checkerboard = s->options.jacobi && has_checkerboard(x) && has_checkerboard(y);
  s->facts.kernel = ferry_kernel_name(p->engine.kind);
  s->facts.fuse = s->options.jacobi ? plane_halo(p) : SMOOTHING;
  s->facts.levels = p->coarse.count + 1;
  return (method_memory){(p->fine.length + p->coarse.values) * p->engine.kernels->size,
                         p->storage != NULL};
}

bool plane_set_up(plane_solver *p, ferry_error *error) {
  const engine *e = &p->engine;
  if (p->storage)
    return true;
  int64_t bytes = (p->fine.length + p->coarse.values) * e->kernels->size;
  char *next = p->storage = allocate_fields(e->device, bytes, error);
  if (next) {
    p->fine.spare = take_fields(p->fine.grid, 1, e->kernels->size, &next);
    if (p->coarse.count)
      hierarchy_set_up(&p->coarse, e, next, error);
  }
  p->fine.u = p->solver->fine.u;
  p->fine.source = p->solver->fine.b;
  p->fine.halos = p->solver->fine.halos;
  return ferry_job_agree(e->job, error);
}

/* Jacobi's bits must not depend on when it is measured. */
static norms measure_centred(plane_solver *p, ferry_error *error) {
  if (!p->solver->options.jacobi && p->solver->singular) {
    centre(p->solver);
    p->fresh = 0;
  }
  norms now = plane_measure(p, AS_IT_IS, error);
  p->fresh = p->fresh ? p->fresh : p->fine.grid->options.halo;
  return now;
}

static void start_from(plane_solver *p, norms first) {
  p->passes = p->last_depth = 0;
  p->progress.first_residual = first.residual;
  plane_check(p, first);
}

void plane_begin(plane_solver *p, ferry_error *error) {
  ferry_poisson *s = p->solver;
  if (p->fine.u != s->fine.u) { /* the answer went back to where it lay before a correction */
    p->fine.spare = p->fine.u;
    p->fine.u = s->fine.u;
  }
  exchange(s, p->fine.halos, s->options.type, p->fine.source, p->fine.source, error);
  p->fresh = 0;
  p->progress = (plane_progress){.recorded = -1};
  norms first = survey_guess(p, error);
  p->progress.first_variation = first.variation;
  start_from(p, first);
}

void plane_resume(plane_solver *p, ferry_error *error) {
  p->fresh = 0;
  p->progress.recorded = p->solver->result.iterations;
  start_from(p, measure_centred(p, error));
}

void plane_step(plane_solver *p, int64_t most, ferry_error *error) {
  ferry_poisson *s = p->solver;
  int64_t check = plane_next_check(p), count = 1;
  double seen = NAN;
  if (s->options.jacobi) {
    count = lesser(lesser(s->facts.fuse, most), check - s->result.iterations);
    jacobi_pass(p, (int)count, error);
  } else {
    seen = multigrid_cycle(p, error);
  }
  s->fine.u = p->fine.u;
  p->passes++;
  s->result.iterations += count;
  if (s->result.iterations == check) {
    if (!plane_is_far_off(p, seen))
      plane_check(p, measure_centred(p, error));
    if (!ferry_job_agree(s->job, error))
      s->result.ending = FERRY_POISSON_FAILED;
  }
}

/* The residual comes from a kernel of its own, so it checks the ones that iterate. */
void plane_end(plane_solver *p, ferry_error *error) {
  ferry_poisson *s = p->solver;
  const plane_progress *c = &p->progress;
  if (c->checked != s->result.iterations)
    plane_check(p, measure_centred(p, error));
  if (!s->result.ending)
    s->result.ending = FERRY_POISSON_INTERRUPTED;
  if (s->result.ending == FERRY_POISSON_OVERFLOWED || !verify_last_pass(p, error))
    return;
  if (residual_has_grown(&c->now, c->first_residual))
    fail_as_diverged(s, c->first_residual, error);
  if (s->options.jacobi)
    centre(s);
}
