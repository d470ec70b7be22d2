/* The arrays, fields and functions that the solver's probe hands over as ferry_values. */
#include "solver_probe.h"

#include <ferry/buffer.h>

#include <string.h>

enum { FILLER = 0xff }; /* bytes of which make a NaN in either type */

static void *allocate(int64_t bytes) {
  void *memory = calloc((size_t)bytes + 1, 1);
  require(memory, "allocate");
  return memory;
}

/* The place in the whole grid, and in the array, of a box's nth point. */
static int64_t locate(const holding *h, ferry_box box, int64_t nth, int64_t *in_array) {
  int64_t in_whole = 0, stride = 1;
  *in_array = 0;
  for (int a = 0; a < 3; a++) {
    int64_t length = box.high[a] - box.low[a], i = nth % length;
    in_whole += h->extent[a] > 1 ? (box.low[a] + i) * stride : 0;
    *in_array += (i + h->values.ghosts[a]) * h->stride[a];
    stride *= h->extent[a];
    nth /= length;
  }
  return in_whole;
}

static void produce(void *context, ferry_box box, void *values, ferry_error *error) {
  const holding *h = context;
  for (int64_t nth = 0, unused; nth < points_in(box); nth++)
    ((double *)values)[nth] = h->whole[locate(h, box, nth, &unused)];
  if (text(h->wish, "fails"))
    ferry_error_set(error, FERRY_BAD_INPUT, "%s", text(h->wish, "fails"));
}

static void consume(void *context, ferry_box box, void *values, ferry_error *error) {
  const holding *h = context;
  for (int64_t nth = 0, unused; nth < points_in(box); nth++)
    h->whole[locate(h, box, nth, &unused)] = ((double *)values)[nth];
  (void)error;
}

static const ferry_device *device_of(const probe *p) {
  return ferry_job_device(p->job, 0);
}

static int64_t value_bytes(const probe *p) {
  return p->options.type == FERRY_F32 ? 4 : 8;
}

/* With an "order" of the axes, values are a "gap" apart, and each row or plane has one to spare. */
static void make_array(const probe *p, holding *h, ferry_error *error) {
  bool strided = item(h->wish, "order", 0);
  int64_t count = strided ? number(h->wish, "gap") : 1;
  for (int k = 0; k < (p->options.size[2] ? 3 : 2); k++) {
    int64_t a = strided ? entry(h->wish, "order", k) : k;
    h->stride[a] = count;
    h->values.stride[a] = strided ? count : 0;
    count = count * (h->box.high[a] - h->box.low[a] + 2L * h->values.ghosts[a]) + strided;
  }
  h->bytes = count * value_bytes(p);
  h->array = memset(allocate(h->bytes), FILLER, (size_t)h->bytes);
  for (int64_t nth = 0, at; text(h->wish, "file") && nth < points_in(h->box); nth++) {
    double value = h->whole[locate(h, h->box, nth, &at)];
    memcpy(h->array + at * value_bytes(p),
           value_bytes(p) == 4 ? (void *)&(float){(float)value} : &value, (size_t)value_bytes(p));
  }
  h->before = memcpy(allocate(h->bytes), h->array, (size_t)h->bytes);
  h->values.data = h->array;
  if (h->values.kind == FERRY_ON_DEVICE) {
    h->values.data = h->on_device = ferry_device_alloc(device_of(p), h->bytes, error);
    ferry_copy_to_device(device_of(p), h->on_device, h->array, h->bytes, error);
  }
}

static void make_field(const probe *p, holding *h, ferry_error *error) {
  ferry_grid_options options = {.halo = (int)number(h->wish, "halo"), .share = &p->share};
  for (int a = 0; a < 3; a++) {
    options.size[a] = p->options.size[a] + entry(h->wish, "larger", a);
    if (options.size[a] != p->options.size[a])
      options.share = NULL;
  }
  ferry_type other = p->options.type == FERRY_F32 ? FERRY_F64 : FERRY_F32;
  h->grid = ferry_grid_create(p->job, &options, error);
  h->field =
      ferry_field_create(h->grid, number(h->wish, "other_type") ? other : p->options.type, error);
  h->values.data = h->field;
  if (h->field && text(h->wish, "file"))
    ferry_field_fill(h->field, FERRY_F64, produce, h, error);
}

static int64_t whole_count(const holding *h) {
  return h->extent[0] * h->extent[1] * h->extent[2];
}

holding *hold(probe *p, const json_t *wish, ferry_box box) {
  ferry_error error = {0};
  holding *h = allocate(sizeof *h);
  *h = (holding){.next = p->held,
                 .wish = wish,
                 .box = box,
                 .values = {.kind = (ferry_values_kind)number(wish, "kind"),
                            .number = json_number_value(json_object_get(wish, "number")),
                            .name = text(wish, "name")}};
  p->held = h;
  for (int a = 0; a < 3; a++) {
    h->extent[a] = entry(wish, "extent", a);
    h->values.ghosts[a] = (int)entry(wish, "ghosts", a);
  }
  h->whole = allocate(8 * whole_count(h));
  if (text(wish, "file")) {
    FILE *file = fopen(text(wish, "file"), "rb");
    require(file && fread(h->whole, 8, (size_t)whole_count(h), file) == (size_t)whole_count(h),
            "read");
    fclose(file);
  }
  if (number(wish, "null"))
    return h;
  if (h->values.kind == FERRY_ON_HOST || h->values.kind == FERRY_ON_DEVICE)
    make_array(p, h, &error);
  if (h->values.kind == FERRY_IN_FIELD)
    make_field(p, h, &error);
  if (h->values.kind == FERRY_BY_FUNCTION) {
    h->values.data = h;
    h->values.function = produce;
  }
  require(!error.status, error.message);
  return h;
}

static void fetch_array(const probe *p, holding *h) {
  ferry_error error = {0};
  if (h->on_device)
    ferry_copy_from_device(device_of(p), h->array, h->on_device, h->bytes, &error);
  require(!error.status, error.message);
}

void save(probe *p, holding *h, const char *path) {
  memset(h->whole, 0, 8 * (size_t)whole_count(h));
  if (h->field)
    ferry_field_visit(h->field, FERRY_F64, consume, h, &p->error);
  fetch_array(p, h);
  for (int64_t nth = 0, at, size = value_bytes(p); h->array && nth < points_in(h->box); nth++) {
    double *value = &h->whole[locate(h, h->box, nth, &at)];
    *value = size == 4 ? ((float *)h->array)[at] : ((double *)h->array)[at];
    memcpy(h->before + at * size, h->array + at * size, (size_t)size);
  }
  ferry_job_combine(p->job, h->whole, (int)whole_count(h), MPI_DOUBLE, MPI_SUM);
  if (ferry_job_rank(p->job) == 0) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(h->whole, 8, (size_t)whole_count(h), file) && !fclose(file), "write");
  }
}

int release_all(probe *p) {
  int strays = 0;
  for (holding *h; (h = p->held); free(h)) {
    p->held = h->next;
    fetch_array(p, h);
    if (h->array) {
      strays += memcmp(h->array, h->before, (size_t)h->bytes) != 0;
      memset(h->array, FILLER, (size_t)h->bytes);
    }
    if (h->on_device)
      ferry_copy_to_device(device_of(p), h->on_device, h->array, h->bytes, &(ferry_error){0});
    ferry_device_free(device_of(p), h->on_device);
    ferry_field_destroy(h->field);
    ferry_grid_destroy(h->grid);
    free(h->array);
    free(h->before);
    free(h->whole);
  }
  return strays;
}
