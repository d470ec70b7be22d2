/* Fields on the device, and their way to and from the host, a band of rows at a time. */
#ifndef POISSON_FIELD_H
#define POISSON_FIELD_H

#include "engine.h"
#include "grid.h"

/* The values that a field takes of a larger allocation, a whole number of cache lines. */
int64_t field_room(const grid *g);

/* Lays a field at `*next`, and moves that on. */
void *field_take(const engine *e, const grid *g, char **next);

/* The address of a point. */
void *field_at(const engine *e, const grid *g, const void *field, int64_t x, int64_t y);

/* Some rows of the share, on the host. `block` places them in the whole grid. */
typedef struct {
  ferry_block block;
  double *values;
  const void *stored; /* the same in the working precision; set by field_read only */
} band;
typedef bool band_visitor(void *context, const band *rows, ferry_error *error);

/* `produce` fills in each band's values, which are then rounded to the working precision. */
bool field_fill(const engine *e, const grid *g, void *field, band_visitor *produce, void *context,
                ferry_error *error);
bool field_read(const engine *e, const grid *g, const void *field, band_visitor *consume,
                void *context, ferry_error *error);

/* The host memory that those two use. */
double field_band_bytes(const grid *g);

#endif
