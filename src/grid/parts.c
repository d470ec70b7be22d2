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

/* Only beside a GPU is a core idle meanwhile. */
double ferry_spin_seconds(const ferry_job *job) {
  return ferry_job_device(job, 0)->kind == FERRY_GPU && !ferry_job_node(job)->crowded ? 2e-3 : 0;
}

/* ferry_grid_on has reserved the threads. */
void ferry_for_parts(const ferry_job *job, int count, part_work *work, void *context,
                     ferry_error *error) {
  shared_work shared = {
      .work = work, .context = context, .error = error, .lock = PTHREAD_MUTEX_INITIALIZER};
  if (count > 0)
    ferry_thread_pool_run_awake(ferry_job_thread_pool(job), count, work_on_part, &shared,
                                ferry_spin_seconds(job));
}
