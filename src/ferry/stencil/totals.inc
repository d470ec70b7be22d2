/* What is reduced over the points: the user's totals, and the longest step that all of them allow.
 * A minimum has the same bits in any order. */

#ifdef STENCIL_TOTALS
#define STENCIL_TOTAL_SIGN(item) STENCIL_TOTAL_SIGN_ item
#define STENCIL_TOTAL_SIGN_(name, how) FERRY_TOTAL_##how,
#define STENCIL_REDUCTION ((ferry_reduction){{STENCIL_EACH_TOTAL(STENCIL_TOTAL_SIGN)}})

typedef union {
  double all[STENCIL_TOTAL_COUNT];
  total_values named;
} stencil_totals;

/* A total that measure() leaves alone gets nothing from the point. */
STENCIL_INLINE void stencil_add_point(double *totals, const point *p) {
  stencil_totals own;
  STENCIL_UNROLLED (int k = 0; k < STENCIL_TOTAL_COUNT; k++)
    own.all[k] = ferry_empty_total(STENCIL_REDUCTION.signs[k]);
  measure(p, &own.named);
  STENCIL_UNROLLED (int k = 0; k < STENCIL_TOTAL_COUNT; k++)
    totals[k] = ferry_joined(STENCIL_REDUCTION.signs[k], totals[k], own.all[k]);
}
#endif

STENCIL_INLINE void stencil_reduce_point(double *totals, const point *at, bool limits_step) {
  stencil_mirror mirrors[2 * STENCIL_AXES];
  point p = *at;
#ifdef STENCIL_ADAPTIVE_STEP
  p.dt = 0;
#endif
  p = stencil_meet_sides(&p, mirrors);
#ifdef STENCIL_ADAPTIVE_STEP
  if (limits_step)
    *totals = ferry_joined('<', *totals, time_step(&p));
#endif
#ifdef STENCIL_TOTALS
  if (!limits_step)
    stencil_add_point(totals, &p);
#endif
}

/* Blocks take stretches of rows in turn, and a block's threads interleave their points. */
STENCIL_INLINE void stencil_reduce_stretches(const ferry_call *call, ferry_one_of block,
                                             double *totals, bool limits_step) {
  const int64_t stretch = 4096;
  const int64_t *low = call->task->region.low, *high = call->task->region.high;
  int64_t per_row = stencil_groups(high[0] - low[0], stretch), height = high[1] - low[1];
  for (int64_t k = block.index; k < per_row * height * (high[2] - low[2]); k += block.count) {
    int64_t row = k / per_row, y = low[1] + row % height, z = low[2] + row / height;
    int64_t first = low[0] + k % per_row * stretch;
    FERRY_FOR_THREADS (i, stencil_min(stretch, high[0] - first)) {
      stencil_view view;
      point p = stencil_point_at(&view, call->task, stencil_step(call), first + i, y, z);
      p.stage = 0;
      stencil_reduce_point(totals, &p, limits_step);
    }
  }
}

STENCIL_INLINE void stencil_watch_reducer(const ferry_task *task, int64_t step, ferry_watch *watch,
                                          bool limits_step) {
  double totals[FERRY_MOST_STENCIL_TOTALS] = {0};
  for (int64_t z = task->region.low[2]; z < task->region.high[2]; z++)
    for (int64_t y = task->region.low[1]; y < task->region.high[1]; y++)
      for (int64_t x = task->region.low[0]; x < task->region.high[0]; x++) {
        stencil_view view;
        point p = stencil_point_at(&view, task, step, x, y, z);
        p.stencil_watch = watch;
        stencil_reduce_point(totals, &p, limits_step);
      }
}

#ifdef STENCIL_ADAPTIVE_STEP
STENCIL_INLINE void stencil_limit_step(const ferry_call *call, ferry_one_of block, double *least) {
  stencil_reduce_stretches(call, block, least, true);
}

FERRY_REDUCING_KERNEL(STENCIL_OWN(time_step), ferry_call, stencil_limit_step,
                      ((ferry_reduction){"<"}), )

static void stencil_watch_time_step(const ferry_task *task, int64_t step, ferry_watch *watch) {
  stencil_watch_reducer(task, step, watch, true);
}

static void stencil_time_steps_footprint(const ferry_task *task, int64_t step,
                                         ferry_footprint *result) {
  stencil_field_notes reads[STENCIL_ALL] = {0};
  stencil_view view;
  point p = stencil_noting_point(&view, task, step, 0, reads);
  stencil_reduce_point(&(double){0}, &p, true);
  ferry_footprint found = {0};
  stencil_note_reads(reads, &found);
  *result = found;
}
#endif

#ifdef STENCIL_TOTALS
STENCIL_INLINE void stencil_measure(const ferry_call *call, ferry_one_of block, double *totals) {
  stencil_reduce_stretches(call, block, totals, false);
}

FERRY_REDUCING_KERNEL(STENCIL_OWN(measure), ferry_call, stencil_measure, STENCIL_REDUCTION, )

static void stencil_watch_totals(const ferry_task *task, int64_t step, ferry_watch *watch) {
  stencil_watch_reducer(task, step, watch, false);
}

/* If the user has no finished(), the weak reference to it is NULL. */
#define STENCIL_TEXT(name) STENCIL_TEXT_(name)
#define STENCIL_TEXT_(name) #name
__attribute__((used)) static bool
finished(const point *p, const total_values *totals) __asm__(STENCIL_TEXT(STENCIL_OWN(finished)));
__attribute__((weakref(STENCIL_TEXT(STENCIL_OWN(finished))))) static bool
stencil_users_finished(const point *p, const total_values *totals);

static bool stencil_finished(const ferry_task *task, int64_t step, const double *values) {
  point p = stencil_point(task, step, 0);
  stencil_totals totals;
  memcpy(totals.all, values, sizeof totals.all);
  bool (*volatile judge)(const point *, const total_values *) = stencil_users_finished;
  return judge && judge(&p, &totals.named);
}
#endif
