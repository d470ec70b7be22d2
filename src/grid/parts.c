#include "grid.h"

#include <pthread.h>

typedef struct {
  part_work *work;
  void *context;
  ferry_error *error;
  pthread_mutex_t lock;
} shared_work;

static void work_on_part(void *context, int part) {
  shared_work *shared = context;
  ferry_error own;
  own.status = FERRY_OK;
  shared->work(shared->context, part, &own);
  if (own.status) {
    pthread_mutex_lock(&shared->lock);
    ferry_error_set(shared->error, own.status, "%s", own.message);
    pthread_mutex_unlock(&shared->lock);
  }
}

/* ferry_grid_on has reserved the threads. Waking one costs as much as a small kernel, so they stay
 * awake for a while; but only beside a GPU is a core idle meanwhile. */
void ferry_for_parts(const ferry_job *job, int count, part_work *work, void *context,
                     ferry_error *error) {
  shared_work shared = {
      .work = work, .context = context, .error = error, .lock = PTHREAD_MUTEX_INITIALIZER};
  bool spins = ferry_job_device(job, 0)->kind == FERRY_GPU && !ferry_job_node(job)->crowded;
  if (count > 0)
    ferry_thread_pool_run_awake(ferry_job_thread_pool(job), count, work_on_part, &shared,
                                spins ? 2e-3 : 0);
}

typedef struct {
  part_totaller *totaller;
  void *context;
  double of_parts[FERRY_MOST_DEVICES][FERRY_MOST_REDUCED];
} totalling;

static void total_part(void *context, int part, ferry_error *error) {
  totalling *t = context;
  t->totaller(t->context, part, t->of_parts[part], error);
}

bool ferry_total_parts(const ferry_grid *grid, ferry_reduction reduction, part_totaller *totaller,
                       void *context, double totals[FERRY_MOST_REDUCED], ferry_error *error) {
  totalling t = {totaller, context};
  ferry_for_parts(grid->job, grid->part_count, total_part, &t, error);
  FERRY_FOR_TOTALS (k, reduction) {
    totals[k] = ferry_empty_total(reduction.signs[k]);
    for (int part = 0; part < grid->part_count; part++)
      totals[k] = ferry_joined(reduction.signs[k], totals[k], t.of_parts[part][k]);
  }
  ferry_job_reduce(grid->job, reduction, totals);
  return ferry_job_settle(grid->job, error);
}
