/* Slow work, such as a disk's, can go to another thread, while the calling one takes turns at other
 * work. Only the calling thread uses MPI. */
#include "state.h"

#include <stdatomic.h>

typedef struct {
  const ferry_job *job;
  ferry_turn *take_turn; /* NULL unless there is other work, and it is waiting */
  void *context;
  ferry_thread_pool *pool;
} other_work;

static const ferry_attachment_kind other_works = {sizeof(other_work)};

bool ferry_job_offer_turns(const ferry_job *job, ferry_turn *take_turn, void *context) {
  ferry_error error = {0};
  other_work *other = ferry_job_attach(job, &other_works, &error);
  ferry_thread_pool *pool = ferry_thread_pool_create(&error);
  if (pool)
    ferry_thread_pool_reserve(pool, 2, &error);
  if (ferry_job_agree(job, &error) && other)
    *other = (other_work){job, take_turn, context, pool};
  else
    ferry_thread_pool_destroy(pool);
  return !error.status;
}

void ferry_job_end_turns(const ferry_job *job) {
  other_work *other = ferry_job_attached(job, &other_works);
  ferry_thread_pool_destroy(other->pool);
  *other = (other_work){0};
}

typedef struct {
  other_work other;
  ferry_slow_work *work;
  void *context;
  ferry_error *error;
  atomic_bool is_done;
} both_works;

static void do_either(void *context, int thread) {
  both_works *w = context;
  if (thread == 1) {
    w->work(w->context, w->error);
    w->is_done = true;
    return;
  }
  while (ferry_job_max(w->other.job, !w->is_done) > 0 && w->other.take_turn(w->other.context))
    continue;
}

void ferry_job_do_slow_work(const ferry_job *job, ferry_slow_work *work, void *context,
                            ferry_error *error) {
  other_work *other = ferry_job_attached(job, &other_works);
  if (!other || !other->take_turn) {
    work(context, error);
    return;
  }
  both_works w = {*other, work, context, error};
  other->take_turn = NULL;
  ferry_thread_pool_run(other->pool, 2, do_either, &w);
  other->take_turn = w.other.take_turn;
}
