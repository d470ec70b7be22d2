#include "state.h"

#include "ferry/timer.h"

static void sweep_rim(const engine *e, const sweep_task *task, rect share, rect interior) {
  engine_sweep(e, task, rect_of(share.x0, share.x1, share.y0, interior.y0));
  engine_sweep(e, task, rect_of(share.x0, share.x1, interior.y1, share.y1));
  engine_sweep(e, task, rect_of(share.x0, interior.x0, interior.y0, interior.y1));
  engine_sweep(e, task, rect_of(interior.x1, share.x1, interior.y0, interior.y1));
}

/* While one thread waits for the interior's kernel, the main thread keeps MPI moving and then
 * sweeps the rim. On a CPU, whose threads are all needed for the interior, they take turns.
 * Returns the seconds that went to halos with no kernel running. */
static double sweep_while_halos_travel(poisson_solver *s, const sweep_task *task,
                                       ferry_error *error) {
  const engine *e = &s->engine;
  rect interior = level_interior(&s->fine, task->depth);
  double start = ferry_now();
  exchange_start(e, s->fine.halos, s->fine.u, error);
  double sent = ferry_now(), interior_done = sent, halos_done = sent;

  if (e->device->kind != FERRY_GPU) {
    engine_sweep(e, task, interior);
    interior_done = ferry_now();
    exchange_finish(e, s->fine.halos, s->fine.u, error);
    halos_done = ferry_now();
    sweep_rim(e, task, s->fine.share, interior);
  } else {
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        engine_sweep(e, task, interior);
        interior_done = ferry_now();
      }
      if (omp_get_thread_num() == 0) {
        exchange_finish(e, s->fine.halos, s->fine.u, error);
        halos_done = ferry_now();
        sweep_rim(e, task, s->fine.share, interior);
      }
    }
  }
  return (sent - start) + (halos_done > interior_done ? halos_done - interior_done : 0);
}

void jacobi_pass(poisson_solver *s, int depth, ferry_error *error) {
  const level *l = &s->fine;
  sweep_task task = {.device = s->engine.device,
                     .from = l->u,
                     .source = l->source,
                     .to = l->spare,
                     .pitch = l->pitch,
                     .unknowns = l->unknowns,
                     .depth = depth,
                     .backwards = s->passes % 2};
  if (ferry_exchange_has_messages(l->halos)) {
    s->facts.halo_seconds += sweep_while_halos_travel(s, &task, error);
  } else {
    double start = ferry_now();
    exchange(&s->engine, l->halos, l->u, l->u, error);
    s->facts.halo_seconds += ferry_now() - start;
    engine_sweep(&s->engine, &task, l->share);
  }

  s->fine.spare = s->fine.u;
  s->fine.u = task.to;
  s->last_depth = depth;
}
