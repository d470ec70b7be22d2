#include "deal.h"

#include "messages.h"
#include "progress.h"

#include <inttypes.h>
#include <stdatomic.h>

typedef struct {
  pipeline_run *run;
  ferry_progress progress;
  _Atomic int64_t next;
  atomic_bool stop;
  pthread_mutex_t lock; /* for the two below */
  int64_t failed_slice;
  ferry_error *error;
} dealer;

/* The main thread's chores between its slices; no other may call MPI. */
static void look_around(dealer *d, int64_t index) {
  const pipeline_plan *plan = &d->run->plan;
  int alarmed = 0;
  if (plan->job->ranks > 1)
    MPI_Iprobe(MPI_ANY_SOURCE, FERRY_ALARM_TAG, plan->job->own_comm, &alarmed, MPI_STATUS_IGNORE);
  if (alarmed)
    d->stop = true;
  ferry_progress_update(&d->progress, (double)index / (double)plan->slices,
                        "slice %" PRId64 " of %" PRId64, index, plan->slices);
}

static void fail(dealer *d, int64_t index, const ferry_error *error) {
  d->stop = true;
  pthread_mutex_lock(&d->lock);
  if (!d->error->status || index < d->failed_slice) {
    *d->error = *error;
    d->failed_slice = index;
  }
  pthread_mutex_unlock(&d->lock);
}

/* Each lane's first slice is fixed, so that every device has a part in even a short run. */
static void serve(void *context, int lane) {
  dealer *d = context;
  ferry_error error = {0};
  int64_t index = lane;
  do {
    if (!ferry_pipeline_process(d->run, &d->run->ring.lanes[lane], index, &error))
      fail(d, index, &error);
    if (lane == 0)
      look_around(d, index);
  } while (!d->stop && (index = d->next++) < d->run->plan.slices);
}

/* Stops the other ranks early. After a wrong result, those before this one go on, because they
 * may hold an earlier one. Every alarm is received, so that none is left for the next run. */
static void raise_and_clear_alarms(const ferry_job *job, ferry_status status) {
  for (int rank = 0; status && rank < job->ranks; rank++)
    if (rank > job->rank || (rank < job->rank && status != FERRY_WRONG_RESULT)) {
      MPI_Request request;
      MPI_Isend(NULL, 0, MPI_BYTE, rank, FERRY_ALARM_TAG, job->own_comm, &request);
      MPI_Request_free(&request);
    }
  int to_all = status && status != FERRY_WRONG_RESULT, wrong = status == FERRY_WRONG_RESULT;
  int counts[2] = {to_all, wrong}, wrong_so_far = 0;
  ferry_combine(job, counts, 2, MPI_INT, MPI_SUM);
  if (counts[1])
    MPI_Scan(&wrong, &wrong_so_far, 1, MPI_INT, MPI_SUM, job->own_comm);
  for (int k = counts[0] - to_all + wrong_so_far - wrong; k > 0; k--)
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, FERRY_ALARM_TAG, job->own_comm, MPI_STATUS_IGNORE);
}

bool ferry_pipeline_deal(pipeline_run *run, ferry_error *error) {
  const ferry_job *job = run->plan.job;
  int lanes = run->ring.lane_count;
  dealer d = {run,   ferry_progress_start(job), lanes,
              false, PTHREAD_MUTEX_INITIALIZER, .error = error};
  if (lanes > 0 && ferry_crew_hire(job->crew, lanes, error)) {
    ferry_job_limit_cpu_teams(job, lanes);
    ferry_crew_run(job->crew, lanes, serve, &d);
    ferry_job_limit_cpu_teams(job, 1);
  }
  ferry_progress_end(&d.progress);
  raise_and_clear_alarms(job, error->status);
  return ferry_job_agree(job, error);
}
