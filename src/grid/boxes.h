/* Boxes of points, and views of the memory that holds them. Every box has three axes here. */
#ifndef FERRY_GRID_BOXES_H
#define FERRY_GRID_BOXES_H

#include "base/base.h"
#include "ferry/grid.h"

enum { AXES = 3 };

static inline int64_t box_size(ferry_box box, int axis) {
  return box.high[axis] - box.low[axis];
}

static inline int64_t box_points(ferry_box box) {
  return box_size(box, 0) * box_size(box, 1) * box_size(box, 2);
}

static inline bool box_is_empty(ferry_box box) {
  return box_size(box, 0) <= 0 || box_size(box, 1) <= 0 || box_size(box, 2) <= 0;
}

static inline ferry_box box_of_point(const int64_t *at) {
  return (ferry_box){{at[0], at[1], at[2]}, {at[0] + 1, at[1] + 1, at[2] + 1}};
}

static inline ferry_box box_grown(ferry_box box, int axes, int64_t margin) {
  for (int a = 0; a < axes; a++) {
    box.low[a] -= margin;
    box.high[a] += margin;
  }
  return box;
}

static inline ferry_box box_intersection(ferry_box box, ferry_box other) {
  for (int a = 0; a < AXES; a++) {
    box.low[a] = greater(box.low[a], other.low[a]);
    box.high[a] = lesser(box.high[a], other.high[a]);
  }
  return box;
}

/* The same points, counted from `origin`. */
static inline ferry_box box_from(ferry_box box, const int64_t *origin) {
  for (int a = 0; a < AXES; a++) {
    box.low[a] -= origin[a];
    box.high[a] -= origin[a];
  }
  return box;
}

/* Point `index` of a box, with x varying fastest. */
static inline void box_point(ferry_box box, int64_t index, int64_t *at) {
  for (int a = 0; a < AXES; index /= box_size(box, a++))
    at[a] = box.low[a] + index % box_size(box, a);
}

static inline int value_bytes(ferry_type type) {
  return type == FERRY_U8 ? 1 : type == FERRY_F32 ? 4 : 8;
}

/* In which a field's values pass through the host. */
static inline ferry_type real_type_for(ferry_type type) {
  return type == FERRY_U8 ? FERRY_F32 : type;
}

/* These two are for FERRY_F64 and FERRY_F32. */
static inline double value_at(const void *values, ferry_type type, int64_t index) {
  return type == FERRY_F32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline void store_at(void *values, ferry_type type, int64_t index, double value) {
  if (type == FERRY_F32)
    ((float *)values)[index] = (float)value;
  else
    ((double *)values)[index] = value;
}

/* Some memory that holds a box of points, from its first. */
typedef struct {
  void *values;
  ferry_type type;
  int64_t stride[AXES];
} grid_view;

/* The same memory from the first point of `box`, which lies within the `whole` that it holds. */
static inline grid_view view_from(grid_view view, ferry_box whole, ferry_box box) {
  for (int a = 0; a < AXES; a++)
    view.values =
        (char *)view.values + (box.low[a] - whole.low[a]) * view.stride[a] * value_bytes(view.type);
  return view;
}

#endif
