/* What the files that plan, run and overlap an exchange share.
 *
 * A part lists the points that it sends, and those that it receives, in one order: those that it
 * needs from itself, those of the rank's other devices, and those of other ranks. The first never
 * enter a buffer. Staged messages cross the link in batches, so that one is copied while MPI moves
 * another. The first batch out and the last one in need no copy: the kernel itself writes or reads
 * their pinned memory. */
#ifndef FERRY_GRID_EXCHANGE_H
#define FERRY_GRID_EXCHANGE_H

#include "grid.h"

#include <semaphore.h>

/* A message, or a copy to or from a device of this rank. */
typedef struct {
  int rank, part;
  ferry_range points;
} transfer;

typedef struct {
  int first, count; /* transfers */
  ferry_range points;
} message_batch;

/* What a device sends, or what it receives. */
typedef struct {
  piece_list list; /* its pieces end up on the device */
  int64_t kept, first_remote;
  char *buffer, *staging; /* from those two points on */

  transfer *transfers; /* the copies come first */
  MPI_Request *requests;
  int transfer_count, copy_count;

  message_batch *batches;
  int batch_count, batches_done;
  sem_t batch_ready; /* for MPI to send, or for the device to take */
} direction;

typedef struct {
  const ferry_device *device;
  direction out, in;
  sem_t copy_arrived;
  double due; /* over a loopback's link */
} endpoint;

struct ferry_exchange {
  const ferry_grid *from, *to;
  int room; /* the most bytes for each point */

  /* What is under way. */
  const ferry_field *const *from_fields, *const *to_fields;
  int field_count, point_bytes;

  int endpoint_count;
  endpoint endpoints[];
};

/* exchange.c: the steps of ferry_exchange_start and ferry_exchange_finish. Each waits for what it
 * needs of the others, so the job's own thread may run the first three while a thread for each part
 * runs the last three. */
void ferry_exchange_open(ferry_exchange *x, const ferry_field *const *from,
                         const ferry_field *const *to, int count);
void ferry_exchange_send(ferry_exchange *x);
void ferry_exchange_receive(ferry_exchange *x);

void ferry_exchange_pack(ferry_exchange *x, int part);
void ferry_exchange_copy_out(ferry_exchange *x, int part, ferry_error *error);
void ferry_exchange_unpack(ferry_exchange *x, int part, ferry_error *error);

#endif
