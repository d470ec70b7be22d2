/* The lists, messages and buffers of an exchange. */
#include "exchange.h"

#include <stdlib.h>

enum {
  BATCH_BYTES = 256 << 10, /* a batch takes longer to copy than a copy takes to start */
  MOST_CUTS = 4,
  SIDE_CASES = 3 * 3 * 3
};

typedef enum { SAME_DEVICE, BY_MAILBOX, BY_MESSAGE } distance;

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
  halo_paths paths = s->exchange->paths;
  bool is_own = rank == ferry_job_rank(to->job) && has_loopback(from) == has_loopback(to) &&
                !(beyond && (beyond[0] || beyond[1] || beyond[2]));
  if (is_own && part == s->part)
    return SAME_DEVICE;
  return paths.mailboxes && (is_own || (paths.by_node && ferry_is_on_this_node(to->job, rank)))
             ? BY_MAILBOX
             : BY_MESSAGE;
}

/* Both ends cut a long message alike. */
static void add_transfers(const neighbour_search *s, int rank, int part, ferry_range points) {
  const ferry_exchange *x = s->exchange;
  int64_t longest = points.size;
  if (s->wanted == BY_MESSAGE && !x->paths.direct)
    longest = groups_of(longest, clamped(points.size * x->room / BATCH_BYTES, 1, MOST_CUTS));
  if (s->wanted == BY_MESSAGE)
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
                      .spared = s->exchange->spared,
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
  const grid_decomposition *theirs = &(s->sending ? to : from)->decomposition;
  int rank = ferry_cell_rank(theirs, cell);
  if (rank != ferry_job_rank(to->job) && s->wanted == SAME_DEVICE)
    return;

  ferry_box parts[FERRY_MOST_DEVICES];
  int devices = theirs->has_one_part ? 1 : ferry_job_device_count_of(to->job, rank);
  int count = ferry_split_subdomain(ferry_cell_box(theirs, cell), devices, parts);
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
  for (int k = SAME_DEVICE; k <= BY_MESSAGE && part < mine->part_count; k++) {
    neighbour_search search = {
        .exchange = x, .part = part, .sending = sending, .wanted = (distance)k, .found = d};
    ferry_cells_near(&theirs->decomposition, x->to->decomposition.axes, mine->parts[part].box,
                     x->to->halo, list_routes_with_cell, &search);
    if (k == SAME_DEVICE)
      d->kept = d->list.points;
    if (k == BY_MAILBOX) {
      d->first_by_message = d->list.points;
      d->mailbox_count = d->transfer_count;
    }
  }
}

static void form_batches(const ferry_exchange *x, direction *d) {
  message_batch *last = NULL;
  for (int k = d->mailbox_count; k < d->transfer_count; k++) {
    if (!last || (!x->paths.direct && last->points.size * x->room >= BATCH_BYTES)) {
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
  d->list.pieces = ferry_allocate(d->list.count, sizeof(grid_piece), error);
  d->transfers = ferry_allocate(d->transfer_count, sizeof(transfer), error);
  d->requests = ferry_allocate(d->transfer_count, sizeof(MPI_Request), error);
  d->batches = ferry_allocate(d->transfer_count, sizeof(message_batch), error);
  if (error->status)
    return;
  list_routes(x, part, sending, d);
  form_batches(x, d);
  x->travels |= d->transfer_count > 0;

  int64_t bytes = (d->list.points - d->first_by_message) * x->room;
  if (d->batch_count && !x->paths.direct)
    d->staging = ferry_pinned_alloc(e->queue->device, bytes, error);
  if (d->batch_count > (d->staging != NULL))
    d->buffer = ferry_device_alloc(e->queue->device, bytes, error);
}

static ferry_exchange *plan_exchange(ferry_exchange draft, ferry_error *error) {
  int count = (int)greater(draft.from->part_count, draft.to->part_count);
  ferry_exchange *x = ferry_allocate(1, sizeof *x + (size_t)count * sizeof(endpoint), error);
  if (x)
    *x = draft;
  for (int part = 0; x && part < count && !error->status; part++) {
    x->endpoints[x->endpoint_count++].queue = ferry_job_queue(x->to->job, part);
    plan_direction(x, part, false, error);
    plan_direction(x, part, true, error);
  }
  return x;
}

static void upload_pieces(ferry_queue *queue, direction *d, ferry_error *error) {
  int64_t bytes = d->list.count * (int64_t)sizeof(grid_piece);
  if (bytes)
    d->pieces_on_device = ferry_queue_upload(queue, d->list.pieces, bytes, error);
}

static void refuse_path(const ferry_grid *grid, ferry_error *error) {
  ferry_error_set(error, FERRY_CANNOT_RUN, "%s halos failed their trial. They need %s. Use auto.",
                  ferry_halo_path_name(grid->options.path),
                  grid->options.path == FERRY_HALOS_IPC
                      ? "NVIDIA GPUs that reach each other, and ranks that see each other's"
                      : "System V shared memory that the devices can reach");
}

/* Mailboxes last as long as the job, so they are not for copies of whole large fields. */
static ferry_exchange *create(const ferry_grid *from, ferry_grid *to, int spared, int point_bytes,
                              ferry_error *error) {
  const grid_axis *axes = to->decomposition.axes;
  bool is_large =
      axes[0].points * axes[1].points * axes[2].points / ferry_job_ranks(to->job) > 1 << 20;
  ferry_exchange draft = {.from = from, .to = to, .paths = to->paths, .room = point_bytes}, *x;
  draft.spared = spared;
  if (from != to && is_large)
    draft.paths.mailboxes = FERRY_NO_MAILBOX;
  for (;;) {
    x = plan_exchange(draft, error);
    if (!ferry_job_agree(to->job, error) || !draft.paths.mailboxes || ferry_connect_mailboxes(x))
      break;
    ferry_exchange_destroy(x);
    if (draft.paths.insists) {
      refuse_path(to, error);
      return NULL;
    }
    draft.paths.mailboxes--;
    ferry_grid_set_paths(to, draft.paths);
  }
  for (int part = 0; !error->status && part < x->endpoint_count; part++) {
    upload_pieces(x->endpoints[part].queue, &x->endpoints[part].in, error);
    upload_pieces(x->endpoints[part].queue, &x->endpoints[part].out, error);
  }
  if (ferry_job_agree(to->job, error))
    return x;
  ferry_exchange_destroy(x);
  return NULL;
}

ferry_exchange *ferry_exchange_create(const ferry_grid *from, ferry_grid *to, int point_bytes,
                                      ferry_error *error) {
  return create(from, to, 0, point_bytes, error);
}

ferry_exchange *ferry_exchange_create_shallow(ferry_grid *grid, int layers, int point_bytes,
                                              ferry_error *error) {
  return create(grid, grid, grid->options.halo - layers, point_bytes, error);
}

static void release_direction(const ferry_job *job, const ferry_device *device, direction *d) {
  for (int k = 0; k < d->batch_count; k++)
    ferry_wait_all(job, d->batches[k].count, &d->requests[d->batches[k].first]);
  for (int k = 0; d->transfers && k < d->mailbox_count; k++)
    ferry_mailbox_release(&d->transfers[k].mailbox);
  ferry_device_free(device, d->pieces_on_device);
  ferry_device_free(device, d->buffer);
  ferry_pinned_free(device, d->staging);
  free(d->list.pieces);
  free(d->transfers);
  free((void *)d->requests);
  free(d->batches);
}

void ferry_exchange_destroy(ferry_exchange *exchange) {
  for (int part = 0; exchange && part < exchange->endpoint_count; part++) {
    endpoint *e = &exchange->endpoints[part];
    release_direction(exchange->to->job, e->queue->device, &e->in);
    release_direction(exchange->to->job, e->queue->device, &e->out);
  }
  free(exchange);
}

int ferry_exchange_room(const ferry_exchange *exchange) {
  return exchange->room;
}
