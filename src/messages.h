/* MPI calls that give the core away while they wait if a node is crowded. MPICH spins,
 * which makes an exchange among six ranks on two cores seventy times slower. */
#ifndef FERRY_MESSAGES_H
#define FERRY_MESSAGES_H

#include "ferry/job.h"

#include <stddef.h>

void ferry_wait_all(const ferry_job *job, int count, MPI_Request *requests);

/* These are collective, and work in place. */
void ferry_barrier(const ferry_job *job);
void ferry_broadcast(const ferry_job *job, void *data, int bytes, int root);
void ferry_combine(const ferry_job *job, void *values, int count, MPI_Datatype type, MPI_Op op);
double ferry_sum(const ferry_job *job, double value);
double ferry_max(const ferry_job *job, double value);

/* Collective over the job. They return the job's or the node's records in rank order, for free(),
 * or NULL. */
void *ferry_gather_on_all(const ferry_job *job, const void *record, int bytes, ferry_error *error);
void *ferry_gather_on_node(const ferry_job *job, const void *record, int bytes, ferry_error *error);

/* Collective. Joins every rank's records, in rank order, on rank 0; the others get NULL. */
bool ferry_gather(const ferry_job *job, const void *records, int count, int record_bytes,
                  void **all, int *all_count, ferry_error *error);

/* Collective. Whether every rank's MPI says that it can send from its device's memory. */
bool ferry_mpi_reads_device_memory(const ferry_job *job);

#endif
