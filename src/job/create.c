/* A job's beginning and end. */
#include "state.h"

#include "device/vendor/gpu.h"
#include "ferry/timer.h"

#include <stdlib.h>
#include <unistd.h>

static bool check_comm(MPI_Comm comm, ferry_error *error) {
  int started, ended, joins_two_groups = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (!started || ended)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a job can be made only between MPI_Init and MPI_Finalize. Start MPI first, "
                      "or leave that to ferry_job_start.");
  if (comm != MPI_COMM_NULL)
    MPI_Comm_test_inter(comm, &joins_two_groups);
  return (comm != MPI_COMM_NULL && !joins_two_groups) ||
         ferry_fail(error, FERRY_BAD_INPUT, "a job cannot be made on %s.",
                    joins_two_groups ? "an intercommunicator" : "MPI_COMM_NULL");
}

static void join(ferry_job *job, MPI_Comm comm) {
  MPI_Comm_dup(comm, &job->comm);
  MPI_Comm_set_errhandler(job->comm, MPI_ERRORS_ARE_FATAL); /* no result of MPI's is checked */
  MPI_Comm_rank(job->comm, &job->rank);
  MPI_Comm_size(job->comm, &job->ranks);
}

ferry_job *ferry_job_open(MPI_Comm comm, const ferry_job_setup *setup, ferry_error *error) {
  ferry_job draft = {.setup = *setup,
                     .opened = ferry_now(),
                     .given_comm = comm,
                     .comm = MPI_COMM_NULL,
                     .node_comm = MPI_COMM_NULL,
                     .node.crowded = true}; /* until the cores have been counted */
  gethostname(draft.node.host, sizeof draft.node.host - 1);
  if (comm != MPI_COMM_NULL)
    join(&draft, comm);

  ferry_error own = {0}; /* an earlier error does not keep the job from opening */
  ferry_job *job = ferry_allocate(1, sizeof *job, &own);
  if (ferry_job_agree(&draft, &own) && job) {
    *job = draft;
    return job;
  }
  ferry_error_set(error, own.status, "%s", own.message);
  if (comm != MPI_COMM_NULL)
    MPI_Comm_free(&draft.comm);
  free(job);
  return NULL;
}

/* Collective. Ferry starts threads, but calls MPI only from its caller's. Plain MPI_Init allows no
 * threads at all. The usual MPIs bear them all the same and programs count on that, so it gets only
 * a warning; and so does any level that a program chose before ferry_job_start. */
static bool check_thread_level(const ferry_job *job, ferry_error *error) {
  int level, is_main_thread;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main_thread);
  bool too_low = level < (is_main_thread ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED);
  const char *granted = level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED";
  ferry_error finding = {0};
  if (too_low)
    ferry_error_set(&finding, FERRY_CANNOT_RUN,
                    "MPI runs with %s on rank %d, but %s. Ask MPI_Init_thread for %s or more.",
                    granted, job->rank,
                    is_main_thread ? "Ferry starts threads"
                                   : "the job is not on the thread that started MPI",
                    is_main_thread ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SERIALIZED");
  if (too_low && !is_main_thread && !job->setup.is_program)
    ferry_error_set(error, finding.status, "%s", finding.message);
  if (!ferry_job_agree(job, error))
    return false;
  if (!ferry_job_agree(job, &finding))
    ferry_job_notice(job, "warning: %s", finding.message);
  return true;
}

static bool list_devices(ferry_job *job, ferry_error *error) {
  if (!ferry_ranks_match(job, (uint64_t)job->device_count))
    job->device_counts = ferry_gather_on_all(job, &job->device_count, sizeof(int), error);
  void *all = NULL;
  ferry_gather(job, job->devices, job->device_count, sizeof *job->devices, &all,
               &job->all_device_count, error);
  job->all_devices = all;
  return !error->status;
}

bool ferry_job_place(ferry_job *job, ferry_error *error) {
  MPI_Comm_split_type(job->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &job->node_comm);
  MPI_Comm_rank(job->node_comm, &job->node.rank);
  MPI_Comm_size(job->node_comm, &job->node.ranks);
  job->thread_pool = ferry_thread_pool_create(error);
  ferry_queue_setting(job->node.host, error); /* a typo must not pass for a device's fault */
  bool placed = check_thread_level(job, error) && ferry_job_read_messages_setting(job, error) &&
                ferry_job_share_cores(job, error) && ferry_job_share_devices(job, error) &&
                list_devices(job, error);
  job->setup.options.devices = NULL; /* the caller's list need not outlive this call */
  return placed;
}

ferry_job *ferry_job_create(MPI_Comm comm, const ferry_job_options *options, ferry_error *error) {
  KEEP_CALLERS_GPU;
  ferry_job_setup setup = {.options = options ? *options : (ferry_job_options){0}};
  ferry_job *job = check_comm(comm, error) ? ferry_job_open(comm, &setup, error) : NULL;
  if (job && ferry_job_place(job, error))
    return job;
  ferry_job_destroy(job);
  return NULL;
}

ferry_job *ferry_job_isolate(const ferry_job *job, const ferry_device *device, ferry_error *error) {
  ferry_job *alone = ferry_allocate(1, sizeof *alone, error);
  if (!alone)
    return NULL;
  *alone = *job;
  alone->parent = job;
  alone->given_comm = alone->comm = alone->node_comm = MPI_COMM_SELF;
  alone->rank = alone->node.rank = 0;
  alone->ranks = alone->node.ranks = alone->device_count = 1;
  alone->device_counts = NULL;
  alone->queues[0] = NULL;
  alone->devices[0] = *device;
  alone->devices[0].sharers = 1;
  alone->devices[0].sharer_index = 0;
  return alone;
}

static void release(ferry_job *job) {
  for (ferry_attachment *next, *a = job->attachments; a; a = next) {
    next = a->next;
    if (a->kind->release)
      a->kind->release(a->state);
    free(a);
  }
  if (job->node_comm != MPI_COMM_NULL)
    MPI_Comm_free(&job->node_comm);
  if (job->comm != MPI_COMM_NULL)
    MPI_Comm_free(&job->comm);
  ferry_thread_pool_destroy(job->thread_pool);
  free(job->device_counts);
  free(job->all_devices);
}

void ferry_job_destroy(ferry_job *job) {
  KEEP_CALLERS_GPU;
  if (job)
    ferry_job_close_queues(job);
  if (job && !job->parent)
    release(job);
  free(job);
}
