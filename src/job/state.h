/* What the files of this folder share. */
#ifndef FERRY_JOB_STATE_H
#define FERRY_JOB_STATE_H

#include "job.h"

typedef struct ferry_attachment {
  struct ferry_attachment *next;
  const ferry_attachment_kind *kind;
  max_align_t state[];
} ferry_attachment;

/* FERRY_MESSAGES. Where ranks differ, the later one here counts. */
typedef enum { FERRY_MESSAGES_AUTO, FERRY_MESSAGES_DIRECT, FERRY_MESSAGES_STAGED } ferry_messages;

struct ferry_job {
  ferry_job_setup setup;
  ferry_error absence;
  double opened;
  const ferry_job *parent; /* of an isolated job, which borrows its threads and attachments */

  MPI_Comm given_comm, comm, node_comm; /* MPI_COMM_NULL if MPI was not needed */
  int rank, ranks;
  ferry_node node;
  ferry_messages messages;
  void (*poll)(const ferry_job *job, double seconds);

  ferry_thread_pool *thread_pool;
  ferry_attachment *attachments;

  ferry_device devices[FERRY_MOST_DEVICES];
  int device_count;
  ferry_queue *queues[FERRY_MOST_DEVICES];
  const char *queue_name;
  int *device_counts; /* by rank; NULL if all have as many */
  ferry_device *all_devices;
  int all_device_count;
};

/* Collective steps of ferry_job_place. */
bool ferry_job_read_messages_setting(ferry_job *job, ferry_error *error);
bool ferry_job_share_cores(ferry_job *job, ferry_error *error);
bool ferry_job_share_devices(ferry_job *job, ferry_error *error);

void ferry_job_close_queues(ferry_job *job);

/* Fills in the devices that the options select, without opening them. Returns the count, or 0. */
int ferry_discover_devices(ferry_job *job, ferry_device *devices, ferry_error *error);

/* Prepares a device, and proves that a target region really runs on it. */
bool ferry_open_device(const ferry_job *job, const ferry_device *device, ferry_error *error);

/* Divides a node's devices among its ranks: as evenly as their views allow, and among the even
 * ways, the one with the least total distance. Both tables are [ranks][devices]. Every rank must
 * see a device. With `use_all`, a rank may get several devices; without, exactly one. */
enum { FERRY_INVISIBLE = -1 };
bool ferry_placement_solve(int ranks, int devices, const int *distance, bool use_all, bool *uses,
                           ferry_error *error);

#endif
