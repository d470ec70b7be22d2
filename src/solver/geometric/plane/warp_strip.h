/* A warp walks up a strip of the grid, and each lane holds 16 bytes of
 * every row. `reach` is how far beyond a point its result depends on the field. */
#ifndef SOLVER_WARP_STRIP_H
#define SOLVER_WARP_STRIP_H

#include "precision.h"

enum { WARP = 32 }; /* the threads of a team */

/* A strip's margins are `reach` points, rounded up to whole vectors. */
static inline int strip_margin(int reach) {
  return (reach + VECTOR - 1) / VECTOR * VECTOR;
}

static inline int strip_width(int reach) {
  return WARP * VECTOR - 2 * strip_margin(reach);
}

typedef struct {
  rect result;  /* the strip's part of the region */
  int64_t x;    /* this lane's first column */
  bool at_edge; /* it meets fixed points, or the region cuts it */
} strip_place;

INLINE strip_place place_strip(rect region, rect unknowns, int index, int across, int height,
                               int reach) {
  int width = strip_width(reach);
  int64_t left = vector_start(region.x0) + (int64_t)(index % across) * width;
  int64_t y = region.y0 + (int64_t)(index / across) * height;
  rect result = rect_intersection(rect_of(left, left + width, y, y + height), region);
  rect read = rect_grown(result, reach);
  return (strip_place){result, left - strip_margin(reach) + (int64_t)ferry_lane_thread() * VECTOR,
                       result.x1 - result.x0 < width || !rect_has(unknowns, read.x0, read.y0) ||
                           !rect_has(unknowns, read.x1 - 1, read.y1 - 1)};
}

/* Rows count from the strip's first row of results, and columns from the lane's first. */
typedef struct {
  int height, end; /* of the results, and of the rows to load */
  int first, last; /* this lane's results */
  int south, north;
  bool fixed_column[VECTOR];
} strip_bounds;

INLINE strip_bounds bounds_of(rect result, rect unknowns, int reach, bool at_edge) {
  int end = result.y1 + reach;
  strip_bounds b = {.height = result.y1,
                    .end = end,
                    .first = (int)clamped(result.x0, 0, VECTOR),
                    .last = (int)clamped(result.x1, 0, VECTOR),
                    .south = (int)clamped(unknowns.y0, -reach, end),
                    .north = (int)clamped(unknowns.y1, -reach, end)};
  for (int c = 0; c < VECTOR; c++)
    b.fixed_column[c] = at_edge && (c < unknowns.x0 || c >= unknowns.x1);
  return b;
}

INLINE bool is_fixed_row(const strip_bounds *b, int y, bool at_edge) {
  return at_edge & ((y < b->south) | (y >= b->north));
}

INLINE void store_row(const strip_bounds *b, real *out, vector row, int y, bool at_edge) {
  if (y >= 0 && y < b->height && b->first < b->last)
    store_part(out, row, at_edge ? b->first : 0, at_edge ? b->last : VECTOR);
}

/* The last two rows that went into a sweep, and the source that the next sweep will need. */
typedef struct {
  vector south, centre, source;
} sweep_state;

enum {
  AHEAD = 3,          /* rows on their way into registers; also the period of their rotation */
  ROWS_PREFETCHED = 4 /* further rows on their way into the L2 cache */
};

/* The source runs a row behind the field, which is where the first sweep needs it. */
typedef struct {
  vector u[AHEAD], g[AHEAD];
  const real *next_u, *next_g;
  int64_t pitch;
} row_reader;

INLINE row_reader reader_start(const real *u, const real *g, int64_t pitch, int reach) {
  row_reader r = {.next_u = u + (AHEAD - reach) * pitch,
                  .next_g = g + (AHEAD - reach - 1) * pitch,
                  .pitch = pitch};
#pragma unroll
  for (int k = 0; k < AHEAD; k++) {
    r.u[k] = *(const vector *)(u + (k - reach) * pitch);
    r.g[k] = *(const vector *)(g + ((k ? k - 1 : 0) - reach) * pitch);
  }
  return r;
}

/* Call this when a slot has been used; `rows_left` includes the row that it held. */
INLINE void reader_refill(row_reader *r, int slot, int rows_left) {
  r->u[slot] = *(const vector *)r->next_u;
  r->g[slot] = *(const vector *)r->next_g;
  if (rows_left > AHEAD + ROWS_PREFETCHED) {
    ferry_prefetch(r->next_u + ROWS_PREFETCHED * r->pitch);
    ferry_prefetch(r->next_g + ROWS_PREFETCHED * r->pitch);
  }
  int64_t step = rows_left > AHEAD + 1 ? r->pitch : 0; /* a branch round the loads costs more */
  r->next_u += step;
  r->next_g += step;
}

#endif
