/* Each receiver makes its mailboxes, and tells the senders where they are. A trial letter then
 * proves every one. The ranks meet before it is read, so a way that does not work cannot hang. */
#include "exchange.h"

static void post_addresses(const ferry_exchange *x, int part, direction *d, bool is_receiver) {
  MPI_Comm comm = ferry_job_private_comm(x->to->job);
  for (int k = 0; k < d->mailbox_count; k++) {
    transfer *t = &d->transfers[k];
    int tag = tag_of(part, t, !is_receiver);
    if (is_receiver)
      MPI_Isend(&t->address, sizeof t->address, MPI_BYTE, t->rank, tag, comm, &d->requests[k]);
    else
      MPI_Irecv(&t->address, sizeof t->address, MPI_BYTE, t->rank, tag, comm, &d->requests[k]);
  }
}

static double trial_letter(const transfer *t) {
  return (double)((t->address.key + (uint64_t)t->address.offset) >> 12);
}

static void copy_letter(ferry_queue *queue, void *to, void *from) {
  ferry_copy_box(queue, (grid_view){to, FERRY_F64}, (grid_view){from, FERRY_F64},
                 (ferry_box){.high = {1, 1, 1}});
}

static bool send_trials(const ferry_exchange *x, endpoint *e) {
  bool sent = true;
  for (transfer *t = e->out.transfers; sent && t < e->out.transfers + e->out.mailbox_count; t++) {
    if (!ferry_mailbox_open(x->to->job, e->queue->device, &t->address, &t->mailbox))
      return false;
    *e->queue->totals = trial_letter(t);
    copy_letter(e->queue, t->mailbox.data, e->queue->totals);
    ferry_queue_signal(e->queue, t->mailbox.sent, x->number);
    sent = ferry_queue_wait(e->queue, NULL);
  }
  return sent;
}

static bool take_trials(const ferry_exchange *x, endpoint *e) {
  bool taken = true;
  for (transfer *t = e->in.transfers; taken && t < e->in.transfers + e->in.mailbox_count; t++) {
    *e->queue->totals = -1;
    copy_letter(e->queue, e->queue->totals, t->mailbox.data);
    taken = ferry_queue_wait(e->queue, NULL) && *e->queue->totals == trial_letter(t) &&
            *t->mailbox.sent == x->number;
    *t->mailbox.taken = x->number;
  }
  return taken;
}

static void address_pieces(direction *d) {
  const transfer *t = d->transfers;
  for (grid_piece *piece = d->list.pieces; piece < d->list.pieces + d->list.count; piece++)
    if (piece->start >= d->kept && piece->start < d->first_by_message) {
      while (piece->start >= t->points.begin + t->points.size)
        t++;
      piece->mailbox = t->mailbox.data;
      piece->mailbox_start = t->points.begin;
    }
}

bool ferry_connect_mailboxes(ferry_exchange *x) {
  const ferry_job *job = x->to->job;
  endpoint *end = x->endpoints + x->endpoint_count;
  x->number = 1;
  for (endpoint *e = x->endpoints; e < end; e++) {
    for (transfer *t = e->in.transfers; t < e->in.transfers + e->in.mailbox_count; t++)
      ferry_mailbox_create(job, e->queue->device, x->paths.mailboxes, t->points.size * x->room,
                           &t->mailbox, &t->address);
    post_addresses(x, (int)(e - x->endpoints), &e->in, true);
    post_addresses(x, (int)(e - x->endpoints), &e->out, false);
  }
  bool works = true;
  for (endpoint *e = x->endpoints; e < end; e++) {
    ferry_wait_all(job, e->in.mailbox_count, e->in.requests);
    ferry_wait_all(job, e->out.mailbox_count, e->out.requests);
    works = works && send_trials(x, e);
  }
  if (ferry_job_max(job, !works) > 0)
    return false;
  for (endpoint *e = x->endpoints; e < end; e++) {
    works = works && take_trials(x, e);
    address_pieces(&e->in);
    address_pieces(&e->out);
  }
  return ferry_job_max(job, !works) == 0;
}
