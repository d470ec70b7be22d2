#include "jacobi.h"

#include "ferry/timer.h"

#include <omp.h>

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
  box interior = grid_interior(&s->fine.grid, task->depth);
  double start = ferry_now();
  exchange_start(s->fine.halos, s->fine.u, error);
  double sent = ferry_now(), interior_done = sent, halos_done = sent;

  if (e->device->kind != FERRY_GPU) {
    engine_sweep(e, task, interior);
    interior_done = ferry_now();
    exchange_finish(s->fine.halos, s->fine.u, error);
    halos_done = ferry_now();
    sweep_rim(e, task, grid_share(&s->fine.grid), interior);
  } else {
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        engine_sweep(e, task, interior);
        interior_done = ferry_now();
      }
      if (omp_get_thread_num() == 0) {
        exchange_finish(s->fine.halos, s->fine.u, error);
        halos_done = ferry_now();
        sweep_rim(e, task, grid_share(&s->fine.grid), interior);
      }
    }
  }
  return (sent - start) + (halos_done > interior_done ? halos_done - interior_done : 0);
}

void jacobi_pass(solver *s, int depth, bool backwards, ferry_error *error) {
  const grid *g = &s->fine.grid;
  sweep_task task = {s->engine->device, s->fine.u,        s->fine.source, s->fine.spare,
                     g->pitch,          grid_unknowns(g), depth,          backwards};
  double start = ferry_now(), in_halos;
  if (exchange_has_messages(s->fine.halos)) {
    in_halos = sweep_while_halos_travel(s, &task, error);
  } else {
    exchange_halos(s->fine.halos, s->fine.u, error);
    in_halos = ferry_now() - start;
    engine_sweep(s->engine, &task, grid_share(g));
  }
  s->seconds.halos += in_halos;
  s->seconds.compute += ferry_now() - start - in_halos;

  s->fine.spare = s->fine.u;
  s->fine.u = task.to;
  s->last_depth = depth;
}
