/* On each device, one kernel packs and one unpacks. The first writes into the neighbours' mailboxes
 * and into messages, and what a part needs from itself takes no more. Only messages make the host
 * wait. */
#include "exchange.h"

#include "ferry/timer.h"

bool ferry_exchange_travels(const ferry_exchange *x) {
  return x->travels;
}

static ferry_queue *queue_of(const ferry_exchange *x, const endpoint *e) {
  return x->on_side ? e->queue->partner : e->queue;
}

static char *message_in(const ferry_exchange *x, const direction *d, char *memory, int64_t point) {
  return memory + (point - d->first_by_message) * x->point_bytes;
}

static void run_packing(const ferry_exchange *x, int part, ferry_queue *queue, bool unpack) {
  const endpoint *e = &x->endpoints[part];
  const direction *d = unpack ? &e->in : &e->out;
  grid_packing how = {.pieces = d->pieces_on_device,
                      .kept_targets = e->in.pieces_on_device,
                      .piece_count = d->list.count,
                      .points = d->list.points,
                      .kept = d->kept,
                      .first_by_message = d->first_by_message,
                      .buffer = d->buffer,
                      .point_bytes = x->point_bytes,
                      .unpack = unpack};
  if (d->staging) {
    how.pinned_points = d->batches[unpack ? d->batch_count - 1 : 0].points;
    how.pinned = message_in(x, d, d->staging, how.pinned_points.begin);
  }
  if (d->list.points > (unpack ? d->kept : 0))
    ferry_pack(queue, how, &x->load, part);
}

void ferry_exchange_pack(ferry_exchange *x, exchange_load load, bool on_side) {
  x->load = load;
  x->point_bytes = ferry_point_bytes(load.from, load.count);
  x->on_side = on_side && x->travels;
  x->number++;
  for (int part = 0; part < x->endpoint_count; part++) {
    const endpoint *e = &x->endpoints[part];
    const transfer *end = e->out.transfers + e->out.mailbox_count;
    for (const transfer *t = e->out.transfers; t < end; t++)
      ferry_queue_await(e->queue, t->mailbox.taken, x->number - 1);
    run_packing(x, part, e->queue, false);
    if (x->on_side)
      ferry_queue_follow(e->queue->partner);
    for (const transfer *t = e->out.transfers; t < end; t++)
      ferry_queue_signal(queue_of(x, e), t->mailbox.sent, x->number);
  }
}

/* With no MPI to read device memory, a loopback's message says where its values are to be copied
 * from. */
static bool stands_in_for_mpi(const ferry_exchange *x) {
  return x->paths.direct && (has_loopback(x->from) || has_loopback(x->to));
}

static void post_batch(const ferry_exchange *x, int part, direction *d, int index, bool sending) {
  MPI_Comm comm = ferry_job_private_comm(x->to->job);
  message_batch batch = d->batches[index];
  for (int k = batch.first; k < batch.first + batch.count; k++) {
    transfer *t = &d->transfers[k];
    t->source = message_in(x, d, d->staging ? d->staging : d->buffer, t->points.begin);
    void *message = stands_in_for_mpi(x) ? (void *)&t->source : (void *)t->source;
    int bytes =
        stands_in_for_mpi(x) ? (int)sizeof t->source : (int)(t->points.size * x->point_bytes);
    if (sending)
      MPI_Isend(message, bytes, MPI_BYTE, t->rank, tag_of(part, t, true), comm, &d->requests[k]);
    else
      MPI_Irecv(message, bytes, MPI_BYTE, t->rank, tag_of(part, t, false), comm, &d->requests[k]);
  }
}

static void copy_batch(const ferry_exchange *x, const endpoint *e, const direction *d, int index) {
  ferry_range points = d->batches[index].points;
  char *on_device = message_in(x, d, d->buffer, points.begin);
  char *on_host = message_in(x, d, d->staging, points.begin);
  bool inward = d == &e->in;
  ferry_queue_copy(queue_of(x, e), inward ? FERRY_INWARD : FERRY_OUTWARD,
                   inward ? on_device : on_host, inward ? on_host : on_device,
                   points.size * x->point_bytes);
}

/* Hands a device its batches in order: all, or those that are there already. */
static void hand_over(const ferry_exchange *x, endpoint *e, bool all) {
  for (direction *in = &e->in; in->batches_done < in->batch_count; in->batches_done++) {
    message_batch batch = in->batches[in->batches_done];
    int arrived = true;
    if (all)
      ferry_wait_all(x->to->job, batch.count, &in->requests[batch.first]);
    for (int k = batch.first; !all && arrived && k < batch.first + batch.count; k++)
      MPI_Test(&in->requests[k], &arrived, MPI_STATUS_IGNORE);
    if (!arrived)
      return;
    if (in->batches_done + 1 < in->batch_count)
      copy_batch(x, e, in, in->batches_done);
    const transfer *first = &in->transfers[batch.first];
    for (const transfer *t = first; stands_in_for_mpi(x) && t < first + batch.count; t++)
      ferry_queue_copy(queue_of(x, e), FERRY_WITHIN, message_in(x, in, in->buffer, t->points.begin),
                       t->source, t->points.size * x->point_bytes);
  }
}

static void charge_link(ferry_exchange *x, const endpoint *e) {
  grid_link link = (has_loopback(x->from) ? x->from : x->to)->decomposition.link;
  int64_t bytes = (e->out.list.points - e->out.kept) * x->point_bytes;
  if (link.byte_seconds > 0 && bytes > 0 && ferry_queue_wait(queue_of(x, e), NULL))
    x->due = ferry_now() + link.latency + link.byte_seconds * (double)bytes;
}

/* Receives are posted after a wait too, since the last unpacking may still read their memory. */
void ferry_exchange_send(ferry_exchange *x) {
  for (int part = 0; part < x->endpoint_count; part++) {
    endpoint *e = &x->endpoints[part];
    charge_link(x, e);
    if (e->in.batch_count || e->out.batch_count)
      ferry_queue_wait(queue_of(x, e), NULL);
    e->in.batches_done = 0;
    for (int k = 0; k < e->in.batch_count; k++)
      post_batch(x, part, &e->in, k, false);
    for (int k = 0; k < e->out.batch_count; k++) {
      if (k > 0)
        ferry_queue_wait(queue_of(x, e), NULL);
      /* The copies both ways start after that wait, and run while MPI takes this batch. */
      if (k + 1 < e->out.batch_count)
        copy_batch(x, e, &e->out, k + 1);
      if (k > 0)
        hand_over(x, e, false);
      post_batch(x, part, &e->out, k, true);
    }
  }
}

void ferry_exchange_start(ferry_exchange *x, exchange_load load, bool on_side) {
  ferry_exchange_pack(x, load, on_side);
  ferry_exchange_send(x);
}

void ferry_exchange_finish(ferry_exchange *x) {
  for (int part = 0; part < x->endpoint_count; part++)
    hand_over(x, &x->endpoints[part], true);
  while (x->due > 0 && ferry_now() < x->due)
    sched_yield();
  for (int part = 0; part < x->endpoint_count; part++) {
    endpoint *e = &x->endpoints[part];
    const transfer *end = e->in.transfers + e->in.mailbox_count;
    if (e->out.batch_count)
      ferry_wait_all(x->to->job, e->out.transfer_count - e->out.mailbox_count,
                     &e->out.requests[e->out.mailbox_count]);
    for (const transfer *t = e->in.transfers; t < end; t++)
      ferry_queue_await(queue_of(x, e), t->mailbox.sent, x->number);
    run_packing(x, part, queue_of(x, e), true);
    for (const transfer *t = e->in.transfers; t < end; t++)
      ferry_queue_signal(queue_of(x, e), t->mailbox.taken, x->number);
  }
  /* The next packing on one device must not overtake another's copy. */
  for (int part = 0; stands_in_for_mpi(x) && x->endpoint_count > 1 && part < x->endpoint_count;
       part++)
    ferry_queue_wait(queue_of(x, &x->endpoints[part]), NULL);
}
