/* Fills halos: one kernel packs, one message goes to each neighbour, and one kernel unpacks. */
#ifndef POISSON_EXCHANGE_H
#define POISSON_EXCHANGE_H

#include "engine.h"
#include "grid.h"

typedef struct exchange exchange;

/* With `to` the same as `from`, it fills that grid's halos. With another division of the same
 * points, it fills the shares and halos of `to`. All its buffers are allocated here, once. */
exchange *exchange_create(const engine *e, const grid *from, const grid *to, ferry_error *error);
void exchange_destroy(exchange *x);

/* The memory that it will take on the device, and at most as much on the host. */
double exchange_bytes(const engine *e, const grid *from, const grid *to);

/* Whether it involves other ranks. */
bool exchange_has_messages(const exchange *x);

/* Messages travel between these two. They go through even after an error, so that no rank is left
 * waiting; the caller agrees on the error later. */
void exchange_start(exchange *x, const void *from_field, ferry_error *error);
void exchange_finish(exchange *x, void *to_field, ferry_error *error);

/* Both steps, for a field's own halos. */
void exchange_halos(exchange *x, void *field, ferry_error *error);

#endif
