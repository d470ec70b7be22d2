/* The lists, messages and buffers of an exchange. */
#include "exchange.h"

#include "ferry/buffer.h"

#include <stdlib.h>

enum {
  BATCH_BYTES = 256 << 10, /* a batch takes longer to copy than a copy takes to start */
  MOST_CUTS = 4,
  SIDE_CASES = 3 * 3 * 3
};

typedef enum { SAME_DEVICE, OTHER_DEVICE, OTHER_RANK } distance;

typedef struct {
  const ferry_exchange *exchange;
  int part;
  bool sending;
  distance wanted;
  direction *found;
} neighbour_search;

/* Under a loopback, the rank stands in for its neighbours, and for the one that gathers a grid. */
static distance distance_of(const neighbour_search *s, int rank, int part, const int *beyond) {
  const ferry_grid *from = s->exchange->from, *to = s->exchange->to;
  if (rank != ferry_job_rank(to->job))
    return OTHER_RANK;
  if (has_loopback(from) != has_loopback(to) || (beyond && (beyond[0] || beyond[1] || beyond[2])))
    return to->options.path == FERRY_HALOS_STAGED ? OTHER_RANK : OTHER_DEVICE;
  return part == s->part ? SAME_DEVICE : OTHER_DEVICE;
}

/* Both ends cut a long message alike. */
static void add_transfers(const neighbour_search *s, int rank, int part, ferry_range points) {
  const ferry_exchange *x = s->exchange;
  int64_t longest = points.size;
  if (s->wanted == OTHER_RANK && x->to->options.path == FERRY_HALOS_STAGED)
    longest = groups_of(longest, clamped(points.size * x->room / BATCH_BYTES, 1, MOST_CUTS));
  if (s->wanted == OTHER_RANK)
    longest = rounded_up(lesser(longest, FERRY_LONGEST_MESSAGE / x->room), PACKED_BLOCK);

  direction *d = s->found;
  for (int64_t done = 0; done < points.size; done += longest, d->transfer_count++)
    if (d->transfers)
      d->transfers[d->transfer_count] =
          (transfer){rank, part, {points.begin + done, lesser(longest, points.size - done)}};
}

static void list_route(const neighbour_search *s, int rank, int part, ferry_box theirs,
                       const int *beyond) {
  const ferry_grid *from = s->exchange->from, *to = s->exchange->to;
  const grid_part *mine = &(s->sending ? from : to)->parts[s->part];
  if (distance_of(s, rank, part, beyond) != s->wanted)
    return;
  grid_route route = {.to = to,
                      .same_grid = from == to,
                      .sender = s->sending ? mine->box : theirs,
                      .receiver = s->sending ? theirs : mine->box,
                      .beyond = beyond};
  piece_list *list = &s->found->list;
  int64_t before = list->points;
  ferry_route_list(&route, s->sending, mine->stride, list);
  list->points = rounded_up(list->points, PACKED_BLOCK);
  if (s->wanted != SAME_DEVICE)
    add_transfers(s, rank, part, (ferry_range){before, list->points - before});
}

static void list_routes_with_cell(void *context, const int *cell) {
  const neighbour_search *s = context;
  const ferry_grid *from = s->exchange->from, *to = s->exchange->to;
  const grid_division *theirs = &(s->sending ? to : from)->division;
  int rank = ferry_cell_rank(theirs, cell);
  if (rank != ferry_job_rank(to->job) && s->wanted != OTHER_RANK)
    return;

  ferry_box parts[FERRY_MOST_DEVICES];
  int devices = theirs->has_one_part ? 1 : ferry_job_device_count_of(to->job, rank);
  int count = ferry_split_share(ferry_cell_box(theirs, cell), devices, parts);
  bool by_sides = has_loopback(from) && has_loopback(to);
  for (int part = 0; part < count; part++)
    for (int k = 0; k < (by_sides ? SIDE_CASES : 1); k++)
      list_route(s, rank, part, parts[part],
                 by_sides ? (int[AXES]){k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1} : NULL);
}

/* Counts, and fills in the pieces and transfers if there is room for them. */
static void list_routes(const ferry_exchange *x, int part, bool sending, direction *d) {
  const ferry_grid *mine = sending ? x->from : x->to, *theirs = sending ? x->to : x->from;
  d->list.count = d->list.points = d->transfer_count = 0;
  for (int k = SAME_DEVICE; k <= OTHER_RANK && part < mine->part_count; k++) {
    neighbour_search search = {
        .exchange = x, .part = part, .sending = sending, .wanted = (distance)k, .found = d};
    ferry_cells_near(&theirs->division, x->to->division.axes, mine->parts[part].box, x->to->halo,
                     list_routes_with_cell, &search);
    if (k == SAME_DEVICE)
      d->kept = d->list.points;
    if (k == OTHER_DEVICE) {
      d->first_remote = d->list.points;
      d->copy_count = d->transfer_count;
    }
  }
}

static void form_batches(const ferry_exchange *x, direction *d) {
  bool staged = x->to->options.path == FERRY_HALOS_STAGED;
  message_batch *last = NULL;
  for (int k = d->copy_count; k < d->transfer_count; k++) {
    if (!last || (staged && last->points.size * x->room >= BATCH_BYTES)) {
      last = &d->batches[d->batch_count++];
      *last = (message_batch){.first = k, .points.begin = d->transfers[k].points.begin};
    }
    last->count++;
    last->points.size += d->transfers[k].points.size;
    d->requests[k] = MPI_REQUEST_NULL;
  }
}

static void plan_direction(ferry_exchange *x, int part, bool sending, ferry_error *error) {
  endpoint *e = &x->endpoints[part];
  direction *d = sending ? &e->out : &e->in;
  list_routes(x, part, sending, d);
  if (d->list.count == 0)
    return;
  int64_t table_bytes = d->list.count * (int64_t)sizeof(grid_piece);
  grid_piece *on_host = d->list.pieces = ferry_allocate(d->list.count, sizeof(grid_piece), error);
  d->transfers = ferry_allocate(d->transfer_count, sizeof(transfer), error);
  d->requests = ferry_allocate(d->transfer_count, sizeof(MPI_Request), error);
  d->batches = ferry_allocate(d->transfer_count, sizeof(message_batch), error);
  list_routes(x, part, sending, d);
  d->list.pieces = ferry_device_alloc(e->device, table_bytes, error);
  if (!error->status &&
      ferry_copy_to_device(e->device, d->list.pieces, on_host, table_bytes, error))
    form_batches(x, d);
  free(on_host);

  if (d->batch_count && x->to->options.path == FERRY_HALOS_STAGED)
    d->staging = ferry_pinned_alloc(e->device, (d->list.points - d->first_remote) * x->room, error);
  if (d->copy_count || d->batch_count > (d->staging != NULL))
    d->buffer = ferry_device_alloc(e->device, (d->list.points - d->kept) * x->room, error);
}

ferry_exchange *ferry_exchange_create(const ferry_grid *from, const ferry_grid *to, int point_bytes,
                                      ferry_error *error) {
  int count = (int)greater(from->part_count, to->part_count);
  ferry_exchange *x = ferry_allocate(1, sizeof *x + (size_t)count * sizeof(endpoint), error);
  if (!x)
    return NULL;
  *x = (ferry_exchange){.from = from, .to = to, .room = point_bytes};
  for (int part = 0; part < count && !error->status; part++) {
    endpoint *e = &x->endpoints[x->endpoint_count++];
    e->device = ferry_job_device(to->job, part);
    sem_init(&e->copy_arrived, 0, 0);
    sem_init(&e->in.batch_ready, 0, 0);
    sem_init(&e->out.batch_ready, 0, 0);
    plan_direction(x, part, false, error);
    plan_direction(x, part, true, error);
  }
  if (!error->status)
    return x;
  ferry_exchange_destroy(x);
  return NULL;
}

static void release_direction(const ferry_job *job, const ferry_device *device, direction *d) {
  for (int k = 0; k < d->batch_count; k++)
    ferry_wait_all(job, d->batches[k].count, &d->requests[d->batches[k].first]);
  ferry_device_free(device, d->list.pieces);
  ferry_device_free(device, d->buffer);
  ferry_pinned_free(device, d->staging);
  free(d->transfers);
  free((void *)d->requests);
  free(d->batches);
  sem_destroy(&d->batch_ready);
}

void ferry_exchange_destroy(ferry_exchange *exchange) {
  for (int part = 0; exchange && part < exchange->endpoint_count; part++) {
    endpoint *e = &exchange->endpoints[part];
    release_direction(exchange->to->job, e->device, &e->in);
    release_direction(exchange->to->job, e->device, &e->out);
    sem_destroy(&e->copy_arrived);
  }
  free(exchange);
}

int ferry_exchange_room(const ferry_exchange *exchange) {
  return exchange->room;
}

bool ferry_exchange_travels(const ferry_exchange *exchange) {
  bool travels = false;
  for (int part = 0; part < exchange->endpoint_count; part++)
    travels |= exchange->endpoints[part].in.transfer_count > 0 ||
               exchange->endpoints[part].out.transfer_count > 0;
  return travels;
}
