/* On each device, one kernel packs and one unpacks. Between them, messages or copies go to the
 * neighbours. What a part needs from itself takes only the first. */
#include "exchange.h"

#include "ferry/buffer.h"
#include "ferry/timer.h"

int ferry_point_bytes(const ferry_field *const *fields, int count) {
  int bytes = 0;
  for (int k = 0; k < count; k++)
    bytes += value_bytes(fields[k]->type);
  return bytes;
}

static char *in_buffer(const ferry_exchange *x, const direction *d, int64_t point) {
  return d->buffer + (point - d->kept) * x->point_bytes;
}

static char *in_staging(const ferry_exchange *x, const direction *d, int64_t point) {
  return d->staging + (point - d->first_remote) * x->point_bytes;
}

static void wait_for(const ferry_exchange *x, sem_t *semaphore) {
  ferry_wait_for(semaphore, ferry_spin_seconds(x->to->job));
}

static void post_batch(const ferry_exchange *x, int part, direction *d, int index, bool sending) {
  MPI_Comm comm = ferry_job_private_comm(x->to->job);
  message_batch batch = d->batches[index];
  for (int k = batch.first; k < batch.first + batch.count; k++) {
    transfer t = d->transfers[k];
    char *first = (d->staging ? in_staging : in_buffer)(x, d, t.points.begin);
    int bytes = (int)(t.points.size * x->point_bytes);
    int tag = FERRY_HALO_TAG +
              (sending ? part * FERRY_MOST_DEVICES + t.part : t.part * FERRY_MOST_DEVICES + part);
    if (sending)
      MPI_Isend(first, bytes, MPI_BYTE, t.rank, tag, comm, &d->requests[k]);
    else
      MPI_Irecv(first, bytes, MPI_BYTE, t.rank, tag, comm, &d->requests[k]);
  }
}

void ferry_exchange_open(ferry_exchange *x, const ferry_field *const *from,
                         const ferry_field *const *to, int count) {
  x->from_fields = from;
  x->to_fields = to;
  x->field_count = count;
  x->point_bytes = ferry_point_bytes(from, count);
  for (int part = 0; part < x->endpoint_count; part++) {
    direction *in = &x->endpoints[part].in;
    in->batches_done = 0;
    for (int k = 0; k < in->batch_count; k++)
      post_batch(x, part, in, k, false);
  }
}

/* Hands a device its batches in order: all, or those that are there already. */
static void hand_over(const ferry_exchange *x, direction *in, bool all) {
  for (; in->batches_done < in->batch_count; in->batches_done++) {
    message_batch batch = in->batches[in->batches_done];
    int arrived = true;
    if (all)
      ferry_wait_all(x->to->job, batch.count, &in->requests[batch.first]);
    for (int k = batch.first; !all && arrived && k < batch.first + batch.count; k++)
      MPI_Test(&in->requests[k], &arrived, MPI_STATUS_IGNORE);
    if (!arrived)
      return;
    sem_post(&in->batch_ready);
  }
}

void ferry_exchange_send(ferry_exchange *x) {
  for (int part = 0; part < x->endpoint_count; part++) {
    endpoint *e = &x->endpoints[part];
    for (int k = 0; k < e->out.batch_count; k++) {
      wait_for(x, &e->out.batch_ready);
      post_batch(x, part, &e->out, k, true);
      if (k + 1 < e->out.batch_count)
        hand_over(x, &e->in, false);
    }
  }
}

void ferry_exchange_receive(ferry_exchange *x) {
  for (int part = 0; part < x->endpoint_count; part++)
    hand_over(x, &x->endpoints[part].in, true);
  for (int part = 0; part < x->endpoint_count; part++) {
    direction *out = &x->endpoints[part].out;
    if (out->batch_count)
      ferry_wait_all(x->to->job, out->transfer_count - out->copy_count,
                     &out->requests[out->copy_count]);
  }
}

static void run_packing(const ferry_exchange *x, int part, bool unpack) {
  const endpoint *e = &x->endpoints[part];
  const direction *d = unpack ? &e->in : &e->out;
  grid_packing how = {.device = e->device,
                      .part = part,
                      .list = d->list,
                      .kept = d->kept,
                      .kept_targets = e->in.list.pieces,
                      .from = x->from_fields,
                      .to = x->to_fields,
                      .field_count = x->field_count,
                      .point_bytes = x->point_bytes,
                      .buffer = d->buffer,
                      .unpack = unpack};
  if (d->staging) {
    how.pinned_points = d->batches[unpack ? d->batch_count - 1 : 0].points;
    how.pinned = in_staging(x, d, how.pinned_points.begin);
  }
  if (d->list.points > (unpack ? d->kept : 0))
    ferry_pack(&how);
}

static void charge_link(const ferry_exchange *x, endpoint *e) {
  grid_link link = (has_loopback(x->from) ? x->from : x->to)->division.link;
  int64_t bytes = (e->out.list.points - e->out.kept) * x->point_bytes;
  if (link.byte_seconds > 0 && bytes > 0)
    e->due = ferry_now() + link.latency + link.byte_seconds * (double)bytes;
}

void ferry_exchange_pack(ferry_exchange *x, int part) {
  direction *out = &x->endpoints[part].out;
  run_packing(x, part, false);
  charge_link(x, &x->endpoints[part]);
  if (out->batch_count)
    sem_post(&out->batch_ready);
}

/* Two parts list the copies between them in the same order. */
static void copy_to_part(ferry_exchange *x, int part, int index, ferry_error *error) {
  endpoint *from = &x->endpoints[part];
  const transfer *sent = &from->out.transfers[index];
  endpoint *to = &x->endpoints[sent->part];
  int earlier = 0;
  for (int k = 0; k < index; k++)
    earlier += from->out.transfers[k].part == sent->part;
  const transfer *received = to->in.transfers;
  while (received->part != part || earlier-- > 0)
    received++;
  if (omp_target_memcpy(in_buffer(x, &to->in, received->points.begin),
                        in_buffer(x, &from->out, sent->points.begin),
                        (size_t)(sent->points.size * x->point_bytes), 0, 0, to->device->id,
                        from->device->id) != 0)
    ferry_error_set(error, FERRY_CANNOT_RUN, "a copy from device %d to device %d on %s failed.",
                    from->device->id, to->device->id, to->device->host);
  sem_post(&to->copy_arrived);
}

void ferry_exchange_copy_out(ferry_exchange *x, int part, ferry_error *error) {
  endpoint *e = &x->endpoints[part];
  for (int k = 1; k < e->out.batch_count; k++) {
    ferry_range points = e->out.batches[k].points;
    ferry_copy_from_device(e->device, in_staging(x, &e->out, points.begin),
                           in_buffer(x, &e->out, points.begin), points.size * x->point_bytes,
                           error);
    sem_post(&e->out.batch_ready);
  }
  for (int k = 0; k < e->out.copy_count; k++)
    copy_to_part(x, part, k, error);
}

void ferry_exchange_unpack(ferry_exchange *x, int part, ferry_error *error) {
  endpoint *e = &x->endpoints[part];
  for (int k = 0; k < e->in.batch_count; k++) {
    ferry_range points = e->in.batches[k].points;
    wait_for(x, &e->in.batch_ready);
    if (k + 1 < e->in.batch_count)
      ferry_copy_to_device(e->device, in_buffer(x, &e->in, points.begin),
                           in_staging(x, &e->in, points.begin), points.size * x->point_bytes,
                           error);
  }
  for (int k = 0; k < e->in.copy_count; k++)
    wait_for(x, &e->copy_arrived);
  while (e->due > 0 && ferry_now() < e->due)
    sched_yield();
  run_packing(x, part, true);
}

static void start_part(void *exchange, int part, ferry_error *error) {
  ferry_exchange_pack(exchange, part);
  ferry_exchange_copy_out(exchange, part, error);
}

static void finish_part(void *exchange, int part, ferry_error *error) {
  ferry_exchange_unpack(exchange, part, error);
}

void ferry_exchange_start(ferry_exchange *exchange, const ferry_field *const *from,
                          const ferry_field *const *to, int count, ferry_error *error) {
  ferry_exchange_open(exchange, from, to, count);
  ferry_for_parts(exchange->to->job, exchange->from->part_count, start_part, exchange, error);
  ferry_exchange_send(exchange);
}

void ferry_exchange_finish(ferry_exchange *exchange, ferry_error *error) {
  ferry_exchange_receive(exchange);
  ferry_for_parts(exchange->to->job, exchange->to->part_count, finish_part, exchange, error);
}

static void play_role_in_both(void *context, int thread, ferry_error *error) {
  const field_exchange *both = context;
  if (thread == 0) {
    ferry_exchange_send(both[0].exchange);
    ferry_exchange_send(both[1].exchange);
    ferry_exchange_receive(both[0].exchange);
    ferry_exchange_receive(both[1].exchange);
    return;
  }
  ferry_exchange *x = both[(thread - 1) % 2].exchange;
  int part = (thread - 1) / 2;
  if (part < x->endpoint_count) {
    start_part(x, part, error);
    finish_part(x, part, error);
  }
}

/* A CPU has no launches to wait for. */
static bool repays_a_thread(const ferry_exchange *x) {
  const endpoint *e = x->endpoints;
  return x->endpoint_count && e->device->kind != FERRY_HOST &&
         (e->in.list.count || e->out.list.count);
}

void ferry_exchange_both(const field_exchange both[2], ferry_error *error) {
  ferry_exchange *first = both[0].exchange, *second = both[1].exchange;
  if (repays_a_thread(first) && repays_a_thread(second)) {
    for (int k = 0; k < 2; k++)
      ferry_exchange_open(both[k].exchange, &both[k].from, &both[k].to, 1);
    int parts = (int)greater(first->endpoint_count, second->endpoint_count);
    ferry_for_parts(first->to->job, overlap_threads(parts), play_role_in_both, (void *)both, error);
    return;
  }
  for (int k = 0; k < 2; k++)
    ferry_exchange_start(both[k].exchange, &both[k].from, &both[k].to, 1, error);
  ferry_exchange_finish(first, error);
  ferry_exchange_finish(second, error);
}
