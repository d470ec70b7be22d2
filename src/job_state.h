/* What the files that make up the job share. */
#ifndef FERRY_JOB_STATE_H
#define FERRY_JOB_STATE_H

#include "crew.h"
#include "ferry/job.h"

enum { FERRY_MOST_DEVICES = 64 }; /* visible to one rank */

enum { FERRY_BORDER_TAG, FERRY_ALARM_TAG, FERRY_LINK_TAG, FERRY_PRESENT_TAG, FERRY_FINDING_TAG };

typedef enum { FERRY_PLACE_NEAREST, FERRY_PLACE_ROUND_ROBIN } ferry_placement_rule;

/* Device memory that one call of the pipeline leaves for the next. */
typedef struct {
  ferry_device device;
  void *memory;
  int64_t bytes;
} ferry_spare_memory;

struct ferry_job {
  ferry_program program;
  bool json, csv;
  const char *device_option;
  int placement;

  bool survives_absence; /* of devices: the rank then gets the host, and `absence` says why */
  ferry_error absence;

  bool isolated; /* see ferry_job_isolate */
  bool started_mpi;
  bool speaks;         /* this process prints for the job */
  MPI_Comm comm, node; /* MPI_COMM_NULL if MPI was not needed */
  MPI_Comm own_comm;   /* for the library's messages, which the user's must not match */
  int rank, ranks, node_rank, node_ranks;
  char host[256];

  ferry_crew *crew;
  ferry_spare_memory *spares; /* by device number, modulo FERRY_MOST_DEVICES */
  int threads;                /* this rank's part of the cores */
  bool crowded;               /* fewer than two cores per rank, so waiting must not spin */
  void (*while_waiting)(const ferry_job *job, double seconds); /* for messages; may be NULL */

  ferry_device devices[FERRY_MOST_DEVICES];
  int device_count;
  int idle_devices;          /* on this node */
  ferry_device *all_devices; /* every rank's, in rank order; on rank 0 only */
  int all_device_count;
};

/* As ferry_job_start, for programs that diagnose a job. See `survives_absence`. */
bool ferry_job_start_anyway(ferry_job **job, const ferry_program *program, int argc, char **argv,
                            ferry_error *error);

/* A job of this rank and one of its devices, whose collective calls involve no other rank.
 * It borrows from `job`, and is not to be finished. */
void ferry_job_isolate(const ferry_job *job, const ferry_device *device, ferry_job *alone);

/* Collective steps of ferry_job_start. */
bool ferry_job_share_cores(ferry_job *job, ferry_error *error);
bool ferry_job_place(ferry_job *job, ferry_error *error);

/* As ferry_device_alloc and ferry_device_free, but a modest block is kept for the next call that
 * wants the same size: a GPU takes a millisecond or more to allocate and free. */
void *ferry_job_borrow(const ferry_job *job, const ferry_device *device, int64_t bytes,
                       ferry_error *error);
void ferry_job_return(const ferry_job *job, const ferry_device *device, void *memory,
                      int64_t bytes);

/* Divides the rank's threads among so many `teams` constructs that run on its CPU together. */
void ferry_job_limit_cpu_teams(const ferry_job *job, int at_once);

/* "nvptx", "amdgcn", "emulated" or "host": what the job really runs on. */
const char *ferry_job_backend(const ferry_job *job);

#endif
