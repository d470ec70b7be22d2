/* The loops that take one point at a time. stencil_define is what all other kernels must match. */

/* It needs `view` for as long as it lasts. */
STENCIL_INLINE point stencil_point_at(stencil_view *view, const ferry_task *task, int64_t step,
                                      int64_t x, int64_t y, int64_t z) {
  point p = stencil_point(task, step, task->stage);
  p.x = stencil_wrap(task->first[0] + x, p.nx);
  p.y = stencil_wrap(task->first[1] + y, p.ny);
  p.z = stencil_wrap(task->first[2] + z, p.nz);
  *view = stencil_view_of(task, task->from, x, y, z);
  p.stencil_near = view;
  p.stencil_mirrors.are_wanted = STENCIL_HAS_MIRROR_RULES;
  p.stencil_mirrors.sides = task->sides;
#ifdef STENCIL_REGIONAL
  stencil_enter_regions(view, task, x, y, z);
#endif
  return p;
}

STENCIL_INLINE bool stencil_point_moves(const ferry_task *task, int64_t x, int64_t y, int64_t z) {
  return stencil_moves(task, 0, x) & stencil_moves(task, 1, y) & stencil_moves(task, 2, z);
}

/* Calls the function twice, first with its outputs unset. Returns those that it then sets. */
STENCIL_INLINE ferry_fields_mask stencil_define_point(const point *p, stencil_values *next) {
  const stencil_values kept = *next;
  ferry_fields_mask set = 0;
  for (int f = 0; f < STENCIL_CHANGING; f++)
    next->all[f] = stencil_unset();
  FERRY_PRAGMA(GCC unroll 1)
  for (int call = 0; call < 2; call++) {
    stencil_update(p, next);
    for (int f = 0; call == 0 && f < STENCIL_CHANGING; f++) {
      set |= (ferry_fields_mask)(stencil_bits_of(next->all[f]) != stencil_bits_of(stencil_unset()))
             << f;
      next->all[f] = kept.all[f];
    }
  }
  return set;
}

static void stencil_define(const ferry_task *task, int64_t step, ferry_watch *watch) {
  stencil_view to = stencil_view_of(task, task->to, 0, 0, 0);
  stencil_set_nudges(watch->nudges[0], watch->nudges[1]);
  for (int64_t z = task->region.low[2]; z < task->region.high[2]; z++)
    for (int64_t y = task->region.low[1]; y < task->region.high[1]; y++)
      for (int64_t x = task->region.low[0]; x < task->region.high[0]; x++) {
        stencil_view view;
        point p = stencil_point_at(&view, task, step, x, y, z);
        p.stencil_watch = watch;
        stencil_values next;
        stencil_keep(&p, &next);
        if (stencil_point_moves(task, x, y, z))
          watch->set[x + y * to.dy[0] + z * to.dz[0]] |= stencil_define_point(&p, &next);
        for (int f = 0; f < STENCIL_MOVING; f++)
          *stencil_address(&to, f, x, y, z) = next.all[f];
      }
  stencil_set_nudges(0, 0);
}

STENCIL_INLINE int64_t stencil_region_points(const ferry_task *task) {
  const int64_t *low = task->region.low, *high = task->region.high;
  return (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]);
}

typedef struct {
  int64_t x, y, z;
} stencil_index;

STENCIL_INLINE stencil_index stencil_box_point(const ferry_box *box, int64_t number) {
  const int64_t *low = box->low, *high = box->high;
  int64_t width = high[0] - low[0], height = high[1] - low[1];
  int64_t row = STENCIL_AXES > 1 ? number / width : 0, plane = STENCIL_AXES > 2 ? row / height : 0;
  return (stencil_index){low[0] + number - row * width, low[1] + row - plane * height,
                         low[2] + plane};
}

STENCIL_INLINE void stencil_take_given(const point *p, real *values) {
  for (int f = 0; f < STENCIL_ALL; f++)
    if (p->stencil_given >> f & 1 && stencil_has(p, f))
      values[f] = stencil_value_at(p->stencil_near, f, 0, 0, 0);
}

STENCIL_INLINE void stencil_start_history(ferry_fields_mask given, real *values, int field,
                                          int history) {
  if (!(given >> history & 1) && (given >> field & 1 || __builtin_isnan(values[history])))
    values[history] = values[field];
}

STENCIL_INLINE void stencil_start_point(const ferry_call *call, stencil_index at) {
  const ferry_task *task = call->task;
  ferry_watch watch = {0};
  stencil_view view;
  point here = stencil_point_at(&view, task, stencil_step(call), at.x, at.y, at.z), *p = &here;
  p->stencil_watch = &watch;
  p->stencil_given = task->given;
  union {
    real all[STENCIL_ALL];
    start_values named;
  } first = {{0}};
  for (int f = STENCIL_CHANGING; f < STENCIL_MOVING; f++)
    first.all[f] = NAN;
  stencil_take_given(p, first.all);
  start(p, &first.named);
  stencil_take_given(p, first.all);
  stencil_report(call, watch.read);
#define STENCIL_START_HISTORY(name)                                                                \
  for (int k = 0; k < STENCIL_COMPONENTS(name); k++)                                               \
    stencil_start_history(task->given, first.all, STENCIL_NUMBER(name) + k,                        \
                          STENCIL_NUMBER(name##_before) + k);
  STENCIL_EACH_HISTORY(STENCIL_START_HISTORY)
  for (int f = 0; f < STENCIL_REALS; f++)
    if (stencil_has(p, f))
      *view.at[f] = first.all[f];
  for (int f = STENCIL_REALS; f < STENCIL_ALL; f++)
    if (ferry_fits_mask(first.all[f]))
      *view.bytes[f] = (uint8_t)first.all[f];
    else
      __atomic_store_n(&call->clock->suspicion, 1 + f, __ATOMIC_RELAXED);
}

STENCIL_INLINE void stencil_start_points(const ferry_call *call) {
  FERRY_FOR_EACH (k, stencil_region_points(call->task))
    stencil_start_point(call, stencil_box_point(&call->task->region, k));
}

FERRY_KERNEL(STENCIL_OWN(start), ferry_call, stencil_start_points)

/* A program that was built without the offload flags would use device pointers on the host. */
STENCIL_INLINE void stencil_say_where(int *const *where) {
  **where = FERRY_ON_WARPS            ? FERRY_RAN_ON_NVIDIA
            : omp_is_initial_device() ? FERRY_RAN_ON_HOST
                                      : FERRY_RAN_ON_DEVICE;
}

FERRY_KERNEL(STENCIL_OWN(where), int *, stencil_say_where)
