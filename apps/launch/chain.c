/* What each of many short kernels costs, where every one needs the last: when the host waits for
 * each, when they go on a queue, and when the queue replays them as a graph. */
#include "launch.h"

#include <stdlib.h>
#include <string.h>

enum { SWEEPS = 200, SIDE = 256, POINTS = SIDE * SIDE, TEAM = 256 };

typedef struct {
  double *from, *to;
} sweep;

FERRY_INLINE double relaxed(const sweep *s, int k) {
  const int n = SIDE, x = k % n, y = k / n;
  const double *u = s->from + k;
  return x && y && x < n - 1 && y < n - 1 ? 0.25 * ((u[-1] + u[1]) + (u[-n] + u[n])) : *u;
}

FERRY_INLINE void relax(const sweep *s) {
  FERRY_FOR_EACH (k, POINTS)
    s->to[k] = relaxed(s, (int)k);
}

FERRY_KERNEL(relaxer, sweep, relax)

typedef enum { BLOCKING, QUEUED, REPLAYED } way;

typedef struct {
  ferry_queue *queue;
  way way;
  double *on_device, *first; /* two grids, and one */
} chain;

static void restart(void *context) {
  const chain *c = context;
  ferry_queue_put(c->queue, c->on_device, c->first, POINTS * (int64_t)sizeof(double), NULL);
}

static sweep sweep_number(double *grids, int k) {
  return (sweep){grids + (k % 2 ? POINTS : 0), grids + (k % 2 ? 0 : POINTS)};
}

static void run_chain(void *context) {
  const chain *c = context;
  ferry_queue *queue = c->way == BLOCKING ? &(ferry_queue){c->queue->device} : c->queue;
  bool on_gpu = queue->device->kind == FERRY_GPU;
  ferry_teams teams = ferry_device_teams(queue->device, on_gpu ? POINTS / TEAM : 1, TEAM);
  if (c->way == REPLAYED)
    ferry_queue_record(queue);
  for (int k = 0; k < SWEEPS; k++) {
    sweep task = sweep_number(c->on_device, k);
    ferry_queue_launch(queue, relaxer, teams, &task, sizeof task);
  }
  ferry_queue_replay(queue);
  ferry_queue_wait(queue, NULL);
}

/* `grids` starts with what the CPU makes of the first. */
static double add_row(survey *s, chain *c, double *grids, ferry_error *error) {
  static const char *const names[] = {"blocking", "queued", "replayed"};
  int64_t bytes = POINTS * (int64_t)sizeof(double);
  ferry_timing timing = measure_time((timed_work){run_chain, c, restart}, 0);
  if (ferry_queue_fetch(c->queue, grids + POINTS, c->on_device, bytes, error) &&
      memcmp(grids, grids + POINTS, (size_t)bytes) != 0)
    ferry_error_set(error, FERRY_WRONG_RESULT, "%d %s sweeps on %s differ from the CPU's.", SWEEPS,
                    names[c->way], label_of(s->device).text);
  survey_row(s, "chain");
  ferry_report_text(s->report, "launches", names[c->way]);
  ferry_report_text(s->report, "queue",
                    ferry_queue_name(c->way == BLOCKING ? FERRY_QUEUE_BLOCKING : c->queue->kind));
  ferry_report_count(s->report, "side", SIDE);
  ferry_report_real(s->report, "latency_us", 1e6 * timing.median / SWEEPS);
  survey_timing(s, timing, !error->status);
  return timing.median / SWEEPS;
}

void show_chain(survey *s, void *context, ferry_error *error) {
  (void)context;
  chain c = {0};
  c.queue = ferry_job_open_queues(s->alone, error) ? ferry_job_queue(s->alone, 0) : NULL;
  c.on_device = ferry_device_alloc(s->device, sizeof(double[2][POINTS]), error);
  double *grids = ferry_allocate(3, sizeof(double[POINTS]), error), seconds[REPLAYED + 1] = {0};
  if (grids && c.queue) {
    c.first = grids + POINTS + POINTS;
    for (int k = 0; k < POINTS; k++)
      c.first[k] = grids[k] = noise_fraction(1, k);
    for (int n = 0; n < SWEEPS; n++) {
      sweep task = sweep_number(grids, n);
      for (int k = 0; k < POINTS; k++)
        task.to[k] = relaxed(&task, k);
    }
    for (c.way = BLOCKING; c.way <= REPLAYED && !error->status; c.way++)
      seconds[c.way] = add_row(s, &c, grids, error);
  }
  bool remarks = s->is_first && !error->status && c.queue;
  if (remarks && c.queue->kind != FERRY_QUEUE_STREAM)
    ferry_report_remark(s->report,
                        "This queue has no CUDA stream, so queuing and replaying gain nothing.");
  else if (remarks)
    ferry_report_remark(s->report,
                        "Ferry's stencils and solver queue their kernels. A short one then costs "
                        "%.3g microseconds, or %.3g in a graph, in place of %.3g.",
                        1e6 * seconds[QUEUED], 1e6 * seconds[REPLAYED], 1e6 * seconds[BLOCKING]);
  ferry_device_free(s->device, c.on_device);
  free(grids);
}
