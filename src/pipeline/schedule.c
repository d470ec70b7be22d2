/* Workers are threads and not `nowait` tasks, so that they can time their stages, read files and
 * report errors, with no allocation for a slice. Ranks learn of a failure from a chain of non-
 * blocking reductions. Each costs a rank O(log P) messages, however many ranks fail, and none is
 * left for the next run. */
#include "state.h"

#include "ferry/progress.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>

/* Ranks learn of each other's failures from a chain of non-blocking reductions, one at a time,
 * until all have finished. Each costs a rank O(log ranks) messages, however many ranks fail. */
typedef struct {
  MPI_Request request;
  struct {
    int first_to_stop, finished;
  } least; /* over all ranks, once the request is complete */
} cancellation;

typedef struct {
  pipeline_run *run;
  cancellation cancellation;
  ferry_progress *progress;
  _Atomic int64_t next[FERRY_MOST_DEVICES]; /* in each part */
  _Atomic int64_t stop_at;                  /* no slice from this one on is started */
  pthread_mutex_t lock;                     /* for the two below */
  int64_t failed_slice;
  ferry_error *error;
} schedule;

static void start_reduction(cancellation *c, const ferry_job *job, int first_to_stop,
                            bool finished) {
  c->least.first_to_stop = first_to_stop;
  c->least.finished = finished;
  MPI_Iallreduce(MPI_IN_PLACE, &c->least, 2, MPI_INT, MPI_MIN, ferry_job_private_comm(job),
                 &c->request);
}

static bool is_cancelled(cancellation *c, const ferry_job *job) {
  int complete;
  if (c->request == MPI_REQUEST_NULL)
    start_reduction(c, job, INT_MAX, false);
  MPI_Test(&c->request, &complete, MPI_STATUS_IGNORE);
  return complete && c->least.first_to_stop <= ferry_job_rank(job);
}

/* A failure stops the other ranks early. After a wrong result, those before this one go on,
 * because they may hold an earlier one. */
static void wait_for_all_ranks(cancellation *c, const ferry_job *job, ferry_status status) {
  int first_to_stop = status == FERRY_WRONG_RESULT ? ferry_job_rank(job) : status ? 0 : INT_MAX;
  ferry_wait_all(job, 1, &c->request);
  do {
    start_reduction(c, job, first_to_stop, true);
    ferry_wait_all(job, 1, &c->request);
  } while (!c->least.finished);
}

/* What the main thread does between its slices; no other may call MPI. */
static void poll_and_show_progress(schedule *s, int64_t index) {
  const pipeline_plan *plan = &s->run->plan;
  if (ferry_job_ranks(plan->job) > 1 && is_cancelled(&s->cancellation, plan->job))
    s->stop_at = 0;
  ferry_progress_update(s->progress, (double)index / (double)plan->first_slice[1],
                        "slice %" PRId64 " of %" PRId64, index * plan->parts, plan->slices);
}

/* After a wrong result, the earlier parts go on, as the earlier ranks do. */
static void fail(schedule *s, int64_t index, const ferry_error *error) {
  pthread_mutex_lock(&s->lock);
  s->stop_at = error->status == FERRY_WRONG_RESULT ? lesser(s->stop_at, index) : 0;
  if (!s->error->status || index < s->failed_slice) {
    *s->error = *error;
    s->failed_slice = index;
  }
  pthread_mutex_unlock(&s->lock);
}

/* Each worker's first slice is fixed, so that every device has a part in even a short run. */
static void serve(void *context, int number) {
  schedule *s = context;
  const pipeline_plan *plan = &s->run->plan;
  const pipeline_worker *worker = &s->run->ring.workers[number];
  ferry_error error = {0};
  int part = number % plan->parts;
  int64_t index = plan->first_slice[part] + number / plan->parts, end = plan->first_slice[part + 1];
  if (index >= end)
    return;
  if (!plan->given->check)
    ferry_totals_begin(plan, worker);
  do {
    if (!ferry_pipeline_process(s->run, worker, index, &error))
      fail(s, index, &error);
    if (number == 0)
      poll_and_show_progress(s, index);
  } while ((index = s->next[part]++) < lesser(end, s->stop_at));
  if (!plan->given->check && !error.status && !ferry_pipeline_collect(s->run, worker, &error))
    fail(s, index, &error);
}

_Static_assert(FERRY_MOST_THREADS >= FERRY_MOST_DEVICES * FERRY_MOST_DEPTH, "a thread per worker");

bool ferry_pipeline_schedule(pipeline_run *run, ferry_error *error) {
  const ferry_job *job = run->plan.job;
  int workers = run->ring.worker_count;
  schedule s = {.run = run,
                .cancellation.request = MPI_REQUEST_NULL,
                .progress = ferry_progress_start(job),
                .stop_at = INT64_MAX,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .error = error};
  for (int k = 0; k < run->plan.parts; k++)
    s.next[k] = run->plan.first_slice[k] + workers / run->plan.parts;
  if (workers > 0 && ferry_thread_pool_reserve(ferry_job_thread_pool(job), workers, error)) {
    ferry_job_limit_cpu_teams(job, workers);
    ferry_thread_pool_run(ferry_job_thread_pool(job), workers, serve, &s);
    ferry_job_limit_cpu_teams(job, 1);
  }
  ferry_progress_end(s.progress);
  if (ferry_job_ranks(job) > 1)
    wait_for_all_ranks(&s.cancellation, job, error->status);
  return ferry_job_agree(job, error);
}
