#include "state.h"

#include "base/hash.h"
#include "ferry/timer.h"

static bool is_array(const ferry_values *values) {
  return values->kind == FERRY_ON_HOST || values->kind == FERRY_ON_DEVICE;
}

static const char *field_fault(const ferry_poisson *s, const ferry_field *field, ferry_box box) {
  const ferry_grid *grid = field->grid, *own = s->domain;
  if (field->type != s->options.type)
    return "is a field of the other precision";
  if (memcmp(grid->options.size, own->options.size, sizeof own->options.size) != 0)
    return "is a field of another size";
  if (box_is_empty(own->subdomain) && box_is_empty(grid->subdomain))
    return NULL;
  if (memcmp(&grid->subdomain, &own->subdomain, sizeof own->subdomain) != 0)
    return "is a field with other subdomains. Give the solver its grid's `share`";
  for (int a = 0; a < AXES; a++)
    if (box.high[a] > own->subdomain.high[a] + grid->halo[a])
      return "is a field with no halo to hold the last face";
  return NULL;
}

static const char *values_fault(const ferry_poisson *s, const ferry_values *v, ferry_box box) {
  if ((unsigned)v->kind >= FERRY_LAST_ANSWER)
    return "cannot be given in that way";
  if (v->kind == FERRY_BY_FUNCTION)
    return v->function ? NULL : "has no function";
  if (v->kind == FERRY_IN_FIELD)
    return v->data ? field_fault(s, v->data, box) : "is a NULL field";
  if (v->kind == FERRY_NOT_GIVEN && (v->data || v->function || v->number != 0))
    return "has no `kind`";
  for (int a = 0; is_array(v) && a < AXES; a++) {
    if (v->ghosts[a] < 0 || (a >= s->axes && v->ghosts[a]))
      return "has ghost layers that the grid cannot have";
    if (a < s->axes && !v->stride[a] != !v->stride[0])
      return "has a stride for only some axes";
  }
  return is_array(v) && !v->data && !box_is_empty(box) ? "is a NULL array" : NULL;
}

bool check_values(const ferry_poisson *s, const ferry_values *values, const char *name,
                  ferry_box box, ferry_error *error) {
  const char *fault = values_fault(s, values, box);
  return !fault || ferry_fail(error, FERRY_BAD_INPUT, "on rank %d, %s %s.", ferry_job_rank(s->job),
                              values->name ? values->name : name, fault);
}

static uint64_t digest_of(const double *numbers, int count) {
  uint64_t digest = 0;
  for (int k = 0; k < count; k++)
    digest += ferry_hash_at(k, ferry_bits_of(numbers[k]));
  return digest;
}

bool check_ranks_agree(const ferry_poisson *s, const double *numbers, int count, const char *what,
                       ferry_error *error) {
  return ferry_job_agree(s->job, error) &&
         (ferry_ranks_match(s->job, digest_of(numbers, count)) ||
          ferry_fail(error, FERRY_BAD_INPUT, "the ranks give the solver different %s.", what));
}

static grid_view array_view(const ferry_poisson *s, const ferry_values *values, ferry_box box) {
  grid_view view = {(void *)values->data, s->options.type};
  ferry_box extent = box;
  for (int64_t a = 0, dense = 1; a < AXES; dense *= box_size(extent, (int)a++)) {
    extent.low[a] -= values->ghosts[a];
    extent.high[a] += values->ghosts[a];
    view.stride[a] = values->stride[0] ? values->stride[a] : dense;
  }
  return view_from(view, extent, box);
}

/* Large enough for f64. They stay, so that a further solve allocates nothing. */
static bool ready_bands(ferry_poisson *s, band_stream *stream, int part, ferry_error *error) {
  band_buffers *bands = &s->bands;
  if (!bands->inner)
    ferry_bands_create(bands, s->queue->device, s->queue->device, s->domain->subdomain, 8, error);
  stream->buffers = *bands;
  if (stream->place->id == s->queue->device->id)
    return !error->status;
  void **outer = &s->other_bands[part];
  if (!*outer)
    *outer = part ? ferry_device_alloc(stream->place, bands->points * 8, error)
                  : ferry_pinned_alloc(s->queue->device, bands->points * 8, error);
  stream->buffers.outer = *outer;
  return !error->status;
}

void release_bands(ferry_poisson *s) {
  ferry_bands_destroy(&s->bands, s->queue->device, s->queue->device);
  ferry_pinned_free(s->queue->device, s->other_bands[0]);
  for (int part = 1; part < ferry_job_device_count(s->job); part++)
    ferry_device_free(ferry_job_device(s->job, part), s->other_bands[part]);
}

/* `part` is the number of the device that has the view, or 0 for the host. */
static void stream_view(ferry_poisson *s, band_stream stream, int part, grid_view view,
                        ferry_box box, ferry_error *error) {
  band_array array = {&(ferry_queue){stream.place}, stream.inward, view, box};
  stream.function = ferry_copy_band;
  stream.context = &array;
  if (stream.place->id == s->queue->device->id)
    stream.on_device(stream.device_context, view, box, error);
  else if (ready_bands(s, &stream, part, error))
    ferry_move_bands(&stream, box, error);
}

static void stream_field(ferry_poisson *s, band_stream stream, const ferry_field *field,
                         ferry_box box, ferry_error *error) {
  const ferry_grid *grid = field->grid;
  for (int part = 0; part < grid->part_count && !error->status; part++) {
    ferry_box held = grid->parts[part].box;
    for (int a = 0; a < AXES; a++) /* the last face lies in the halo */
      held.high[a] += held.high[a] == grid->subdomain.high[a];
    held = box_intersection(held, box);
    stream.place = grid->parts[part].queue->device;
    if (!box_is_empty(held))
      stream_view(s, stream, part, ferry_field_view(field, part, held), held, error);
  }
}

void stream_values(ferry_poisson *s, const ferry_values *values, ferry_box box, bool inward,
                   piece_function *function, void *context, ferry_error *error) {
  if (box_is_empty(box) || error->status)
    return;
  ferry_queue_wait(s->queue, error);
  double start = ferry_now();
  ferry_device host = ferry_host_device(s->job);
  band_stream stream = {.queue = s->queue,
                        .place = values->kind == FERRY_ON_DEVICE ? s->queue->device : &host,
                        .inward = inward,
                        .type = values->kind == FERRY_BY_FUNCTION ? FERRY_F64 : s->options.type,
                        .function = values->function,
                        .context = (void *)values->data,
                        .on_device = function,
                        .device_context = context};
  if (is_array(values))
    stream_view(s, stream, 0, array_view(s, values, box), box, error);
  else if (values->kind == FERRY_IN_FIELD)
    stream_field(s, stream, values->data, box, error);
  else if (values->kind != FERRY_BY_FUNCTION)
    function(context, (grid_view){0}, box, error);
  else if (ready_bands(s, &stream, 0, error))
    ferry_move_bands(&stream, box, error);
  ferry_queue_wait(s->queue, error);
  s->facts.load_seconds += ferry_now() - start;
}
