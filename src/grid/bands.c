/* A field's way to and from other memory, a band at a time. A band is a box without gaps, so that
 * one copy carries it between two devices, or a device and the host. */
#include "grid.h"

enum { BAND_POINTS = 2 << 20 };

typedef struct {
  const ferry_field *field;
  bool inward;
  const ferry_device *place; /* where `function` works on a band */
  ferry_type type;
  ferry_box_function *function;
  void *context;
} band_stream;

static ferry_device host_of(const ferry_job *job) {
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

static void move_band(const band_stream *s, int part, ferry_box band, void *outer, void *inner,
                      ferry_error *error) {
  const ferry_device *device = s->field->grid->parts[part].device;
  grid_view in_field = ferry_field_view(s->field, part, band);
  size_t bytes = (size_t)(box_points(band) * value_bytes(s->type));
  if (s->inward)
    s->function(s->context, band, outer, error);
  else
    ferry_copy_box(device, dense_view(inner, s->type, band), in_field, band);

  if (inner != outer && !error->status &&
      (s->inward ? omp_target_memcpy(inner, outer, bytes, 0, 0, device->id, s->place->id)
                 : omp_target_memcpy(outer, inner, bytes, 0, 0, s->place->id, device->id)) != 0)
    ferry_error_set(error, FERRY_CANNOT_RUN, "a copy of a field %s device %d (%s) on %s failed.",
                    s->inward ? "to" : "from", device->id, device->name, device->host);

  if (s->inward && !error->status)
    ferry_copy_box(device, in_field, dense_view(inner, s->type, band), band);
  else if (!error->status)
    s->function(s->context, band, outer, error);
}

/* Whole planes if they fit, else whole rows, else stretches of one. */
static void move_bands(const band_stream *s, int part, void *outer, void *inner,
                       ferry_error *error) {
  ferry_box box = s->field->grid->parts[part].box;
  ferry_chunks cuts[AXES];
  int64_t room = ferry_band_points(box), count = 1;
  for (int a = 0; a < AXES; a++) {
    cuts[a] = ferry_chunks_of_size((ferry_range){box.low[a], box_size(box, a)}, greater(room, 1));
    room /= box_size(box, a);
    count *= cuts[a].count;
  }
  for (int64_t k = 0; k < count && !error->status; k++) {
    ferry_box band;
    for (int64_t a = 0, rest = k; a < AXES; rest /= cuts[a++].count) {
      ferry_range range = ferry_chunk(cuts[a], rest % cuts[a].count);
      band.low[a] = range.begin;
      band.high[a] = range.begin + range.size;
    }
    move_band(s, part, band, outer, inner, error);
  }
}

static void stream_part(const band_stream *s, int index, ferry_error *error) {
  const grid_part *part = &s->field->grid->parts[index];
  int64_t bytes = ferry_band_points(part->box) * value_bytes(s->type);
  bool on_host = s->place->kind == FERRY_HOST, in_place = s->place->id == part->device->id;
  void *inner = ferry_device_alloc(part->device, bytes, error);
  void *outer = in_place  ? inner
                : on_host ? ferry_pinned_alloc(part->device, bytes, error)
                          : ferry_device_alloc(s->place, bytes, error);
  if (!error->status && box_points(part->box) > 0)
    move_bands(s, index, outer, inner, error);
  if (!in_place && on_host)
    ferry_pinned_free(part->device, outer);
  else if (!in_place)
    ferry_device_free(s->place, outer);
  ferry_device_free(part->device, inner);
}

static bool stream_through_host(band_stream s, ferry_error *error) {
  if (!ferry_field_exists(s.field, error))
    return false;
  const ferry_grid *grid = s.field->grid;
  ferry_device host = host_of(grid->job);
  s.place = &host;
  ferry_check_real_type(s.type, error);
  if (!ferry_job_agree(grid->job, error))
    return false;
  for (int part = 0; part < grid->part_count && !error->status; part++)
    stream_part(&s, part, error);
  return ferry_job_agree(grid->job, error);
}

bool ferry_field_fill(ferry_field *field, ferry_type type, ferry_box_function *produce,
                      void *context, ferry_error *error) {
  band_stream s = {
      .field = field, .inward = true, .type = type, .function = produce, .context = context};
  return stream_through_host(s, error);
}

bool ferry_field_visit(const ferry_field *field, ferry_type type, ferry_box_function *consume,
                       void *context, ferry_error *error) {
  band_stream s = {.field = field, .type = type, .function = consume, .context = context};
  return stream_through_host(s, error);
}

typedef struct {
  band_stream stream;
  grid_view array; /* from its first ghost */
  ferry_box extent;
} array_copy;

static void copy_either_way(const array_copy *c, grid_view other, ferry_box box) {
  grid_view in_array = view_from(c->array, c->extent, box);
  bool inward = c->stream.inward;
  ferry_copy_box(c->stream.place, inward ? other : in_array, inward ? in_array : other, box);
}

static void copy_band(void *context, ferry_box band, void *values, ferry_error *error) {
  const array_copy *c = context;
  copy_either_way(c, dense_view(values, c->array.type, band), band);
  (void)error;
}

static void copy_part(void *context, int index, ferry_error *error) {
  const array_copy *c = context;
  const grid_part *part = &c->stream.field->grid->parts[index];
  if (c->stream.place->id == part->device->id)
    copy_either_way(c, ferry_field_view(c->stream.field, index, part->box), part->box);
  else
    stream_part(&c->stream, index, error);
}

static bool copy_array(const ferry_field *field, ferry_share_array array, bool inward,
                       ferry_error *error) {
  if (!ferry_field_exists(field, error))
    return false;
  const ferry_grid *grid = field->grid;
  ferry_device host = host_of(grid->job);
  array_copy c = {.stream = {.field = field,
                             .inward = inward,
                             .place = array.device ? array.device : &host,
                             .type = field->type,
                             .function = copy_band,
                             .context = &c},
                  .extent = grid->share};
  for (int a = 0; a < AXES; a++) {
    c.extent.low[a] -= array.ghosts[a];
    c.extent.high[a] += array.ghosts[a];
    if (array.ghosts[a] < 0 || (a >= grid->axes && array.ghosts[a]))
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "an array cannot have %d ghost layers along %c of a grid with %d axes.",
                      array.ghosts[a], "xyz"[a], grid -> axes);
  }
  c.array = dense_view(array.values, field->type, c.extent);
  if (!array.values && grid->part_count)
    ferry_error_set(error, FERRY_BAD_INPUT, "rank %d's array for a field is NULL.",
                    ferry_job_rank(grid->job));
  if (ferry_job_agree(grid->job, error))
    ferry_for_parts(grid->job, grid->part_count, copy_part, &c, error);
  return ferry_job_agree(grid->job, error);
}

bool ferry_field_set(ferry_field *field, ferry_share_array from, ferry_error *error) {
  return copy_array(field, from, true, error);
}

bool ferry_field_get(const ferry_field *field, ferry_share_array to, ferry_error *error) {
  return copy_array(field, to, false, error);
}
