#include "field.h"

#include "base/base.h"
#include "ferry/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { BAND_VALUES = 2 << 20, FIELD_ALIGNMENT = 32 };

int64_t field_room(const grid *g) {
  return groups_of(g->length, FIELD_ALIGNMENT) * FIELD_ALIGNMENT;
}

void *field_take(const engine *e, const grid *g, char **next) {
  void *field = *next + g->origin * e->kernels->size;
  *next += field_room(g) * e->kernels->size;
  return field;
}

void *field_at(const engine *e, const grid *g, const void *field, int64_t x, int64_t y) {
  return (char *)field + (y * g->pitch + x) * e->kernels->size;
}

/* Small enough that the host never holds as much as one field. */
static int64_t band_height(const grid *g) {
  return greater(lesser(BAND_VALUES / g->pitch, g->height / 4), 1);
}

double field_band_bytes(const grid *g) {
  return (double)(band_height(g) * g->pitch) * (sizeof(double) + sizeof(float));
}

typedef struct {
  const engine *engine;
  const grid *grid;
  ferry_chunks bands;
  void *pinned;    /* as the device holds it, gaps between rows included */
  double *widened; /* for f32 */
} band_buffers;

static bool buffers_create(band_buffers *b, const engine *e, const grid *g, ferry_error *error) {
  int64_t values = band_height(g) * g->pitch;
  *b = (band_buffers){e, g, ferry_chunks_of_size((ferry_range){0, g->height}, band_height(g))};
  b->pinned = ferry_pinned_alloc(e->device, values * e->kernels->size, error);
  if (b->pinned)
    memset(b->pinned, 0, (size_t)(values * e->kernels->size));
  if (e->kernels->type == FERRY_F32)
    b->widened = ferry_allocate(values, sizeof *b->widened, error);
  return !error->status;
}

static bool buffers_destroy(band_buffers *b, const ferry_error *error) {
  ferry_pinned_free(b->engine->device, b->pinned);
  free(b->widened);
  return !error->status;
}

static band band_of(const band_buffers *b, ferry_range rows) {
  const grid *g = b->grid;
  return (band){{{g->bottom + rows.begin, rows.size}, {g->left, g->width}, g->pitch},
                b->widened ? b->widened : b->pinned,
                b->pinned};
}

bool field_fill(const engine *e, const grid *g, void *field, band_visitor *produce, void *context,
                ferry_error *error) {
  band_buffers b;
  bool going = buffers_create(&b, e, g, error);
  for (int64_t k = 0; going && k < b.bands.count; k++) {
    ferry_range rows = ferry_chunk(b.bands, k);
    band current = band_of(&b, rows);
    int64_t count = rows.size * g->pitch;
    going = produce(context, &current, error);
    for (int64_t i = 0; going && b.widened && i < count; i++)
      ((float *)b.pinned)[i] = (float)b.widened[i];
    going = going && ferry_copy_to_device(e->device, field_at(e, g, field, 0, rows.begin), b.pinned,
                                          count * e->kernels->size, error);
  }
  return buffers_destroy(&b, error);
}

bool field_read(const engine *e, const grid *g, const void *field, band_visitor *consume,
                void *context, ferry_error *error) {
  band_buffers b;
  bool going = buffers_create(&b, e, g, error);
  for (int64_t k = 0; going && k < b.bands.count; k++) {
    ferry_range rows = ferry_chunk(b.bands, k);
    band current = band_of(&b, rows);
    int64_t count = rows.size * g->pitch;
    going = ferry_copy_from_device(e->device, b.pinned, field_at(e, g, field, 0, rows.begin),
                                   count * e->kernels->size, error);
    for (int64_t i = 0; going && b.widened && i < count; i++)
      b.widened[i] = ((const float *)b.pinned)[i];
    going = going && consume(context, &current, error);
  }
  return buffers_destroy(&b, error);
}
