/* Fields that exist only in a region of the grid. A point has them at its own place or not at all,
 * and they are updated in place. */

#ifdef STENCIL_REGIONAL
typedef union {
  ferry_region all[STENCIL_REGIONAL_COUNT];
  region_values named;
} stencil_regions;

/* From the sizes and the parameters alone, so that the host and every point get the same. */
STENCIL_INLINE stencil_regions stencil_regions_of(const ferry_task *task) {
  point p = stencil_timeless_point(task, 0, 0);
  stencil_regions found = {{{0}}};
  regions(&p, &found.named);
  return found;
}

static void stencil_find_regions(const ferry_task *task, ferry_region *of_fields) {
  stencil_regions found = stencil_regions_of(task);
  memcpy(of_fields + STENCIL_EVERYWHERE, found.all, sizeof found.all);
}

/* How many of a region's layers lie below that one. */
STENCIL_INLINE int stencil_layers_below(ferry_region r, int at) {
  int lower = at < r.low[0] ? r.low[0] : at < r.high[0] ? at : r.high[0];
  return lower - r.low[0] + (at > r.low[1] ? at - r.low[1] : 0);
}

/* See ferry_region_layout. The check's windows have all points, as for any other field. */
STENCIL_INLINE int stencil_place_in(const ferry_task *task, ferry_region region, int x, int y,
                                    int z) {
  int a = region.axis, first = (int)task->first[a], below = stencil_layers_below(region, first);
  int at = stencil_layers_below(region, first + (a == 0 ? x : a == 1 ? y : z)) - below;
  int thickness = stencil_layers_below(region, first + (int)task->extent[a]) - below;
  int width = a == 0 ? thickness : (int)task->extent[0];
  int height = a == 1 ? thickness : (int)task->extent[1];
  return (a == 0 ? at : x) + width * ((a == 1 ? at : y) + height * (a == 2 ? at : z));
}

STENCIL_INLINE void stencil_enter_regions(stencil_view *view, const ferry_task *task, int64_t x,
                                          int64_t y, int64_t z) {
  const stencil_regions found = stencil_regions_of(task);
  STENCIL_BY_FIELD
  for (int k = 0; k < STENCIL_REGIONAL_COUNT; k++) {
    ferry_region region = found.all[k];
    int at = (int)(task->first[region.axis] + (region.axis == 0 ? x : region.axis == 1 ? y : z));
    view->has[k] = ((at >= region.low[0]) & (at < region.high[0])) | (at >= region.low[1]);
    view->places[k] = !view->has[k]     ? 0
                      : task->extent[0] ? stencil_place_in(task, region, (int)x, (int)y, (int)z)
                                        : (int)(x + y * task->stride[1] + z * task->stride[2]);
    view->at[STENCIL_EVERYWHERE + k] =
        STENCIL_GLOBAL(&task->from[STENCIL_EVERYWHERE + k]) + view->places[k];
  }
}

STENCIL_INLINE void stencil_leave_regions(stencil_view *view) {
  STENCIL_BY_FIELD
  for (int k = 0; k < STENCIL_REGIONAL_COUNT; k++)
    view->has[k] = false;
}

/* Whether the point is in that field's region. Elsewhere, what this guards costs nothing. */
#define STENCIL_IN_REGION(field) stencil_has(p, STENCIL_NUMBER(field))

STENCIL_INLINE bool stencil_has(const point *p, int field) {
  return !stencil_is_regional(field) || p->stencil_near->has[field - STENCIL_EVERYWHERE];
}

/* Where the point's value of a field lies, if it has one. `place` is that of all the others. */
STENCIL_INLINE int64_t stencil_place_of(const point *p, int field, int64_t place) {
  return stencil_is_regional(field) ? p->stencil_near->places[field - STENCIL_EVERYWHERE] : place;
}
#else
#define stencil_leave_regions(view) ((void)0)
#define stencil_has(p, field) true
#define stencil_place_of(p, field, place) (place)
#endif
