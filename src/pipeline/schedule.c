#include "state.h"

#include "ferry/progress.h"

#include <inttypes.h>
#include <stdatomic.h>

typedef struct {
  pipeline_run *run;
  ferry_progress *progress;
  _Atomic int64_t next;
  atomic_bool stop;
  pthread_mutex_t lock; /* for the two below */
  int64_t failed_slice;
  ferry_error *error;
} schedule;

/* What the main thread does between its slices; no other may call MPI. */
static void poll_and_show_progress(schedule *s, int64_t index) {
  const pipeline_plan *plan = &s->run->plan;
  int alarmed = 0;
  if (ferry_job_ranks(plan->job) > 1)
    MPI_Iprobe(MPI_ANY_SOURCE, FERRY_ALARM_TAG, ferry_job_private_comm(plan->job), &alarmed,
               MPI_STATUS_IGNORE);
  if (alarmed)
    s->stop = true;
  ferry_progress_update(s->progress, (double)index / (double)plan->slices,
                        "slice %" PRId64 " of %" PRId64, index, plan->slices);
}

static void fail(schedule *s, int64_t index, const ferry_error *error) {
  s->stop = true;
  pthread_mutex_lock(&s->lock);
  if (!s->error->status || index < s->failed_slice) {
    *s->error = *error;
    s->failed_slice = index;
  }
  pthread_mutex_unlock(&s->lock);
}

/* Each worker's first slice is fixed, so that every device has a part in even a short run. */
static void serve(void *context, int worker) {
  schedule *s = context;
  ferry_error error = {0};
  int64_t index = worker;
  do {
    if (!ferry_pipeline_process(s->run, &s->run->ring.workers[worker], index, &error))
      fail(s, index, &error);
    if (worker == 0)
      poll_and_show_progress(s, index);
  } while (!s->stop && (index = s->next++) < s->run->plan.slices);
}

/* Stops the other ranks early. After a wrong result, those before this one go on, because they
 * may hold an earlier one. Every alarm is received, so that none is left for the next run. */
static void raise_and_clear_alarms(const ferry_job *job, ferry_status status) {
  for (int rank = 0; status && rank < ferry_job_ranks(job); rank++)
    if (rank > ferry_job_rank(job) ||
        (rank < ferry_job_rank(job) && status != FERRY_WRONG_RESULT)) {
      MPI_Request request;
      MPI_Isend(NULL, 0, MPI_BYTE, rank, FERRY_ALARM_TAG, ferry_job_private_comm(job), &request);
      MPI_Request_free(&request);
    }
  int to_all = status && status != FERRY_WRONG_RESULT, wrong = status == FERRY_WRONG_RESULT;
  int counts[2] = {to_all, wrong}, wrong_so_far = 0;
  ferry_job_combine(job, counts, 2, MPI_INT, MPI_SUM);
  if (counts[1])
    MPI_Scan(&wrong, &wrong_so_far, 1, MPI_INT, MPI_SUM, ferry_job_private_comm(job));
  for (int k = counts[0] - to_all + wrong_so_far - wrong; k > 0; k--)
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, FERRY_ALARM_TAG, ferry_job_private_comm(job),
             MPI_STATUS_IGNORE);
}

_Static_assert(FERRY_MOST_DEVICES *FERRY_MOST_DEPTH <= FERRY_MOST_THREADS, "a thread per worker");

bool ferry_pipeline_schedule(pipeline_run *run, ferry_error *error) {
  const ferry_job *job = run->plan.job;
  int workers = run->ring.worker_count;
  schedule s = {.run = run,
                .progress = ferry_progress_start(job),
                .next = workers,
                .stop = false,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .error = error};
  if (workers > 0 && ferry_thread_pool_reserve(ferry_job_thread_pool(job), workers, error)) {
    ferry_job_limit_cpu_teams(job, workers);
    ferry_thread_pool_run(ferry_job_thread_pool(job), workers, serve, &s);
    ferry_job_limit_cpu_teams(job, 1);
  }
  ferry_progress_end(s.progress);
  raise_and_clear_alarms(job, error->status);
  return ferry_job_agree(job, error);
}
