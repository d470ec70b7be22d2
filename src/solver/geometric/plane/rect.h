/* The kernels' rectangle of points: x0 <= x < x1 and y0 <= y < y1. */
#ifndef SOLVER_RECT_H
#define SOLVER_RECT_H

#include "grid/boxes.h"

typedef struct {
  int x0, x1, y0, y1;
} rect;

static inline rect rect_of(int64_t x0, int64_t x1, int64_t y0, int64_t y1) {
  return (rect){(int)x0, (int)x1, (int)y0, (int)y1};
}

static inline rect rect_of_box(ferry_box box) {
  return rect_of(box.low[0], box.high[0], box.low[1], box.high[1]);
}

/* `&` and not `&&`: a GPU would branch on each comparison. */
static inline bool rect_has(rect b, int64_t x, int64_t y) {
  return (x >= b.x0) & (x < b.x1) & (y >= b.y0) & (y < b.y1);
}

static inline rect rect_grown(rect b, int64_t margin) {
  return rect_of(b.x0 - margin, b.x1 + margin, b.y0 - margin, b.y1 + margin);
}

static inline rect rect_shifted(rect b, int64_t dx, int64_t dy) {
  return rect_of(b.x0 + dx, b.x1 + dx, b.y0 + dy, b.y1 + dy);
}

static inline rect rect_intersection(rect a, rect b) {
  return rect_of(greater(a.x0, b.x0), lesser(a.x1, b.x1), greater(a.y0, b.y0), lesser(a.y1, b.y1));
}

#endif
