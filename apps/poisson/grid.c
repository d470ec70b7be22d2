#include "grid.h"

#include "kernels/kernels.h"

#include <math.h>
#include <stdlib.h>

static double cuts_between_ranks(const axis *a, int parts) {
  return parts > 1 && a->low == PERIODIC ? parts : parts - 1;
}

bool grid_choose_parts(axis *x, axis *y, int ranks) {
  double least = INFINITY;
  for (int across = 1; across <= ranks; across++) { /* a tie goes to the longer rows */
    int up = ranks / across;
    double halo = cuts_between_ranks(x, across) * (double)y->points +
                  cuts_between_ranks(y, up) * (double)x->points;
    if (across * up == ranks && across <= x->points && up <= y->points && halo < least) {
      least = halo;
      x->parts = across;
      y->parts = up;
    }
  }
  return least < INFINITY;
}

void grid_lay_out(grid *g, int rank, int halo, int value_size) {
  g->part_x = rank % g->x.parts;
  g->part_y = rank / g->x.parts;
  g->left = g->bottom = g->width = g->height = 0;
  if (g->part_y < g->y.parts) {
    g->left = g->x.cuts[g->part_x];
    g->bottom = g->y.cuts[g->part_y];
    g->width = g->x.cuts[g->part_x + 1] - g->left;
    g->height = g->y.cuts[g->part_y + 1] - g->bottom;
  }

  /* Rows start on a cache line, unless they are so short that padding would be most of them. */
  int64_t row = g->width + 2 * (int64_t)halo, line = 128 / value_size;
  int64_t unit = row >= 16 * line ? line : ROW_ALIGNMENT / value_size;
  g->halo = halo;
  g->pitch = groups_of(row, unit) * unit;
  g->origin = groups_of(halo * g->pitch + FIELD_SLACK, line) * line;
  g->length = g->origin + (g->height + halo) * g->pitch + FIELD_SLACK;
}

void grid_destroy(grid *g) {
  free(g->x.cuts);
  free(g->y.cuts);
  g->x.cuts = g->y.cuts = NULL;
}

box grid_share(const grid *g) {
  return (box){0, g->width, 0, g->height};
}

static const int64_t far = INT64_MAX / 4;

/* Beyond a Neumann end lies the mirror image of the other end, which a deep halo may reach. */
static int64_t unknowns_beyond(const axis *a, boundary end, boundary other) {
  return end == DIRICHLET ? -1 : end == NEUMANN && other == DIRICHLET ? a->points - 2 : far;
}

box grid_unknowns(const grid *g) {
  const axis *x = &g->x, *y = &g->y;
  box whole = {
      -unknowns_beyond(x, x->low, x->high), x->points + unknowns_beyond(x, x->high, x->low),
      -unknowns_beyond(y, y->low, y->high), y->points + unknowns_beyond(y, y->high, y->low)};
  return box_shifted(whole, -g->left, -g->bottom);
}

box grid_full_weight(const grid *g) {
  box whole = {g->x.low == NEUMANN ? 1 : -far, g->x.high == NEUMANN ? g->x.points - 1 : far,
               g->y.low == NEUMANN ? 1 : -far, g->y.high == NEUMANN ? g->y.points - 1 : far};
  return box_shifted(whole, -g->left, -g->bottom);
}

box grid_interior(const grid *g, int depth) {
  box inner = box_grown(grid_share(g), -depth);
  if (g->part_x == 0 && g->x.low == DIRICHLET)
    inner.x0 = 0;
  if (g->part_x == g->x.parts - 1 && g->x.high == DIRICHLET)
    inner.x1 = g->width;
  if (g->part_y == 0 && g->y.low == DIRICHLET)
    inner.y0 = 0;
  if (g->part_y == g->y.parts - 1 && g->y.high == DIRICHLET)
    inner.y1 = g->height;
  return box_is_empty(inner) ? (box){0} : inner;
}
