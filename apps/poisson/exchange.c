/* The device buffer is [received | kept | sent]. Packing fills the last two, and unpacking reads
 * the first two, so what a rank needs from itself never leaves the device. */
#include "exchange.h"

#include "base/base.h"
#include "ferry/buffer.h"
#include "job/job.h"
#include "overlap.h"

#include <stdlib.h>

enum { LONGEST_MESSAGE = 1 << 30, HALO_TAG = 1 }; /* MPI counts in int */

typedef struct {
  int peer, bytes;
  int64_t offset;
} message;

/* The sending or the receiving half. */
typedef struct {
  part_list list;
  message *messages; /* NULL to count only */
  int message_count;
  int64_t remote_bytes;
  packing packing;
  char *on_device, *for_mpi; /* the part that crosses to or from other ranks */
} half;

struct exchange {
  const engine *engine;
  half sending, receiving;
  char *buffer, *staging;
  MPI_Request *requests;
};

static void add_messages(half *h, int peer, int64_t bytes) {
  ferry_chunks pieces =
      ferry_chunks_of_size((ferry_range){h->remote_bytes, bytes}, LONGEST_MESSAGE);
  for (int64_t k = 0; k < pieces.count; k++, h->message_count++) {
    ferry_range piece = ferry_chunk(pieces, k);
    if (h->messages)
      h->messages[h->message_count] = (message){peer, (int)piece.size, piece.begin};
  }
  h->remote_bytes += bytes;
}

static void survey(const engine *e, const grid *from, const grid *to, bool sending, half *h) {
  int me = ferry_job_rank(e->job);
  *h = (half){.list.parts = h->list.parts, .messages = h->messages};
  if (sending)
    overlap_list((route){from, to, me, me}, true, &h->list);
  for (int peer = 0; peer < ferry_job_ranks(e->job); peer++) {
    int64_t before = h->list.values;
    if (peer != me)
      overlap_list((route){from, to, sending ? me : peer, sending ? peer : me}, sending, &h->list);
    add_messages(h, peer, (h->list.values - before) * e->kernels->size);
  }
  if (!sending)
    overlap_list((route){from, to, me, me}, false, &h->list);
}

static bool plan(const engine *e, const grid *from, const grid *to, bool sending, half *h,
                 ferry_error *error) {
  survey(e, from, to, sending, h);
  if (h->list.count == 0)
    return true;
  int64_t table_bytes = h->list.count * (int64_t)sizeof(packed_part);
  h->list.parts = ferry_allocate(h->list.count, sizeof(packed_part), error);
  h->messages = ferry_allocate(h->message_count, sizeof(message), error);
  void *table = ferry_device_alloc(e->device, table_bytes, error);
  survey(e, from, to, sending, h);
  h->packing = (packing){e->device, table, h->list.count, h->list.values};
  return !error->status &&
         ferry_copy_to_device(e->device, table, h->list.parts, table_bytes, error);
}

static bool allocate_buffers(exchange *x, ferry_error *error) {
  const engine *e = x->engine;
  half *in = &x->receiving, *out = &x->sending;
  int64_t bytes = in->remote_bytes + out->list.values * e->kernels->size;
  if (bytes == 0)
    return true;
  x->buffer = ferry_device_alloc(e->device, bytes, error);
  x->requests = ferry_allocate(in->message_count + out->message_count, sizeof(MPI_Request), error);
  if (!e->direct_halos && exchange_has_messages(x))
    x->staging = ferry_pinned_alloc(e->device, in->remote_bytes + out->remote_bytes, error);
  if (error->status)
    return false;
  in->packing.buffer = in->on_device = x->buffer;
  out->packing.buffer = x->buffer + in->remote_bytes;
  out->on_device = x->buffer + bytes - out->remote_bytes;
  in->for_mpi = x->staging ? x->staging : in->on_device;
  out->for_mpi = x->staging ? x->staging + in->remote_bytes : out->on_device;
  return true;
}

exchange *exchange_create(const engine *e, const grid *from, const grid *to, ferry_error *error) {
  exchange *x = ferry_allocate(1, sizeof *x, error);
  if (!x)
    return NULL;
  x->engine = e;
  if (plan(e, from, to, true, &x->sending, error) &&
      plan(e, from, to, false, &x->receiving, error) && allocate_buffers(x, error))
    return x;
  exchange_destroy(x);
  return NULL;
}

static void forget(const ferry_device *device, half *h) {
  ferry_device_free(device, (void *)h->packing.parts);
  free(h->list.parts);
  free(h->messages);
}

void exchange_destroy(exchange *x) {
  if (!x)
    return;
  forget(x->engine->device, &x->sending);
  forget(x->engine->device, &x->receiving);
  ferry_device_free(x->engine->device, x->buffer);
  ferry_pinned_free(x->engine->device, x->staging);
  free((void *)x->requests);
  free(x);
}

double exchange_bytes(const engine *e, const grid *from, const grid *to) {
  half in = {0}, out = {0};
  survey(e, from, to, false, &in);
  survey(e, from, to, true, &out);
  return (double)in.remote_bytes + (double)out.list.values * e->kernels->size;
}

bool exchange_has_messages(const exchange *x) {
  return x->sending.message_count + x->receiving.message_count > 0;
}

void exchange_start(exchange *x, const void *from_field, ferry_error *error) {
  const engine *e = x->engine;
  const half *in = &x->receiving, *out = &x->sending;
  MPI_Comm comm = ferry_job_comm(e->job);
  for (int k = 0; k < in->message_count; k++) {
    const message *m = &in->messages[k];
    MPI_Irecv(in->for_mpi + m->offset, m->bytes, MPI_BYTE, m->peer, HALO_TAG, comm,
              &x->requests[k]);
  }
  if (out->packing.values)
    e->kernels->pack(&out->packing, (void *)from_field, false);
  if (x->staging)
    ferry_copy_from_device(e->device, out->for_mpi, out->on_device, out->remote_bytes, error);
  for (int k = 0; k < out->message_count; k++) {
    const message *m = &out->messages[k];
    MPI_Isend(out->for_mpi + m->offset, m->bytes, MPI_BYTE, m->peer, HALO_TAG, comm,
              &x->requests[in->message_count + k]);
  }
}

void exchange_finish(exchange *x, void *to_field, ferry_error *error) {
  const engine *e = x->engine;
  const half *in = &x->receiving;
  ferry_wait_all(e->job, in->message_count + x->sending.message_count, x->requests);
  if (x->staging)
    ferry_copy_to_device(e->device, in->on_device, in->for_mpi, in->remote_bytes, error);
  if (in->packing.values)
    e->kernels->pack(&in->packing, to_field, true);
}

void exchange_halos(exchange *x, void *field, ferry_error *error) {
  exchange_start(x, field, error);
  exchange_finish(x, field, error);
}
