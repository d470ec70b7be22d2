/* Which points of one rank's share another rank needs for its own share and halo. */
#ifndef POISSON_OVERLAP_H
#define POISSON_OVERLAP_H

#include "grid.h"
#include "kernels/kernels.h"

/* `from` and `to` are the same grid, for its halos, or two divisions of the same points. */
typedef struct {
  const grid *from, *to;
  int sender, receiver;
} route;

typedef struct {
  packed_part *parts; /* NULL to count only */
  int count;
  int64_t values;
} part_list;

/* Appends the route's rectangles, as the sender or the receiver addresses them. Both get the same
 * points in the same order. A halo may reach past the next rank, and through any boundary. */
void overlap_list(route r, bool as_sender, part_list *list);

#endif
