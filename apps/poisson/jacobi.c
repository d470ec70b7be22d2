#include "jacobi.h"

#include "ferry/timer.h"
#include "progress.h"

#include <inttypes.h>
#include <omp.h>

enum { SWEEPS_PER_CHECK = 200 };

static void sweep_rim(const engine *e, const sweep_task *task, box share, box interior) {
  engine_sweep(e, task, (box){share.x0, share.x1, share.y0, interior.y0});
  engine_sweep(e, task, (box){share.x0, share.x1, interior.y1, share.y1});
  engine_sweep(e, task, (box){share.x0, interior.x0, interior.y0, interior.y1});
  engine_sweep(e, task, (box){interior.x1, share.x1, interior.y0, interior.y1});
}

/* While one thread waits for the interior's kernel, the main thread keeps MPI moving and then
 * sweeps the rim. On a CPU, whose threads are all needed for the interior, they take turns.
 * Returns the seconds that went to halos with no kernel running. */
static double sweep_while_halos_travel(solver *s, const sweep_task *task, ferry_error *error) {
  const engine *e = s->engine;
  box interior = grid_interior(&s->grid, task->depth);
  double start = ferry_now();
  exchange_start(s->halos, s->u, error);
  double sent = ferry_now(), interior_done = sent, halos_done = sent;

  if (e->device->kind != FERRY_GPU) {
    engine_sweep(e, task, interior);
    interior_done = ferry_now();
    exchange_finish(s->halos, s->u, error);
    halos_done = ferry_now();
    sweep_rim(e, task, grid_share(&s->grid), interior);
  } else {
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        engine_sweep(e, task, interior);
        interior_done = ferry_now();
      }
      if (omp_get_thread_num() == 0) {
        exchange_finish(s->halos, s->u, error);
        halos_done = ferry_now();
        sweep_rim(e, task, grid_share(&s->grid), interior);
      }
    }
  }
  return (sent - start) + (halos_done > interior_done ? halos_done - interior_done : 0);
}

static void pass(solver *s, int depth, bool backwards, ferry_error *error) {
  const grid *g = &s->grid;
  sweep_task task = {s->engine->device, s->u,  s->source, s->spare, g->pitch,
                     grid_unknowns(g),  depth, backwards};
  double start = ferry_now(), in_halos;
  if (exchange_has_messages(s->halos)) {
    in_halos = sweep_while_halos_travel(s, &task, error);
  } else {
    exchange_halos(s->halos, s->u, error);
    in_halos = ferry_now() - start;
    engine_sweep(s->engine, &task, grid_share(g));
  }
  s->seconds.halos += in_halos;
  s->seconds.compute += ferry_now() - start - in_halos;

  s->spare = s->u;
  s->u = task.to;
  s->last_depth = depth;
}

bool jacobi_solve(solver *s, convergence *c, ferry_error *error) {
  const ferry_job *job = s->engine->job;
  ferry_progress progress = ferry_progress_start(job);
  bool backwards = false;
  while (ferry_job_agree(job, error) && c->ending == GOING_ON) {
    int64_t check = c->iterations + lesser(SWEEPS_PER_CHECK - c->iterations % SWEEPS_PER_CHECK,
                                           c->limit - c->iterations);
    while (c->iterations < check) {
      int depth = (int)lesser(s->grid.halo, check - c->iterations);
      pass(s, depth, backwards, error);
      backwards = !backwards;
      c->iterations += depth;
      ferry_progress_update(&progress, convergence_fraction(c), "sweep %" PRId64 ", residual %.2e",
                            c->iterations, c->residual);
    }
    convergence_check(c, solver_residual(s, false, error));
  }
  ferry_progress_end(&progress);
  return !error->status;
}
