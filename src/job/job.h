/* What the layers above, and Ferry's own programs, use of a job beyond the installed header. */
#ifndef FERRY_JOB_JOB_H
#define FERRY_JOB_JOB_H

#include "device/queue.h"
#include "ferry/job.h"

enum { FERRY_MOST_DEVICES = 64 };         /* visible to one rank */
enum { FERRY_LONGEST_MESSAGE = 1 << 30 }; /* bytes; MPI counts in an int */

/* create.c: the two halves of ferry_job_create. */

typedef struct {
  ferry_job_options options;
  bool is_program;       /* Ferry started it: thread counts are its own, and advice names options */
  bool survives_absence; /* of devices: the rank then gets the host; see ferry_job_absence */
} ferry_job_setup;

/* Collective. A job that has no devices yet, and can agree and give notices. With MPI_COMM_NULL it
 * needs no MPI, and can never be placed. */
ferry_job *ferry_job_open(MPI_Comm comm, const ferry_job_setup *setup, ferry_error *error);

/* Collective. */
bool ferry_job_place(ferry_job *job, ferry_error *error);

/* A job of this rank and one of its devices, whose collective calls involve no other rank.
 * Destroy it before `job`. */
ferry_job *ferry_job_isolate(const ferry_job *job, const ferry_device *device, ferry_error *error);

/* job.c */

/* This rank's node, as far as the job lies on it. */
typedef struct {
  int rank, ranks;
  int idle_devices;
  int threads;  /* this rank's part of the cores */
  bool crowded; /* fewer than two cores per rank, so waiting must not spin */
  char host[256];
} ferry_node;

const ferry_node *ferry_job_node(const ferry_job *job);
const ferry_job_setup *ferry_job_setup_of(const ferry_job *job);
double ferry_job_seconds(const ferry_job *job); /* since it was opened */
ferry_thread_pool *ferry_job_thread_pool(const ferry_job *job);

/* Whether this rank's notices are passed on. */
bool ferry_job_speaks(const ferry_job *job);

/* Why the rank has the host in place of a device; its status is FERRY_OK if it does not. */
const ferry_error *ferry_job_absence(const ferry_job *job);

int ferry_job_device_count_of(const ferry_job *job, int rank);

/* Every rank's devices, in rank order, on rank 0; none elsewhere. */
const ferry_device *ferry_job_all_devices(const ferry_job *job, int *count);

/* "nvptx", "amdgcn", "emulated" or "host": what the job really runs on. */
const char *ferry_job_backend(const ferry_job *job);

/* State that a higher layer keeps for as long as the job lives. The address of the kind, which is
 * a constant of that layer, finds it. */
typedef struct {
  size_t bytes;
  void (*release)(void *state); /* may be NULL */
} ferry_attachment_kind;

/* Makes it, zeroed, at the first call. */
void *ferry_job_attach(const ferry_job *job, const ferry_attachment_kind *kind, ferry_error *error);
void *ferry_job_attached(const ferry_job *job, const ferry_attachment_kind *kind); /* or NULL */

/* cores.c: divides the rank's threads among so many `teams` constructs that run on its CPU
 * together. In a job that is not the program's own, it does nothing. */
void ferry_job_limit_cpu_teams(const ferry_job *job, int at_once);

/* collectives.c: MPI calls that give the core away while they wait if a node is crowded. MPICH
 * spins, which makes an exchange among six ranks on two cores seventy times slower. */

/* For the library's messages, which the caller's cannot match. Programs make their own copy. */
MPI_Comm ferry_job_private_comm(const ferry_job *job);
enum { FERRY_BORDER_TAG, FERRY_HALO_TAG /* and those above it */ };

void ferry_wait_all(const ferry_job *job, int count, MPI_Request *requests);

/* Has every wait call `poll` again and again, with the seconds that it has lasted; NULL ends that.
 */
void ferry_job_watch_waits(ferry_job *job, void (*poll)(const ferry_job *job, double seconds));

/* The rest are collective. */
MPI_Comm ferry_job_copy_comm(const ferry_job *job);
void ferry_barrier(const ferry_job *job);
void ferry_broadcast(const ferry_job *job, void *data, int bytes, int root);

/* Whether all ranks pass the same digest. */
bool ferry_ranks_match(const ferry_job *job, uint64_t digest);

/* They return the job's or the node's records in rank order, for free(), or NULL. */
void *ferry_gather_on_all(const ferry_job *job, const void *record, int bytes, ferry_error *error);
void *ferry_gather_on_node(const ferry_job *job, const void *record, int bytes, ferry_error *error);

/* Joins every rank's records, in rank order, on rank 0; the others get NULL. */
bool ferry_gather(const ferry_job *job, const void *records, int count, int record_bytes,
                  void **all, int *all_count, ferry_error *error);

/* queues.c. Every installed call returns with its queues empty, and starts by waiting for what the
 * caller has left on the devices. */

/* Collective, unless they are open. */
bool ferry_job_open_queues(const ferry_job *job, ferry_error *error);
ferry_queue *ferry_job_queue(const ferry_job *job, int index); /* a device's main one */
const char *ferry_job_queue_name(const ferry_job *job);        /* NULL if none was opened */

/* Waits for the queues, and for all else on their GPUs. The second then agrees on the error. */
void ferry_job_wait(const ferry_job *job, ferry_error *error);
bool ferry_job_settle(const ferry_job *job, ferry_error *error);

/* Collective. Joins the ranks' totals. */
void ferry_job_reduce(const ferry_job *job, ferry_reduction reduction, double *totals);

/* meanwhile.c: these are collective. */

/* Short and collective. Returns false, on all ranks, if it had nothing to do. */
typedef bool ferry_turn(void *context);

/* Until ferry_job_end_turns, turns are taken while slow work is done. False if they cannot be. */
bool ferry_job_offer_turns(const ferry_job *job, ferry_turn *take_turn, void *context);
void ferry_job_end_turns(const ferry_job *job);

/* The work may run on another thread, so it must use no MPI and none of the job's queues. */
typedef void ferry_slow_work(void *context, ferry_error *error);
void ferry_job_do_slow_work(const ferry_job *job, ferry_slow_work *work, void *context,
                            ferry_error *error);

/* messages.c */

bool ferry_is_on_this_node(const ferry_job *job, int rank);

/* Whether FERRY_MESSAGES names a kind of message. Halos then always take that. */
bool ferry_messages_are_chosen(const ferry_job *job);

/* Collective. Whether to give MPI the addresses of device memory. FERRY_MESSAGES
 * decides, and by default that is done only where it is certain to work. If the user has `asked`
 * for it, MPI's word is enough. */
bool ferry_mpi_reads_device_memory(const ferry_job *job, bool asked);

#endif
