/* A rectangle of grid points: x0 <= x < x1 and y0 <= y < y1. */
#ifndef POISSON_BOX_H
#define POISSON_BOX_H

#include "base/base.h"

typedef struct {
  int64_t x0, x1, y0, y1;
} box;

static inline bool box_is_empty(box b) {
  return b.x0 >= b.x1 || b.y0 >= b.y1;
}

static inline int64_t box_area(box b) {
  return (b.x1 - b.x0) * (b.y1 - b.y0);
}

/* `&` and not `&&`: a GPU would branch on each comparison. */
static inline bool box_has(box b, int64_t x, int64_t y) {
  return (x >= b.x0) & (x < b.x1) & (y >= b.y0) & (y < b.y1);
}

static inline box box_grown(box b, int64_t margin) {
  return (box){b.x0 - margin, b.x1 + margin, b.y0 - margin, b.y1 + margin};
}

static inline box box_shifted(box b, int64_t dx, int64_t dy) {
  return (box){b.x0 + dx, b.x1 + dx, b.y0 + dy, b.y1 + dy};
}

static inline box box_overlap(box a, box b) {
  return (box){greater(a.x0, b.x0), lesser(a.x1, b.x1), greater(a.y0, b.y0), lesser(a.y1, b.y1)};
}

#endif
