/* What the files that plan, run and overlap an exchange share.
 *
 * A part lists the points that it sends, and those that it receives, in one order: those that it
 * needs from itself, which never enter a buffer; those for mailboxes on its node; and those of
 * MPI's messages. Staged messages cross the link in batches, so that one is copied while MPI moves
 * another. The first batch out and the last one in need no copy: the kernel itself writes or reads
 * their pinned memory. */
#ifndef FERRY_GRID_EXCHANGE_H
#define FERRY_GRID_EXCHANGE_H

#include "grid.h"

/* To or from a part of some rank. */
typedef struct {
  int rank, part;
  ferry_range points;
  ferry_mailbox mailbox;
  ferry_mailbox_address address;
  const char *source; /* of a loopback's direct message */
} transfer;

typedef struct {
  int first, count; /* transfers */
  ferry_range points;
} message_batch;

/* What a device sends, or what it receives. */
typedef struct {
  piece_list list;
  grid_piece *pieces_on_device;
  int64_t kept, first_by_message; /* points */
  char *buffer, *staging;         /* for the messages */

  transfer *transfers; /* the mailboxes come first */
  MPI_Request *requests;
  int transfer_count, mailbox_count;

  message_batch *batches;
  int batch_count, batches_done;
} direction;

typedef struct {
  ferry_queue *queue;
  direction out, in;
} endpoint;

struct ferry_exchange {
  const ferry_grid *from, *to;
  int spared; /* outer layers of the halo, which it does not fill */
  halo_paths paths;
  int room;     /* the most bytes for each point */
  bool travels; /* between ranks or devices */

  /* What is under way. */
  exchange_load load;
  int point_bytes;
  uint64_t number; /* of the letters in its mailboxes */
  bool on_side;    /* all but its packing goes on the side queues */
  double due;      /* over a loopback's link */

  int endpoint_count;
  endpoint endpoints[];
};

static inline int tag_of(int part, const transfer *t, bool sending) {
  return FERRY_HALO_TAG +
         (sending ? part * FERRY_MOST_DEVICES + t->part : t->part * FERRY_MOST_DEVICES + part);
}

/* exchange_mailboxes.c: collective. False on all ranks unless every mailbox works. */
bool ferry_connect_mailboxes(ferry_exchange *x);

/* exchange.c: the two halves of ferry_exchange_start. Only the second may wait. */
void ferry_exchange_pack(ferry_exchange *x, exchange_load load, bool on_side);
void ferry_exchange_send(ferry_exchange *x);

#endif
