/* A region is a set of unknowns that open faces join. It is closed if nothing anchors it: no fixed
 * point, no Dirichlet or Robin side, and no c. Its equations then leave its mean free, and have a
 * solution only if its sources balance. */
#ifndef SOLVER_REGIONS_H
#define SOLVER_REGIONS_H

#include "walk.h"

/* A rank's piece of a region has the label of its first point: the rank, and 1 + its place. */
typedef uint64_t piece_label;
enum { ANCHORED = 0, PLACE_BITS = 40 };

INLINE int64_t place_of(piece_label label) {
  return (int64_t)(label & (((piece_label)1 << PLACE_BITS) - 1)) - 1;
}

/* A piece that goes on across the edge of its subdomain. */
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
  double points; /* on this rank */
  double first;  /* the least number of a point, with x varying fastest */
} closed_region;

/* Up to CHUNK_POINTS of one region, which one thread works through. */
enum { CHUNK_POINTS = 64 };
typedef struct {
  int64_t region, begin, count;
} region_chunk;

/* On the device. */
typedef struct {
  region_sums *sums;
  double *amounts;    /* that the next pass subtracts */
  double *kept_means; /* of u */

  int64_t *places; /* region by region */
  region_chunk *chunks;
  region_sums *chunk_sums;
  int64_t *first_chunks; /* of each region, and after the last */
} region_tables;

typedef struct {
  bool exist;      /* on any rank */
  bool are_listed; /* otherwise the one region has all the unknowns, and no places or chunks */
  bool keep_means;

  /* Those that cross an edge come first, and every rank lists all of these. */
  int64_t count, shared, chunk_count;
  closed_region *list;
  region_sums *sums; /* room on the host */
  char *storage;
  region_tables tables;
} closed_regions;

#endif
