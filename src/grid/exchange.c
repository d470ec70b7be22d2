/* On each device, a kernel per field packs, one message or copy goes to each neighbour, and a
 * kernel per field unpacks. A point's values of all fields lie together.
 *
 * A device's buffer is [from ranks | from devices | kept | to devices | to ranks]. Packing fills
 * the last three and unpacking reads the first three, so what a part needs from itself stays put.
 */
#include "grid.h"

#include "ferry/buffer.h"

#include <stdlib.h>

typedef enum { OTHER_RANK, OTHER_DEVICE, SAME_DEVICE } distance;

/* All that goes one way between a part of this rank and one other part. */
typedef struct {
  int rank, part;
  ferry_range points; /* in the buffer */
} transfer;

/* What a device sends, or what it receives. */
typedef struct {
  piece_list list; /* its pieces end up on the device */
  int64_t start;   /* in the buffer */
  transfer *transfers;
  int transfer_count;
  ferry_range remote; /* the points that cross between ranks */
  char *staging;
} direction;

typedef struct {
  const ferry_device *device;
  direction out, in;
  char *buffer;
} endpoint;

struct ferry_exchange {
  const ferry_grid *from, *to;
  int room, point_bytes; /* the most for each point, and what is under way */
  MPI_Request *requests;
  int most_requests, request_count;
  int endpoint_count;
  endpoint endpoints[];
};

typedef struct {
  const ferry_exchange *exchange;
  int part;
  bool sending;
  distance wanted;
  direction *found;
} neighbour_search;

static void list_routes_with_cell(void *context, const int *cell) {
  const neighbour_search *s = context;
  const ferry_grid *from = s->exchange->from, *to = s->exchange->to;
  const grid_part *mine = &(s->sending ? from : to)->parts[s->part];
  const grid_division *theirs = &(s->sending ? to : from)->division;
  int rank = ferry_cell_rank(theirs, cell);
  if ((rank != ferry_job_rank(to->job)) != (s->wanted == OTHER_RANK))
    return;

  ferry_box parts[FERRY_MOST_DEVICES];
  int devices = theirs->has_one_part ? 1 : ferry_job_device_count_of(to->job, rank);
  int count = ferry_split_share(ferry_cell_box(theirs, cell), devices, parts);
  direction *d = s->found;
  for (int part = 0; part < count; part++) {
    grid_route route = {.to = to,
                        .same_grid = from == to,
                        .sender = s->sending ? mine->box : parts[part],
                        .receiver = s->sending ? parts[part] : mine->box};
    int64_t before = d->list.points;
    if (s->wanted == OTHER_RANK || (part == s->part) == (s->wanted == SAME_DEVICE))
      ferry_route_list(&route, s->sending, mine->stride, &d->list);
    if (d->list.points > before && s->wanted != SAME_DEVICE && d->transfers)
      d->transfers[d->transfer_count] =
          (transfer){rank, part, {d->start + before, d->list.points - before}};
    d->transfer_count += d->list.points > before && s->wanted != SAME_DEVICE;
  }
}

/* Counts, and fills in the pieces and transfers if there is room for them. Returns where the kept
 * points begin. */
static int64_t list_routes(const ferry_exchange *x, int part, bool sending, direction *d) {
  const ferry_grid *mine = sending ? x->from : x->to, *theirs = sending ? x->to : x->from;
  int64_t kept = d->list.count = d->list.points = d->transfer_count = 0;
  for (int k = OTHER_RANK; k <= SAME_DEVICE && part < mine->part_count; k++) {
    neighbour_search search = {.exchange = x,
                               .part = part,
                               .sending = sending,
                               .wanted = (distance)(sending ? SAME_DEVICE - k : k),
                               .found = d};
    int64_t before = d->list.points;
    ferry_cells_near(&theirs->division, x->to->division.axes, mine->parts[part].box, x->to->halo,
                     list_routes_with_cell, &search);
    if (search.wanted == OTHER_RANK)
      d->remote = (ferry_range){d->start + before, d->list.points - before};
    kept = search.wanted == SAME_DEVICE ? before : kept;
  }
  return kept;
}

static int64_t plan_direction(ferry_exchange *x, int part, bool sending, ferry_error *error) {
  endpoint *e = &x->endpoints[part];
  direction *d = sending ? &e->out : &e->in;
  int64_t kept = list_routes(x, part, sending, d);
  if (d->list.count == 0)
    return kept;
  int64_t table_bytes = d->list.count * (int64_t)sizeof(grid_piece);
  grid_piece *on_host = d->list.pieces = ferry_allocate(d->list.count, sizeof(grid_piece), error);
  d->transfers = ferry_allocate(d->transfer_count, sizeof(transfer), error);
  list_routes(x, part, sending, d);
  d->list.pieces = ferry_device_alloc(e->device, table_bytes, error);
  if (!error->status)
    ferry_copy_to_device(e->device, d->list.pieces, on_host, table_bytes, error);
  free(on_host);

  if (d->remote.size && x->to->options.path == FERRY_HALOS_STAGED)
    d->staging = ferry_pinned_alloc(e->device, d->remote.size * x->room, error);
  if (d->remote.size)
    x->most_requests += d->transfer_count + (int)(d->remote.size * x->room / FERRY_LONGEST_MESSAGE);
  return kept;
}

ferry_exchange *ferry_exchange_create(const ferry_grid *from, const ferry_grid *to, int point_bytes,
                                      ferry_error *error) {
  int count = (int)greater(from->part_count, to->part_count);
  ferry_exchange *x = ferry_allocate(1, sizeof *x + (size_t)count * sizeof(endpoint), error);
  if (!x)
    return NULL;
  *x = (ferry_exchange){.from = from, .to = to, .room = point_bytes, .endpoint_count = count};
  for (int part = 0; part < count && !error->status; part++) {
    endpoint *e = &x->endpoints[part];
    e->device = ferry_job_device(to->job, part);
    e->out.start = plan_direction(x, part, false, error);
    plan_direction(x, part, true, error);
    int64_t points = e->out.start + e->out.list.points;
    if (points && !error->status)
      e->buffer = ferry_device_alloc(e->device, points * point_bytes, error);
  }
  x->requests = ferry_allocate(x->most_requests, sizeof(MPI_Request), error);
  if (!error->status)
    return x;
  ferry_exchange_destroy(x);
  return NULL;
}

void ferry_exchange_destroy(ferry_exchange *exchange) {
  if (!exchange)
    return;
  ferry_wait_all(exchange->to->job, exchange->request_count, exchange->requests);
  for (int k = 0; k < 2 * exchange->endpoint_count; k++) {
    endpoint *e = &exchange->endpoints[k / 2];
    direction *d = k % 2 ? &e->out : &e->in;
    ferry_device_free(e->device, d->list.pieces);
    ferry_pinned_free(e->device, d->staging);
    free(d->transfers);
    if (k % 2)
      ferry_device_free(e->device, e->buffer);
  }
  free((void *)exchange->requests);
  free(exchange);
}

int ferry_exchange_room(const ferry_exchange *exchange) {
  return exchange->room;
}

bool ferry_exchange_has_messages(const ferry_exchange *exchange) {
  return exchange->most_requests > 0;
}

/* Every value is aligned to its size. */
static int offset_of_field(const ferry_field *const *fields, int index) {
  int64_t offset = 0;
  for (int k = 0; k <= index; k++)
    offset = rounded_up(offset, value_bytes(fields[k]->type)) +
             (k < index ? value_bytes(fields[k]->type) : 0);
  return (int)offset;
}

int ferry_point_bytes(const ferry_field *const *fields, int count) {
  int64_t widest = sizeof(float);
  for (int k = 0; k < count; k++)
    widest = greater(widest, value_bytes(fields[k]->type));
  return (int)rounded_up(offset_of_field(fields, count - 1) + 1, widest);
}

typedef struct {
  const ferry_exchange *exchange;
  const ferry_field *const *fields;
  int count;
} cargo;

static void pack_fields(const cargo *c, int part, bool unpack) {
  const endpoint *e = &c->exchange->endpoints[part];
  const direction *d = unpack ? &e->in : &e->out;
  int bytes = c->exchange->point_bytes;
  for (int k = 0; k < c->count && d->list.points; k++)
    ferry_pack(e->device, d->list, c->fields[k]->values[part], c->fields[k]->type,
               e->buffer + d->start * bytes + offset_of_field(c->fields, k), bytes, unpack);
}

static void copy_to_device_of(const ferry_exchange *x, int part, const transfer *sent,
                              ferry_error *error) {
  const endpoint *from = &x->endpoints[part], *to = &x->endpoints[sent->part];
  const transfer *received = to->in.transfers;
  while (received->rank != sent->rank || received->part != part)
    received++;
  size_t bytes = (size_t)x->point_bytes;
  if (omp_target_memcpy(to->buffer, from->buffer, (size_t)sent->points.size * bytes,
                        (size_t)received->points.begin * bytes, (size_t)sent->points.begin * bytes,
                        to->device->id, from->device->id) != 0)
    ferry_error_set(error, FERRY_CANNOT_RUN, "a copy from device %d to device %d on %s failed.",
                    from->device->id, to->device->id, to->device->host);
}

static void pack_and_copy_out(void *context, int part, ferry_error *error) {
  const ferry_exchange *x = ((const cargo *)context)->exchange;
  const endpoint *e = &x->endpoints[part];
  pack_fields(context, part, false);
  if (e->out.staging)
    ferry_copy_from_device(e->device, e->out.staging,
                           e->buffer + e->out.remote.begin * x->point_bytes,
                           e->out.remote.size * x->point_bytes, error);
  for (int k = 0; k < e->out.transfer_count; k++)
    if (e->out.transfers[k].rank == ferry_job_rank(x->to->job))
      copy_to_device_of(x, part, &e->out.transfers[k], error);
}

static void copy_in_and_unpack(void *context, int part, ferry_error *error) {
  const ferry_exchange *x = ((const cargo *)context)->exchange;
  const endpoint *e = &x->endpoints[part];
  if (e->in.staging)
    ferry_copy_to_device(e->device, e->buffer + e->in.remote.begin * x->point_bytes, e->in.staging,
                         e->in.remote.size * x->point_bytes, error);
  pack_fields(context, part, true);
}

static void post_messages(ferry_exchange *x, int part, bool sending) {
  const endpoint *e = &x->endpoints[part];
  const direction *d = sending ? &e->out : &e->in;
  MPI_Comm comm = ferry_job_private_comm(x->to->job);
  for (int k = 0; k < d->transfer_count; k++) {
    transfer t = d->transfers[k];
    if (t.rank == ferry_job_rank(x->to->job))
      continue;
    char *first = d->staging ? d->staging + (t.points.begin - d->remote.begin) * x->point_bytes
                             : e->buffer + t.points.begin * x->point_bytes;
    int tag = FERRY_HALO_TAG +
              (sending ? part * FERRY_MOST_DEVICES + t.part : t.part * FERRY_MOST_DEVICES + part);
    int64_t total = t.points.size * x->point_bytes;
    for (int64_t done = 0; done < total; done += FERRY_LONGEST_MESSAGE) {
      int bytes = (int)lesser(total - done, FERRY_LONGEST_MESSAGE);
      MPI_Request *request = &x->requests[x->request_count++];
      if (sending)
        MPI_Isend(first + done, bytes, MPI_BYTE, t.rank, tag, comm, request);
      else
        MPI_Irecv(first + done, bytes, MPI_BYTE, t.rank, tag, comm, request);
    }
  }
}

void ferry_exchange_start(ferry_exchange *exchange, const ferry_field *const *from, int count,
                          ferry_error *error) {
  exchange->point_bytes = ferry_point_bytes(from, count);
  for (int part = 0; part < exchange->endpoint_count; part++)
    post_messages(exchange, part, false);
  ferry_for_parts(exchange->to->job, exchange->from->part_count, pack_and_copy_out,
                  &(cargo){exchange, from, count}, error);
  for (int part = 0; part < exchange->endpoint_count; part++)
    post_messages(exchange, part, true);
}

void ferry_exchange_finish(ferry_exchange *exchange, const ferry_field *const *to, int count,
                           ferry_error *error) {
  ferry_wait_all(exchange->to->job, exchange->request_count, exchange->requests);
  exchange->request_count = 0;
  ferry_for_parts(exchange->to->job, exchange->to->part_count, copy_in_and_unpack,
                  &(cargo){exchange, to, count}, error);
}
