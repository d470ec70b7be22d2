#include "messages.h"

#include "allocate.h"
#include "ferry/timer.h"
#include "job_state.h"
#include "vendor/gpu_aware_mpi.h"

#include <sched.h>
#include <stdlib.h>

void ferry_wait_all(const ferry_job *job, int count, MPI_Request *requests) {
  double start = job->while_waiting ? ferry_now() : 0;
  for (int k = 0; k < count; k++) {
    int done = 0;
    while ((job->crowded || job->while_waiting) &&
           MPI_Test(&requests[k], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
      if (job->while_waiting)
        job->while_waiting(job, ferry_now() - start);
      if (job->crowded)
        sched_yield();
    }
    MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
  }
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

void ferry_combine(const ferry_job *job, void *values, int count, MPI_Datatype type, MPI_Op op) {
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, job->comm, &request);
  ferry_wait_all(job, 1, &request);
}

double ferry_sum(const ferry_job *job, double value) {
  ferry_combine(job, &value, 1, MPI_DOUBLE, MPI_SUM);
  return value;
}

double ferry_max(const ferry_job *job, double value) {
  ferry_combine(job, &value, 1, MPI_DOUBLE, MPI_MAX);
  return value;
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
  return gather_within(job, job->node, job->node_ranks, record, bytes, error);
}

bool ferry_gather(const ferry_job *job, const void *records, int count, int record_bytes,
                  void **all, int *all_count, ferry_error *error) {
  *all = NULL;
  *all_count = 0;
  int *counts = ferry_allocate(2 * (int64_t)job->ranks, sizeof *counts, error);
  if (ferry_job_agree(job, error)) {
    int *offsets = counts + job->ranks;
    counts[job->rank] = count;
    ferry_combine(job, counts, job->ranks, MPI_INT, MPI_SUM);
    for (int rank = 0; rank < job->ranks && job->rank == 0; rank++) {
      offsets[rank] = *all_count;
      *all_count += counts[rank];
    }
    if (job->rank == 0)
      *all = ferry_allocate(*all_count, (size_t)record_bytes, error);
    if (ferry_job_agree(job, error)) {
      MPI_Datatype record;
      MPI_Request request;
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

bool ferry_mpi_reads_device_memory(const ferry_job *job) {
  int able = job->devices[0].kind == FERRY_HOST || ferry_mpi_is_gpu_aware();
  ferry_combine(job, &able, 1, MPI_INT, MPI_MIN);
  return able;
}
