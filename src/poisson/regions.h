/* A region is a set of unknowns that open faces join. It is closed if nothing anchors it: no fixed
 * point, no Dirichlet or Robin side, and no c. Its equations then leave its mean free, and have a
 * solution only if its sources balance. */
#ifndef POISSON_REGIONS_H
#define POISSON_REGIONS_H

#include "launch.h"

/* A rank's piece of a region has the label of its first point: the rank, and 1 + its place. */
typedef uint64_t piece_label;
enum { ANCHORED = 0, PLACE_BITS = 40 };

INLINE int64_t place_of(piece_label label) {
  return (int64_t)(label & (((piece_label)1 << PLACE_BITS) - 1)) - 1;
}

/* A piece that goes on across the edge of its share. */
typedef struct {
  piece_label label;
  int64_t shared; /* its region's number among those of such pieces, or -1 if that is anchored */
} crossing_piece;

typedef struct {
  piece_label *storage, *labels; /* a field on the device, and its first point */
  crossing_piece *crossing;      /* of all ranks, in the order of their labels */
  int64_t crossing_count;
  int64_t closed, shared; /* regions in the whole grid, and those of them that cross an edge */
  bool has_anchor;
} labelling;

/* Over a region's points, times the problem's scale. */
typedef struct {
  double weight, sum, size; /* the sums of the weights, of the values, and of their sizes */
} region_sums;

typedef struct {
  region_sums sums;
  double amount;    /* that the next pass subtracts */
  double kept_mean; /* of u */
  double points;    /* on this rank */
  double first;     /* the least number of a point, with x varying fastest */
} closed_region;

/* Up to CHUNK_POINTS of one region, which one thread works through. */
enum { CHUNK_POINTS = 64 };
typedef struct {
  int64_t region, begin, count;
  double amount;
  region_sums sums;
} region_chunk;

typedef struct {
  bool exist; /* on any rank */

  /* Those that cross an edge come first, and every rank lists all of these. */
  closed_region *list;
  int64_t count, shared;
  region_sums *shared_sums; /* room to add them over the ranks */

  /* NULL if the one region has all the unknowns. */
  int64_t *places;      /* on the device, region by region */
  region_chunk *chunks; /* pinned */
  int64_t chunk_count;
} closed_regions;

#endif
