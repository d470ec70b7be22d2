#include "state.h"

#include "ferry/timer.h"

#include <sched.h>
#include <stdlib.h>

void ferry_wait_all(const ferry_job *job, int count, MPI_Request *requests) {
  double start = job->poll ? ferry_now() : 0;
  for (int k = 0; k < count; k++) {
    int done = 0;
    while ((job->node.crowded || job->poll) &&
           MPI_Test(&requests[k], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
      if (job->poll)
        job->poll(job, ferry_now() - start);
      if (job->node.crowded)
        sched_yield();
    }
    MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
  }
}

void ferry_job_watch_waits(ferry_job *job, void (*poll)(const ferry_job *job, double seconds)) {
  job->poll = poll;
}

MPI_Comm ferry_job_private_comm(const ferry_job *job) {
  return job->comm;
}

MPI_Comm ferry_job_copy_comm(const ferry_job *job) {
  MPI_Comm copy;
  MPI_Comm_dup(job->comm, &copy);
  return copy;
}

void ferry_barrier(const ferry_job *job) {
  MPI_Request request;
  MPI_Ibarrier(job->comm, &request);
  ferry_wait_all(job, 1, &request);
}

void ferry_broadcast(const ferry_job *job, void *data, int bytes, int root) {
  MPI_Request request;
  MPI_Ibcast(data, bytes, MPI_BYTE, root, job->comm, &request);
  ferry_wait_all(job, 1, &request);
}

void ferry_job_combine(const ferry_job *job, void *values, int count, MPI_Datatype type,
                       MPI_Op op) {
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, job->comm, &request);
  ferry_wait_all(job, 1, &request);
}

double ferry_job_sum(const ferry_job *job, double value) {
  ferry_job_combine(job, &value, 1, MPI_DOUBLE, MPI_SUM);
  return value;
}

double ferry_job_max(const ferry_job *job, double value) {
  ferry_job_combine(job, &value, 1, MPI_DOUBLE, MPI_MAX);
  return value;
}

bool ferry_job_agree(const ferry_job *job, ferry_error *error) {
  if (job->ranks <= 1)
    return error->status == FERRY_OK;
  int first = error->status ? job->rank : job->ranks;
  ferry_job_combine(job, &first, 1, MPI_INT, MPI_MIN);
  if (first < job->ranks)
    ferry_broadcast(job, error, sizeof *error, first);
  return first == job->ranks;
}

bool ferry_ranks_match(const ferry_job *job, uint64_t digest) {
  uint64_t bits[] = {digest, ~digest};
  ferry_job_combine(job, bits, 2, MPI_UINT64_T, MPI_BOR);
  return (bits[0] & bits[1]) == 0;
}

static void *gather_within(const ferry_job *job, MPI_Comm comm, int ranks, const void *record,
                           int bytes, ferry_error *error) {
  void *all = ferry_allocate(ranks, (size_t)bytes, error);
  if (!ferry_job_agree(job, error)) {
    free(all);
    return NULL;
  }
  MPI_Request request;
  MPI_Iallgather(record, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm, &request);
  ferry_wait_all(job, 1, &request);
  return all;
}

void *ferry_gather_on_all(const ferry_job *job, const void *record, int bytes, ferry_error *error) {
  return gather_within(job, job->comm, job->ranks, record, bytes, error);
}

void *ferry_gather_on_node(const ferry_job *job, const void *record, int bytes,
                           ferry_error *error) {
  return gather_within(job, job->node_comm, job->node.ranks, record, bytes, error);
}

bool ferry_gather(const ferry_job *job, const void *records, int count, int record_bytes,
                  void **all, int *all_count, ferry_error *error) {
  *all = NULL;
  *all_count = 0;
  int listed = job->rank == 0 ? job->ranks : 0; /* no other rank's cost grows with the job */
  int *counts = ferry_allocate(2 * (int64_t)listed, sizeof *counts, error);
  if (ferry_job_agree(job, error)) {
    int *offsets = counts + listed;
    MPI_Request request;
    MPI_Igather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, job->comm, &request);
    ferry_wait_all(job, 1, &request);
    for (int rank = 0; rank < listed && !error->status; rank++) {
      offsets[rank] = *all_count;
      if (__builtin_add_overflow(*all_count, counts[rank], all_count))
        ferry_error_set(error, FERRY_CANNOT_RUN,
                        "the ranks have more than 2^31 records for rank 0, which MPI cannot count. "
                        "Use fewer ranks, or ask for less output.");
    }
    if (error->status)
      *all_count = 0;
    else if (job->rank == 0)
      *all = ferry_allocate(*all_count, (size_t)record_bytes, error);
    if (ferry_job_agree(job, error)) {
      MPI_Datatype record;
      MPI_Type_contiguous(record_bytes, MPI_BYTE, &record);
      MPI_Type_commit(&record);
      MPI_Igatherv(records, count, record, *all, counts, offsets, record, 0, job->comm, &request);
      ferry_wait_all(job, 1, &request);
      MPI_Type_free(&record);
    }
  }
  free(counts);
  return error->status == FERRY_OK;
}
