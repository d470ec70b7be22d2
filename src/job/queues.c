/* The queues of a job's devices, which are made when they are first needed. */
#include "state.h"

#include "device/vendor/gpu.h"

#include <math.h>

/* A neighbour may need MPI to move on here, before it can give the signal that is awaited. */
static void keep_mpi_moving(const void *context) {
  const ferry_job *job = context;
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job->comm, &found, MPI_STATUS_IGNORE);
  if (job->node.crowded)
    sched_yield();
}

void ferry_job_close_queues(ferry_job *job) {
  for (int k = 0; k < job->device_count; k++) {
    ferry_queue_destroy(job->queues[k]);
    job->queues[k] = NULL;
  }
}

bool ferry_job_open_queues(const ferry_job *const_job, ferry_error *error) {
  ferry_job *job = (ferry_job *)const_job; /* callers see no change in it */
  if (job->queues[0])
    return true;
  bool fell_back = false;
  int least = FERRY_QUEUE_STREAM;
  for (int k = 0; k < job->device_count && !error->status; k++) {
    ferry_queue *q = job->queues[k] = ferry_queue_create(&job->devices[k], error);
    if (!q)
      break;
    q->idle = q->partner->idle = keep_mpi_moving;
    q->idle_context = q->partner->idle_context = job;
    fell_back |= ferry_queue_fell_back(q);
    least = (int)lesser(least, q->kind);
  }
  if (!ferry_job_agree(job, error)) {
    ferry_job_close_queues(job);
    return false;
  }
  job->queue_name = ferry_queue_name((ferry_queue_kind)-ferry_job_max(job, -least));
  if (ferry_job_max(job, fell_back) > 0)
    ferry_job_notice(job, "warning: kernels cannot be queued with this OpenMP runtime and driver, "
                          "so each launch blocks, and small grids are slower. Queues need Clang 19 "
                          "or later. FERRY_QUEUE=blocking accepts that.");
  return true;
}

ferry_queue *ferry_job_queue(const ferry_job *job, int index) {
  return job->queues[index];
}

const char *ferry_job_queue_name(const ferry_job *job) {
  return job->queue_name;
}

void ferry_job_wait(const ferry_job *job, ferry_error *error) {
  for (int k = 0; k < job->device_count && job->queues[k]; k++) {
    ferry_queue *q = job->queues[k];
    if (ferry_queue_wait(q->partner, error) && ferry_queue_wait(q, NULL) &&
        q->device->kind == FERRY_GPU)
      q->fault = ferry_gpu_wait(q->device->id);
    if (q->fault || q->partner->fault)
      ferry_queue_wait(q, error);
  }
}

bool ferry_job_settle(const ferry_job *job, ferry_error *error) {
  ferry_job_wait(job, error);
  return ferry_job_agree(job, error);
}

/* MPI_MAX may drop a NaN, but a sum keeps it. */
void ferry_job_reduce(const ferry_job *job, ferry_reduction reduction, double *totals) {
  double sums[FERRY_MOST_REDUCED], maxima[FERRY_MOST_REDUCED];
  int count = 0, extremes = 0;
  for (; job->ranks > 1 && count < FERRY_MOST_REDUCED && reduction.signs[count]; count++) {
    char sign = reduction.signs[count];
    sums[count] = sign == '+' || isnan(totals[count]) ? totals[count] : 0;
    maxima[count] = sign == '<' ? -totals[count] : totals[count];
    extremes += sign != '+';
  }
  if (count)
    ferry_job_combine(job, sums, count, MPI_DOUBLE, MPI_SUM);
  if (extremes)
    ferry_job_combine(job, maxima, count, MPI_DOUBLE, MPI_MAX);
  for (int k = 0; k < count; k++) {
    char sign = reduction.signs[k];
    totals[k] = sign == '+' || isnan(sums[k]) ? sums[k] : sign == '<' ? -maxima[k] : maxima[k];
  }
}
