/* The job: options, MPI, this rank's devices, and one error for all ranks.
 *
 *   ferry_job *job;
 *   ferry_error error = {0};
 *   if (ferry_job_start(&job, &program, argc, argv, &error))
 *     run(job, &error);
 *   return ferry_job_finish(job, &error);
 *
 * Call these from the main thread. "Collective" means that every rank must make the call.
 */
#ifndef FERRY_JOB_H
#define FERRY_JOB_H

#include "chunks.h"
#include "device.h"
#include "error.h"
#include "options.h"

#include <mpi.h>

typedef struct ferry_job ferry_job;

typedef struct {
  const char *name, *summary;
  const char *examples;        /* lines for --help */
  const ferry_option *options; /* beside --help, --device, --json and the like; ends with {0} */
  bool one_device_per_rank;    /* otherwise a node's devices are all divided among its ranks */
} ferry_program;

/* Collective. Starts MPI unless the caller has, parses the options, and places the ranks on
 * devices. False means there is nothing to run: an error, or --help was answered. */
bool ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                     ferry_error *error);

/* Collective. Prints any rank's error, once, frees the job and returns the exit code. */
int ferry_job_finish(ferry_job *job, ferry_error *error);

/* Collective. If any rank has an error, all get that of the lowest such rank, and false. */
bool ferry_job_agree(const ferry_job *job, ferry_error *error);

int ferry_job_rank(const ferry_job *job);
int ferry_job_ranks(const ferry_job *job);
MPI_Comm ferry_job_comm(const ferry_job *job);

/* This rank's part of 0..n-1: its chunk among as many as there are ranks. It may be empty. */
ferry_range ferry_job_share(const ferry_job *job, int64_t n);

/* This rank has at least one device; with --device host, or in a host build, it is the host. */
int ferry_job_device_count(const ferry_job *job);
const ferry_device *ferry_job_device(const ferry_job *job, int index);

/* Collective. Refuses work for which a device or a node lacks the memory, before the kernel's
 * out-of-memory killer does. Sizes are this rank's, in bytes; `what` names the work. */
bool ferry_job_check_memory(const ferry_job *job, double bytes_per_device, double bytes_on_host,
                            const char *what, ferry_error *error);

/* A line on rank 0's stderr, headed by the program's name. */
void ferry_job_notice(const ferry_job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
