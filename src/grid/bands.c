/* Values' way to and from other memory, a band at a time. A band is a box without gaps, so that
 * one copy carries it between two devices, or a device and the host. */
#include "grid.h"

#include "ferry/device/mask.h"

enum { BAND_POINTS = 2 << 20, LEAST_OVERLAPPED = 1 << 17 /* fewer do not repay a second thread */ };

ferry_device ferry_host_device(const ferry_job *job) {
  return (ferry_device){.id = omp_get_initial_device(),
                        .kind = FERRY_HOST,
                        .processors = ferry_job_node(job)->threads,
                        .name = "host CPU"};
}

static grid_view dense_view(void *values, ferry_type type, ferry_box box) {
  return (grid_view){values, type, {1, box_size(box, 0), box_size(box, 0) * box_size(box, 1)}};
}

/* Small enough that the host never holds as much as a field. */
int64_t ferry_band_points(ferry_box part) {
  return clamped(box_points(part) / 4, 1, BAND_POINTS);
}

bool ferry_bands_create(band_buffers *buffers, const ferry_device *device,
                        const ferry_device *place, ferry_box part, int value_size,
                        ferry_error *error) {
  buffers->points = ferry_band_points(part);
  int64_t bytes = buffers->points * value_size;
  buffers->inner = ferry_device_alloc(device, bytes, error);
  buffers->outer = place->id == device->id     ? buffers->inner
                   : place->kind == FERRY_HOST ? ferry_pinned_alloc(device, bytes, error)
                                               : ferry_device_alloc(place, bytes, error);
  return !error->status;
}

void ferry_bands_destroy(band_buffers *buffers, const ferry_device *device,
                         const ferry_device *place) {
  if (place->id != device->id && place->kind == FERRY_HOST)
    ferry_pinned_free(device, buffers->outer);
  else if (place->id != device->id)
    ferry_device_free(place, buffers->outer);
  ferry_device_free(device, buffers->inner);
}

/* A stream's bands, of which a turn works on two: one at the place, and one on the link. */
typedef struct {
  const band_stream *stream;
  ferry_chunks cuts[AXES];
  int64_t count, turn;
  int64_t half; /* the points before the outer buffer's second half; 0 if it is used whole */
} band_turns;

static ferry_box band_of(const band_turns *t, int64_t index) {
  ferry_box band;
  for (int a = 0; a < AXES; index /= t->cuts[a++].count) {
    ferry_range range = ferry_chunk(t->cuts[a], index % t->cuts[a].count);
    band.low[a] = range.begin;
    band.high[a] = range.begin + range.size;
  }
  return band;
}

static void cross_link(const band_stream *s, ferry_box band, void *outer, ferry_error *error) {
  const ferry_device *device = s->queue->device;
  void *inner = s->buffers.inner;
  size_t bytes = (size_t)(box_points(band) * value_bytes(s->type));
  if (!s->inward)
    s->on_device(s->device_context, dense_view(inner, s->type, band), band, error);
  if (ferry_queue_wait(s->queue, error) && inner != outer && !error->status &&
      (s->inward ? omp_target_memcpy(inner, outer, bytes, 0, 0, device->id, s->place->id)
                 : omp_target_memcpy(outer, inner, bytes, 0, 0, s->place->id, device->id)) != 0)
    ferry_error_set(error, FERRY_CANNOT_RUN, "a copy of a field %s device %d (%s) on %s failed.",
                    s->inward ? "to" : "from", device->id, device->name, device->host);
  if (s->inward && !error->status)
    s->on_device(s->device_context, dense_view(inner, s->type, band), band, error);
  ferry_queue_wait(s->queue, error);
}

/* The step that uses a band is one turn behind the step that makes it. */
static void take_step(void *context, int on_link, ferry_error *error) {
  const band_turns *t = context;
  const band_stream *s = t->stream;
  int64_t index = t->turn - (on_link == s->inward);
  if (index < 0 || index >= t->count || error->status)
    return;
  void *outer = (char *)s->buffers.outer + index % 2 * t->half * value_bytes(s->type);
  if (on_link)
    cross_link(s, band_of(t, index), outer, error);
  else
    s->function(s->context, band_of(t, index), outer, error);
}

/* Whole planes if they fit, else whole rows, else stretches of one. */
void ferry_move_bands(const band_stream *stream, ferry_box box, ferry_error *error) {
  const band_buffers *buffers = &stream->buffers;
  bool overlaps = buffers->inner != buffers->outer && buffers->points >= LEAST_OVERLAPPED;
  band_turns t = {.stream = stream, .count = 1, .half = overlaps ? buffers->points / 2 : 0};
  int64_t room = overlaps ? t.half : buffers->points;
  for (int a = 0; a < AXES; a++) {
    t.cuts[a] = ferry_chunks_of_size((ferry_range){box.low[a], box_size(box, a)}, greater(room, 1));
    room /= box_size(box, a);
    t.count *= t.cuts[a].count;
  }
  for (; t.turn <= t.count && !error->status; t.turn++)
    if (overlaps) {
      ferry_run_at_once(2, take_step, &t, error);
    } else {
      take_step(&t, stream->inward, error);
      take_step(&t, !stream->inward, error);
    }
}

void ferry_copy_band(void *context, ferry_box band, void *values, ferry_error *error) {
  const band_array *array = context;
  grid_view own = view_from(array->view, array->box, band);
  grid_view other = dense_view(values, own.type, band);
  ferry_copy_box(array->queue, array->inward ? other : own, array->inward ? own : other, band);
  (void)error;
}

/* Parts of a field on their way. */
typedef struct {
  int count;
  struct part_stream {
    const ferry_field *field;
    int index;
    band_stream stream;
  } parts[FERRY_MOST_DEVICES];
} part_streams;

static void copy_band_of_part(void *context, grid_view band, ferry_box box, ferry_error *error) {
  const struct part_stream *part = context;
  ferry_copy_field_box(part->field, part->index, band, box, part->stream.inward);
  (void)error;
}

static void add_part(part_streams *all, band_stream s, const ferry_field *field, int index,
                     ferry_error *error) {
  const grid_part *part = &field->grid->parts[index];
  struct part_stream *own = &all->parts[all->count++];
  s.queue = part->queue;
  s.on_device = copy_band_of_part;
  s.device_context = own;
  ferry_bands_create(&s.buffers, part->queue->device, s.place, part->box, value_bytes(s.type),
                     error);
  *own = (struct part_stream){field, index, s};
}

/* It allocates nothing on a device, which could hold up another thread's launches. */
static void move_parts(void *context, ferry_error *error) {
  const part_streams *all = context;
  for (const struct part_stream *p = all->parts; p < all->parts + all->count; p++) {
    ferry_box box = p->field->grid->parts[p->index].box;
    if (!error->status && box_points(box) > 0)
      ferry_move_bands(&p->stream, box, error);
  }
}

static void release_parts(part_streams *all) {
  for (struct part_stream *p = all->parts; p < all->parts + all->count; p++)
    ferry_bands_destroy(&p->stream.buffers, p->stream.queue->device, p->stream.place);
}

static bool stream_through_host(band_stream s, const ferry_field *field, ferry_error *error) {
  const ferry_grid *grid = field->grid;
  ferry_device host = ferry_host_device(grid->job);
  s.place = &host;
  ferry_check_real_type(s.type, error);
  if (!ferry_job_settle(grid->job, error))
    return false;
  part_streams all = {0};
  for (int part = 0; part < grid->part_count && !error->status; part++)
    add_part(&all, s, field, part, error);
  ferry_job_do_slow_work(grid->job, move_parts, &all, error);
  release_parts(&all);
  return ferry_job_agree(grid->job, error);
}

typedef struct {
  const ferry_field *field;
  band_stream given;
} mask_filling;

static void produce_for_mask(void *context, ferry_box band, void *values, ferry_error *error) {
  const mask_filling *m = context;
  m->given.function(m->given.context, band, values, error);
  for (int64_t k = 0; k < box_points(band) && !error->status; k++) {
    double value = value_at(values, m->given.type, k);
    if (ferry_fits_mask(value))
      continue;
    ferry_shape at = {m->field->grid->axes};
    box_point(band, k, at.size);
    const char *name = m->field->name ? m->field->name : "field";
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the mask %s holds whole numbers from 0 to 255, but is given %.9g at %s.", name,
                    value, ferry_describe_shape(&at).text);
  }
}

bool ferry_field_fill(ferry_field *field, ferry_type type, ferry_box_function *produce,
                      void *context, ferry_error *error) {
  band_stream s = {.inward = true, .type = type, .function = produce, .context = context};
  mask_filling mask = {field, s};
  if (!ferry_field_exists(field, error))
    return false;
  if (field->type == FERRY_U8) {
    s.function = produce_for_mask;
    s.context = &mask;
  }
  return stream_through_host(s, field, error);
}

bool ferry_field_visit(const ferry_field *field, ferry_type type, ferry_box_function *consume,
                       void *context, ferry_error *error) {
  band_stream s = {.type = type, .function = consume, .context = context};
  return ferry_field_exists(field, error) && stream_through_host(s, field, error);
}

typedef struct {
  const ferry_field *field;
  const ferry_device *place;
  band_array array;
} array_copy;

static void copy_part(void *context, int index, ferry_error *error) {
  array_copy *c = context;
  const grid_part *part = &c->field->grid->parts[index];
  const ferry_device *place = c->place;
  band_array array = c->array;
  array.queue = place->id == part->queue->device->id ? part->queue : &(ferry_queue){place};
  band_stream stream = {.place = place,
                        .inward = c->array.inward,
                        .type = c->field->type,
                        .function = ferry_copy_band,
                        .context = &array};
  if (array.queue == part->queue) {
    ferry_copy_field_box(c->field, index, view_from(array.view, array.box, part->box), part->box,
                         array.inward);
    return;
  }
  part_streams own = {0};
  add_part(&own, stream, c->field, index, error);
  move_parts(&own, error);
  release_parts(&own);
}

static bool copy_array(const ferry_field *field, ferry_share_array array, bool inward,
                       ferry_error *error) {
  if (!ferry_field_exists(field, error))
    return false;
  const ferry_grid *grid = field->grid;
  ferry_device host = ferry_host_device(grid->job);
  array_copy c = {
      field, array.device ? array.device : &host, {.inward = inward, .box = grid->subdomain}};
  for (int a = 0; a < AXES; a++) {
    c.array.box.low[a] -= array.ghosts[a];
    c.array.box.high[a] += array.ghosts[a];
    if (array.ghosts[a] < 0 || (a >= grid->axes && array.ghosts[a]))
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "an array cannot have %d ghost layers along %c of a grid with %d axes.",
                      array.ghosts[a], "xyz"[a], grid -> axes);
  }
  c.array.view = dense_view(array.values, field->type, c.array.box);
  if (!array.values && grid->part_count)
    ferry_error_set(error, FERRY_BAD_INPUT, "rank %d's array for a field is NULL.",
                    ferry_job_rank(grid->job));
  if (ferry_job_settle(grid->job, error))
    ferry_for_parts(grid->job, grid->part_count, copy_part, &c, error);
  return ferry_job_settle(grid->job, error);
}

bool ferry_field_set(ferry_field *field, ferry_share_array from, ferry_error *error) {
  return copy_array(field, from, true, error);
}

bool ferry_field_get(const ferry_field *field, ferry_share_array to, ferry_error *error) {
  return copy_array(field, to, false, error);
}
