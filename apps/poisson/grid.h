/* A grid of points, its division among the ranks, and the layout of a rank's share in memory.
 *
 * Local coordinates put the share's first point at (0, 0), and its halo at negative ones and
 * beyond its size. A field is a pointer to (0, 0), so that a point is field[y * pitch + x].
 */
#ifndef POISSON_GRID_H
#define POISSON_GRID_H

#include "axis.h"
#include "box.h"

typedef struct {
  axis x, y;
  int part_x, part_y;    /* this rank's; ranks run along x first */
  int64_t left, bottom;  /* where the share lies in the whole grid */
  int64_t width, height; /* of the share; 0 for a rank beyond the parts */
  int halo;
  int64_t pitch;
  int64_t origin, length; /* the index of (0, 0) in a field's storage, and its size */
} grid;

/* Sets x->parts and y->parts to the process grid with the least halo. False if none fits. */
bool grid_choose_parts(axis *x, axis *y, int ranks);

/* Sets the members from part_x on, given both axes with their cuts. */
void grid_lay_out(grid *g, int rank, int halo, int value_size);
void grid_destroy(grid *g);

/* These are in local coordinates. `unknowns` reaches past every side but a Dirichlet one. */
box grid_share(const grid *g);
box grid_unknowns(const grid *g);

/* All points but those of a Neumann edge, which weigh a half in sums. */
box grid_full_weight(const grid *g);

/* The points of the share that `depth` sweeps can reach without a halo. */
box grid_interior(const grid *g, int depth);

#endif
