/* The job: a communicator, this rank's devices, and one error for all ranks.
 *
 * A program can leave its whole start to Ferry:
 *
 *   ferry_job *job;
 *   ferry_error error = {0};
 *   if (ferry_job_start(&job, &program, argc, argv, &error))
 *     run(job, &error);
 *   return ferry_job_finish(job, &error);
 *
 * One that has its own options and MPI calls ferry_job_create and ferry_job_destroy instead.
 * Use a job from one thread at a time, and from one that may call MPI. "Collective" means that
 * every rank of the job must make the call.
 */
#ifndef FERRY_JOB_H
#define FERRY_JOB_H

#include "chunks.h"
#include "device.h"
#include "error.h"
#include "options.h"

#include <mpi.h>

FERRY_API_BEGIN

typedef struct ferry_job ferry_job;

typedef struct {
  /* OpenMP's numbers of the devices that this rank may use; by default, all that it sees. Each
   * node's are divided among the job's ranks there. */
  const int *devices;
  int device_count;
  bool on_host; /* compute on the CPU instead */
  bool one_device_per_rank;
  bool round_robin; /* a rank gets its number modulo the devices, not the nearest */

  /* Called on rank 0 with each warning and line of progress. By default, nothing is said. */
  void (*notice)(void *context, const char *text);
  void *context;
} ferry_job_options;

/* Collective over `comm`, of which the job's messages use a copy. MPI must be running. It prints
 * nothing, and changes no signal, thread count or default device. `options` may be NULL. */
ferry_job *ferry_job_create(MPI_Comm comm, const ferry_job_options *options, ferry_error *error);

/* Collective. Leaves MPI running. Accepts NULL. */
void ferry_job_destroy(ferry_job *job);

typedef struct {
  const char *name, *summary;
  const char *examples;        /* lines for --help */
  const ferry_option *options; /* beside --help, --device, --json and the like; ends with {0} */
  bool one_device_per_rank;    /* otherwise a node's devices are all divided among its ranks */
  bool catches_signals;        /* TERM and USR1 only ask it to stop; see ferry_stop_requested */
} ferry_program;

/* Collective. Starts MPI unless the caller has, parses the options, makes a job of MPI_COMM_WORLD
 * and sets up the process for it. False means there is nothing to run: an error, or --help was
 * answered. */
bool ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                     ferry_error *error);

/* Collective. Prints any rank's error, once, frees the job and returns the exit code. */
int ferry_job_finish(ferry_job *job, ferry_error *error);

/* Collective. If any rank has an error, all get that of the lowest such rank, and false. */
bool ferry_job_agree(const ferry_job *job, ferry_error *error);

/* Collective. MPI_Allreduce in place, and its two usual cases. Where ranks outnumber cores they
 * yield while they wait, which MPI's own may not. */
void ferry_job_combine(const ferry_job *job, void *values, int count, MPI_Datatype type, MPI_Op op);
double ferry_job_sum(const ferry_job *job, double value);
double ferry_job_max(const ferry_job *job, double value);

int ferry_job_rank(const ferry_job *job);
int ferry_job_ranks(const ferry_job *job);

/* The communicator that the job was made on, for the caller's own messages. */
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

/* A line on rank 0's stderr, headed by the program's name; or a call of the job's `notice`. */
void ferry_job_notice(const ferry_job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

FERRY_API_END

#endif
